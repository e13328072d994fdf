import pytest
from vendors.openfpgaloader.jtag import Chain


@pytest.fixture
def chain():
    """Makes JTAG chains of the chips given."""
    made = []

    def make(*chips):
        made.append(Chain(*chips))
        return made[-1]
    yield make
    for it in made:
        it.close()
