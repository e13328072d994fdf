import os
import threading

import pytest
from supply.images import Site, bits
from supply.web import Web
from support.paths import PROGRAMS, SANITIZED


@pytest.fixture
def site(node):
    return Site(node)


@pytest.fixture
def make_web():
    made = []

    def make(*arguments, **options):
        made.append(Web(*arguments, **options))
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


@pytest.fixture
def set_clock(site, monkeypatch):
    """Sets the commands' wall clock so many seconds ahead of the true one."""
    if SANITIZED:
        pytest.skip("a sanitizer lets nothing else stand in for the clock")
    path = site.node.dir / "skew"
    monkeypatch.setenv("LD_PRELOAD", str(PROGRAMS / "skew.so"))
    monkeypatch.setenv("SKEW", str(path))

    def ahead(seconds):
        path.touch()
        os.truncate(path, 2**32 + seconds)

    return ahead


@pytest.fixture(params=["server", "directory"])
def publish(request, site, web):
    """Puts a file into the only repository, or with None takes it out. GEMM.bin is bits(1)."""
    def put(content, name="GEMM.bin"):
        path = site.node.repository / name
        path.unlink(missing_ok=True)
        web.files[name] = content
        if content is not None:
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(content)

    site.configure(web.url if request.param == "server" else site.node.repository,
                   more="user_images = true\n")
    put(bits(1))
    return put
