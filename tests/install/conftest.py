import os
import shutil
import stat
import subprocess
from pathlib import Path

import pytest
from support.paths import CACHE


class Root:
    def __init__(self, path):
        self.path = path

    def sh(self, script):
        done = subprocess.run(
            [shutil.which("chroot"), self.path, "sh", "-ec", script],
            capture_output=True, text=True,
            env={"PATH": "/usr/sbin:/usr/bin", "DEBIAN_FRONTEND": "noninteractive"},
        )
        assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
        return done.stdout

    def install(self, packages):
        self.sh(f"apt-get install -y --no-install-recommends {packages}")

    def add_nodes(self, name, major):
        for minor in range(2):
            os.mknod(self.path / f"dev/{name}{minor}", stat.S_IFCHR, os.makedev(major, minor))
            (self.path / f"dev/{name}{minor}").chmod(0o666)


@pytest.fixture(scope="module")
def root():
    """A fresh Debian root with the package installed."""
    path = Path("/run/debian-root")
    subprocess.run(["cp", "-a", CACHE / "debian-root", path], check=True)
    for mount in (["--bind", path, path], ["-t", "proc", "proc", path / "proc"],
                  ["--rbind", "/sys", path / "sys"]):
        subprocess.run(["mount", *mount], check=True)
    root = Root(path)
    root.add_nodes("fpga", 120)
    root.install("/packages/fpgalease_*")
    yield root
    subprocess.run(["umount", "--recursive", "--lazy", path], check=True)
    shutil.rmtree(path)
