"""What the tests of the fence and the guard share: executors' rules, and who can open what."""

import os
import subprocess

import pytest
from support.paths import PROGRAMS, VIEW

BOARDS = ["120:0", "121:1", "122:0", "122:1"]  # those of support.node.TWO_TYPES
A, B = BOARDS[:2]
GPU = "125:3"  # no board

only_v1 = pytest.mark.skipif(VIEW != "v1", reason="device rules are cgroup v1's")
only_v2 = pytest.mark.skipif(VIEW != "v2", reason="device programs are cgroup v2's")


def device_filter(verb, cgroup, subject):
    return int(subprocess.check_output([PROGRAMS / "device-filter", verb, cgroup, subject]))


def executor_denies(cgroup, number):
    if VIEW == "v1":
        (cgroup / "devices.deny").write_text(f"c {number} rwm")
    else:
        device_filter("multi", cgroup, number)


def executor_allows_only(cgroup, *rules):
    (cgroup / "devices.deny").write_text("a")
    for rule in rules:
        (cgroup / "devices.allow").write_text(rule)


def wipe(cgroup):
    """Removes the cgroup's fence, as a runtime does when it rewrites the device rules."""
    if VIEW == "v1":
        with open(f"{cgroup}/devices.allow", "w") as allow:
            allow.write("a")
    else:
        assert device_filter("detach", cgroup, "fpgalease") == 1


def open_to(node, tenant, numbers=BOARDS):
    """Those of `numbers` that the tenant really can open."""
    return [number for number in numbers if tenant.can_open(node.device(number))]


def inside(cgroup):
    """Options that start a process in that cgroup."""
    return {"preexec_fn": lambda: (cgroup / "cgroup.procs").write_text(str(os.getpid()))}


def beneath(cgroup):
    return [path for path in cgroup.rglob("*") if path.is_dir()]
