"""What `run` and `enter` show of /dev."""

import os
import stat

import pytest
from support.paths import TENANT


@pytest.fixture
def dri(node):
    dri = node.dir / "dev/dri"
    (dri / "by-path").mkdir(parents=True)
    for name, minor in (("renderD128", 9), ("renderD129", 0), ("renderD130", 1)):
        os.mknod(dri / name, stat.S_IFCHR | 0o600, os.makedev(120, minor))
    (dri / "by-path/gpu").symlink_to("../renderD128")
    (dri / "link").symlink_to("renderD128")
    node.configure(f"""
[type.MCP]
plugin = sim
allowed = {dri}/renderD129, {dri}/renderD130
""").add_ip("GEMM")
    return dri


def test_other_boards_are_hidden_and_other_devices_stay(node, dri):
    script = f'cd {dri}; ls; {TENANT} "read by-path/gpu" "read link" "write renderD130"'
    done = node.run("run", "--board", dri / "renderD130", "--", "sh", "-c", script)
    assert done.stdout.split() == ["by-path", "link", "renderD128", "renderD130"] + ["ENXIO"] * 3
    assert len(os.listdir(dri)) == 5


def test_enter_gives_the_same_view(node, dri):
    node.ok("pre-start", "--container", "c0", "--board", dri / "renderD129")
    done = node.run("enter", "--container", "c0", "--", "ls", dri)
    assert done.stdout.split() == ["by-path", "link", "renderD128", "renderD129"]


def test_a_user_can_open_its_own_node_only(node, dri):
    done = node.run("run", "--board", dri / "renderD129", "--user", "nobody", "--", TENANT,
                    f"write {dri}/renderD129", f"read {dri}/renderD128")
    assert done.stdout.split() == ["ENXIO", "EACCES"]
    assert (dri / "renderD129").stat().st_uid == 0


def test_a_call_from_inside_a_view_still_sees_every_board(node, dri):
    other = node.start("c0", "--board", dri / "renderD129")
    done = node.run("run", "--", *node.argv("--json", "bootstrap"))
    assert done.returncode == 0 and '"missing"' not in done.stdout, done.stderr
    assert [other.can_open(dri / name) for name in ("renderD129", "renderD130")] == [True, False]
