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


def test_a_closed_directory_stays_closed(node, dri):
    (dri / "renderD128").chmod(0o666)
    os.chown(dri, 0, 44)
    dri.chmod(0o750)
    script = f'stat -c "%a %g" {dri}; {TENANT} "read {dri}/renderD128"'
    done = node.run("run", "--user", "nobody", "--", "sh", "-c", script)
    assert done.stdout.split() == ["750", "44", "EACCES"]


def test_a_path_that_another_device_took_over_is_not_lent(node, dri):
    node.ok("pre-start", "--container", "c0", "--board", dri / "renderD129")
    # A leased board that leaves the file keeps the nodes that it had.
    node.configure(f"[type.DCP]\nplugin = sim\nallowed = {dri}/renderD130\n").ok("bootstrap")
    (dri / "renderD129").unlink()
    os.mknod(dri / "renderD129", stat.S_IFCHR | 0o600, os.makedev(120, 8))
    done = node.run("enter", "--container", "c0", "--user", "nobody", "--", TENANT,
                    f"read {dri}/renderD129")
    assert done.stdout.split() == ["EACCES"], done.stderr
