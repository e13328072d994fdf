"""The index of the store's log is reused only while nothing has happened to the files."""

import subprocess

import pytest
from support.paths import SANITIZED

pytestmark = pytest.mark.skipif(SANITIZED, reason="LeakSanitizer does not run under strace")


def rebuilds_index(node):
    trace = node.dir / "trace"
    subprocess.run(["strace", "-y", "-e", "trace=ftruncate", "-o", trace, *node.argv("status")],
                   check=True, capture_output=True)
    return "store.db-shm" in trace.read_text()


def test_an_undisturbed_store_keeps_its_index(node):
    node.configure().ok("pre-start", "--container", "c0", "--request", "MCP=1")
    assert not rebuilds_index(node)


@pytest.mark.parametrize("event", ["log set back", "index spoiled", "reboot"])
def test_anything_else_has_it_rebuilt(node, event):
    node.configure().ok("bootstrap")
    log, index = node.state / "store.db-wal", node.state / "store.db-shm"
    earlier = log.read_bytes()
    node.ok("drain", "120:0")
    boot_id = "/proc/sys/kernel/random/boot_id"
    if event == "log set back":
        log.write_bytes(earlier)
    elif event == "index spoiled":
        index.write_bytes(b"\xff" * index.stat().st_size)
    else:
        (node.dir / "boot_id").write_text("another boot\n")
        subprocess.run(["mount", "--bind", node.dir / "boot_id", boot_id], check=True)
    try:
        assert rebuilds_index(node)
        assert node.boards()["120:0"]["state"] == ("free" if event == "log set back" else "drained")
    finally:
        if event == "reboot":
            subprocess.run(["umount", boot_id], check=True)
