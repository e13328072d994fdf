"""Things that happen to the whole machine, staged inside tests/sandbox."""

import os
import subprocess
import uuid
from contextlib import contextmanager, suppress

from support.node import wait_until


@contextmanager
def mounted(*arguments):
    subprocess.run(["mount", *arguments], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", arguments[-1]], check=True)


def another_boot_id(node):
    """A context manager in which the kernel seems to have a new boot id."""
    path = node.dir / f"boot-{uuid.uuid4()}"
    path.write_text(f"{uuid.uuid4()}\n")
    return mounted("--bind", path, "/proc/sys/kernel/random/boot_id")


def reboot(node):
    """Ends every process and cgroup of the node, and returns another_boot_id()."""
    for process in node.processes:
        process.kill()
        process.wait()

    def removed():
        for cgroup in sorted(node.cgroups.rglob("*/"), reverse=True):
            for pid in cgroup.is_dir() and (cgroup / "cgroup.procs").read_text().split() or []:
                with suppress(ProcessLookupError):
                    os.kill(int(pid), 9)
            with suppress(OSError):
                cgroup.rmdir()
        return not any(path.is_dir() for path in node.cgroups.iterdir())

    wait_until(removed, "the cgroups to go")
    return another_boot_id(node)
