import subprocess

import pytest
from support.paths import CACHE, SOURCE


@pytest.fixture(scope="session")
def inside():
    """Runs a script in one of the roots that `prepare` made, and gives what it printed."""
    def run(root, script):
        done = subprocess.run([SOURCE / "tests/debian-root", "run", CACHE / f"{root}-root", script],
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
                              errors="replace")
        assert done.returncode == 0, done.stdout[-20000:]
        return done.stdout
    return run
