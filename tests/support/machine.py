"""Things that happen to the whole machine, staged inside tests/sandbox."""

import ctypes
import os
import select
import struct
import subprocess
import threading
import uuid
from contextlib import contextmanager
from pathlib import Path

import pytest

from support.node import remove_cgroups, wait_until

FUSE_INIT = 26


@contextmanager
def mounted(*arguments):
    subprocess.run(["mount", *arguments], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", arguments[-1]], check=True)


@contextmanager
def unanswered_mount(path):
    """Reads every request and answers none, so that not even SIGKILL ends who waits for one."""
    path.mkdir()
    libc, asked, done = ctypes.CDLL(None), threading.Event(), threading.Event()
    try:
        device = os.open("/dev/fuse", os.O_RDWR)
    except OSError:
        pytest.skip("there is no /dev/fuse")
    options = f"fd={device},rootmode=40000,user_id=0,group_id=0,allow_other"
    if libc.mount(b"dead", bytes(path), b"fuse", 0, options.encode()):
        os.close(device)
        pytest.skip("FUSE cannot be mounted here")

    def read_requests():
        while not done.is_set():
            if select.select([device], [], [], 0.1)[0]:
                opcode, unique = struct.unpack_from("4xIQ", os.read(device, 1 << 20))
                if opcode == FUSE_INIT:
                    os.write(device, struct.pack("IiQII56x", 80, 0, unique, 7, 31))
                else:
                    asked.set()

    reader = threading.Thread(target=read_requests)
    reader.start()
    try:
        yield asked
    finally:
        done.set()
        reader.join()
        os.close(device)
        libc.umount2(bytes(path), 2)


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
        for cgroup in filter(Path.is_dir, node.cgroups.iterdir()):
            remove_cgroups(cgroup)
        return not any(map(Path.is_dir, node.cgroups.iterdir()))

    wait_until(removed, "the cgroups to go")
    return another_boot_id(node)
