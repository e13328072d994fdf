"""The package as pip installs it from a git URL, and Python programs that use it."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from support.paths import SOURCE


@pytest.fixture(scope="session")
def site():
    """Where the package is installed. Every user can read it."""
    home = Path(tempfile.mkdtemp(prefix="python", dir="/run"))
    home.chmod(0o755)
    shutil.copytree(SOURCE / "integrations/python", home / "source/integrations/python")
    git = ["git", "-C", home / "source", "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for command in (
        [*git, "init", "-q"], [*git, "add", "."], [*git, "commit", "-qm", "All"],
        [sys.executable, "-m", "pip", "install", "-q", "--no-index", "--no-build-isolation",
         "--no-cache-dir", "--target", home / "site",
         f"git+file://{home}/source#subdirectory=integrations/python"],
    ):
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
    yield home / "site"
    shutil.rmtree(home)


@pytest.fixture
def python(shared_node, site):
    """Starts Python with the package, in a directory that every user may write to."""
    work = shared_node.dir / "work"
    work.mkdir()
    work.chmod(0o777)

    def start(*arguments, env=(), **who):
        process = subprocess.Popen(
            [sys.executable, "-B", *map(str, arguments)], text=True, stdin=subprocess.PIPE,
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **{**who, "cwd": work},
            env={"PATH": os.environ["PATH"], "PYTHONPATH": str(site), "TMPDIR": str(work),
                 **dict(env)})
        shared_node.processes.append(process)
        return process

    start.dir = work
    return start
