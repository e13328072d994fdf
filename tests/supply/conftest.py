import threading

import pytest
from supply.images import Site, bits
from supply.web import Web


@pytest.fixture
def site(node):
    return Site(node)


@pytest.fixture
def make_web():
    made = []

    def make(certificate=None, port=0):
        made.append(Web(certificate, port))
        return made[-1]

    yield make
    for web in made:
        web.stop()


@pytest.fixture
def web(make_web):
    """A server with the image GEMM.bin, which is bits(1)."""
    web = make_web()
    web.files["GEMM.bin"] = bits(1)
    return web


@pytest.fixture
def hold():
    """Keeps a download open until it is set."""
    event = threading.Event()
    yield event
    event.set()
