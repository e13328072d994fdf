"""Where things are inside tests/sandbox."""

import os
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2]
BUILD_DIR = Path(os.environ["TEST_BUILD_DIR"])
SANITIZED = BUILD_DIR.name == "sanitized"
CACHE = Path(os.environ.get("TEST_CACHE", SOURCE / "build/cache"))

PREFIX = Path("/run/fpgalease-test")
FPGALEASE = PREFIX / "bin/fpgalease"
PLUGIN_DIR = PREFIX / "lib/fpgalease"
DEFAULT_CONFIG = PREFIX / "etc/fpgalease/node-resource.ini"
PROGRAMS = PREFIX / "tests"  # test_programs and test_modules of tests/meson.build
TENANT = PROGRAMS / "tenant"

VIEW = os.environ["TEST_VIEW"]
CGROUPS = Path("/sys/fs/cgroup/devices" if VIEW == "v1" else "/sys/fs/cgroup")


def sample(name):
    """A real vendor file. They are not ours to ship, so the test is skipped without it."""
    path = Path(os.environ.get("TEST_SAMPLES", SOURCE / "../shared/samples")) / name
    if not path.exists():
        pytest.skip(f"the vendor sample {name} is not in $TEST_SAMPLES")
    return path
