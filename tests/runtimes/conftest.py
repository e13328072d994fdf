import functools
import json
import shutil
import tempfile
from pathlib import Path

import pytest
from support.paths import DEFAULT_CONFIG, VIEW

pytest.register_assert_rewrite("runtimes")

from runtimes.bundles import Runtime, call, make_spec, output  # noqa: E402
from runtimes.engines import Containerd, Docker, Podman  # noqa: E402
from runtimes.rootfs import make_image, make_rootfs  # noqa: E402


@pytest.fixture(scope="session")
def home():
    path = Path(tempfile.mkdtemp(prefix="oci", dir="/run"))
    path.chmod(0o755)
    yield path
    shutil.rmtree(path, ignore_errors=True)


@pytest.fixture(scope="session")
def rootfs(home):
    return make_rootfs(home / "rootfs")


@pytest.fixture(scope="session")
def require(home, rootfs):
    """Skips the test if that runtime cannot start a container here even without the wrapper."""
    @functools.cache
    def trial(name):
        (home / "config.json").write_text(json.dumps(make_spec(rootfs, ["true"])))
        return call(f"/usr/bin/{name}", "--root", home / name, "run", "--bundle", home, name)

    def check(name):
        if trial(name).returncode:
            pytest.skip(f"{name} alone fails on cgroup {VIEW} here: {trial(name).stderr.strip()}")
    return check


@pytest.fixture
def node(node):
    """Engines pass no environment on, so the node's file is the sandbox's default one."""
    DEFAULT_CONFIG.unlink(missing_ok=True)
    DEFAULT_CONFIG.symlink_to(node.config)
    node.configure().add_ip("GEMM", "LZO")
    yield node
    DEFAULT_CONFIG.unlink()


def wrap(name, node, rootfs, require):
    require(name)
    runtime = Runtime(name, node, rootfs)
    runtime.configure()
    yield runtime
    runtime.close()


@pytest.fixture(params=["runc", "crun"])
def runtime(request, node, rootfs, require):
    yield from wrap(request.param, node, rootfs, require)


@pytest.fixture
def runc(node, rootfs, require):
    """runc alone, for tests of behaviour that is the same under crun."""
    yield from wrap("runc", node, rootfs, require)


@pytest.fixture(scope="session")
def engines(home, rootfs, require):
    """Starts an engine when it is first wanted."""
    require("runc")
    # Engines and the manual write to these places. The mounts end with the sandbox.
    for place in ("/etc", "/var/lib"):
        layers = home / place.strip("/")
        (layers / "upper").mkdir(parents=True)
        (layers / "work").mkdir()
        output(call("mount", "-t", "overlay", "overlay", place, "-o",
                    f"lowerdir={place},upperdir={layers}/upper,workdir={layers}/work"))
    output(call("mount", "-t", "tmpfs", "tmpfs", "/dev/shm"))
    image, started = make_image(rootfs, home / "image.tar"), {}

    def get(name):
        if name not in started:
            kind = {"podman": Podman, "containerd": Containerd, "docker": Docker}[name]
            started[name] = kind(home / name, image)
        return started[name]

    yield get
    for engine in started.values():
        engine.stop()
    output(call("umount", "--lazy", "/etc", "/var/lib", "/dev/shm"))


@pytest.fixture(params=["podman", "containerd", "docker"])
def engine(request, engines, node):
    engine = engines(request.param)
    yield engine
    engine.clear()
