import pytest
from support.guest import booted


@pytest.fixture(scope="session")
def machine(tmp_path_factory):
    """One guest serves every test, since a boot is slow."""
    with booted(tmp_path_factory.mktemp("guest")) as guest:
        yield guest


@pytest.fixture
def guest(machine):
    """The guest with the checkout's package, the default guard, and every board free."""
    if machine.run("test -x /usr/bin/fpgalease")[0] != 0:
        machine.install("new", "fpgalease")
    machine.configure()
    yield machine
    machine.ok("""systemctl stop 'test-*'; systemctl reset-failed
                  [ ! -x /usr/bin/fpgalease ] || fpgalease teardown --force""")


@pytest.fixture
def docker(machine):
    machine.ok("systemctl start docker; docker import /image.tar probe")
    yield
    machine.ok("docker ps -aq | xargs -r docker rm -f")
