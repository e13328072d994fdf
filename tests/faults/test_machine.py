"""The disk, the clock, process ids and reboots."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

import pytest
from faults.world import ROWS, World, error_of
from supply.web import Web
from support.machine import mounted, reboot
from support.node import cgroup_of, wait_until
from support.paths import PROGRAMS
from support.rig import Rig, Unruly, assert_untouched, states

YEAR = 365 * 86400


def fill(disk, spare):
    with open(disk / "filler", "wb", buffering=0) as filler, suppress(OSError):
        while True:
            filler.write(bytes(4096))
    os.truncate(disk / "filler", (disk / "filler").stat().st_size - spare)


def attempt(node, arguments):
    done = node.run("--json", *arguments)
    if done.returncode:
        error = error_of(done)
        assert error["code"] in ("io", "vendor") and str(node.state) in error["message"], error
    return done.returncode == 0


@pytest.mark.parametrize("row", ROWS)
def test_a_disk_that_fills_at_any_point_of_a_lease(node, disk, row):
    world = World(node, state_dir=disk / "state").occupied()
    outcomes = set()
    for pages in (*range(16), 128):
        container = world.container(row)
        fill(disk, pages * 4096)
        outcomes.add((attempt(node, container.pre_start), attempt(node, container.post_complete)))
        world.check_fences()
        (disk / "filler").unlink()
        world.check()
        container.end()
        world.serve_next()
    assert (True, True) in outcomes and len(outcomes) > 1
    world.check_nothing_is_left()


def test_a_disk_that_is_full_from_the_first_call(node, disk):
    outcomes = set()
    for pages in range(0, 40, 2):
        world = World(node, state_dir=disk / f"state{pages}")
        fill(disk, pages * 4096)
        outcomes.add(attempt(node, ["bootstrap"]))
        (disk / "filler").unlink()
        world.serve_next()
        shutil.rmtree(node.state)
    assert outcomes == {True, False}


def test_a_disk_with_no_inode_left(node, disk):
    world = World(node, state_dir=disk / "state").occupied()
    world.serve_next()
    with suppress(OSError):
        for number in range(200):
            (disk / f"filler{number}").touch()
    container = world.container("pid", "Y")
    assert not attempt(node, container.pre_start)
    assert set(world.check()) == {world.bystander.name}
    for path in disk.glob("filler*"):
        path.unlink()
    container.start()
    world.check()


def test_a_read_only_disk(node):
    world = World(node).occupied()
    container = world.container()
    with mounted("--bind", "-o", "ro", node.state, node.state):
        for arguments in (container.pre_start, world.bystander.post_complete, ["bootstrap"]):
            assert "Read-only" in node.fails("io", *arguments)["message"]
        world.check_fences()
    assert cgroup_of(container.tenant.pid) == node.cgroup("executor")
    container.start()
    world.check()


@pytest.fixture
def set_clock(node, monkeypatch):
    """Shifts the wall clock of the commands that the test runs, at once."""
    path = node.dir / "skew"

    def shift(seconds):
        os.truncate(path, 2**32 + seconds)

    path.touch()
    shift(0)
    monkeypatch.setenv("SKEW", str(path))
    monkeypatch.setenv("LD_PRELOAD", str(PROGRAMS / "skew.so"))
    return shift


@pytest.mark.parametrize("jump", [10 * YEAR, -10 * YEAR])
def test_a_jump_of_the_clock_ends_nothing_and_prolongs_nothing(node, set_clock, jump):
    rig = Rig(node, "ABCD", keys="max_lease_time = 3600")
    tenant = node.start("running", "--board", "A")
    node.ok("reserve", "--container", "reserved", "--board", "B")
    node.ok("reserve", "--container", "brief", "--board", "D", "--start-timeout", "1")
    rig.set("hold-program")
    loading = node.spawn("pre-start", "--container", "loading", "--board", "C", "--ip", "X")
    waiter = node.spawn("pre-start", "--container", "waiter", "--board", "A", "--wait", "600")
    rig.held_tool("C")
    wait_until(lambda: node.ok("status")["waiters"], "the waiter")
    set_clock(jump)
    wait_until(lambda: len(node.ok("bootstrap")["leases"]) == 3, "start_timeout")
    assert set(node.leases()) == {"running", "reserved", "loading"} and rig.opens(tenant) == "A"
    rig.clear("hold-program")
    node.ok("post-complete", "--container", "running")
    assert (loading.wait(60), waiter.wait(60)) == (0, 0)
    events = node.ok("history")["events"]
    assert abs(int(events[-1]["time"][:4]) - int(events[0]["time"][:4])) >= 9
    assert all(0 <= (event["duration_ms"] or 0) < 600_000 for event in events
               if event["board"] or event["event"] == "waited")


@pytest.mark.parametrize("jump", [10 * YEAR, -10 * YEAR])
def test_a_jump_of_the_clock_does_not_keep_an_old_download_fresh(node, set_clock, jump):
    web = Web()
    web.files["W.bin"] = b"old"
    rig = Rig(node, "A", ip_repository=web.url, cache_ttl=1)
    rig.cycle("--board", "A", "--ip", "W")
    web.files["W.bin"] = b"new"
    set_clock(jump)
    wait_until(lambda: rig.cycle("--board", "A", "--ip", "W")["reprogrammed"], "cache_ttl")
    assert (rig.dir / "image-A").read_bytes() == b"new"
    web.stop()


def successor(node, tenant):
    """Ends the process, and starts a stranger with its id. The pid namespace is the sandbox's."""
    tenant.end()
    for _ in range(100):
        Path("/proc/sys/kernel/ns_last_pid").write_text(str(tenant.pid - 1))
        stranger = node.tenant(node.cgroup("strangers"))
        if stranger.pid == tenant.pid:
            return stranger
    pytest.fail("the id went to other processes")


def test_a_pid_that_is_reused_during_programming_is_not_fenced(node):
    rig = Rig(node)
    rig.set("hold-program")
    tenant = node.tenant()
    call = node.spawn("pre-start", "--container", "c0", "--pid", tenant.pid, "--board", "A",
                      "--ip", "X")
    rig.held_tool("A")
    stranger = successor(node, tenant)
    rig.clear("hold-program")
    assert call.wait(60) == 70 and "ended before it could be fenced" in call.stderr.read()
    assert cgroup_of(stranger.pid) == node.cgroup("strangers")
    assert_untouched(node)


def test_a_reused_pid_neither_keeps_a_lease_nor_dies_with_it(node):
    rig = Rig(node, "A")
    stranger = successor(node, node.start("c0", "--board", "A"))
    assert rig.opens(node.start("c1", "--board", "A")) == "A"
    node.ok("post-complete", "--container", "c0")
    assert stranger.ask("read", "/dev/null") == "ok"


@pytest.mark.parametrize("first", [["bootstrap"], ["status"], ["pre-start", "--container", "new"],
                                   ["post-complete", "--container", "running"]])
def test_a_reboot_frees_every_board_but_keeps_drains_and_quarantines(node, first):
    rig = Rig(node, "ABCDEF")
    rig.set("fail-health-E")
    node.start("running", "--board", "A", "--ip", "X", "--user", "one")
    rig.clear("fail-health-E")
    node.ok("drain", "F", "--reason", "new fan")
    node.ok("reserve", "--container", "reserved", "--board", "B")
    node.tenant(node.cgroup("job"))
    node.ok("pre-start", "--container", "releasing", "--board", "C", "--cgroup", node.cgroup("job"))
    node.ok("post-complete", "--container", "releasing")
    rig.set("hold-program")
    node.spawn("pre-start", "--container", "loading", "--board", "D", "--ip", "X")
    node.spawn("pre-start", "--container", "waiter", "--board", "A", "--wait", "600")
    rig.held_tool("D")
    wait_until(lambda: node.ok("status")["waiters"], "the waiter")
    with reboot(node):
        rig.clear("hold-program")
        rig.clear("ip-A")
        node.ok(*first)
        assert states(node) == {**dict.fromkeys("ABCD", "free"), "E": "quarantined", "F": "drained"}
        boards = node.boards()
        assert (boards["A"]["ip"], boards["D"]["ip"], boards["F"]["reason"]) == (
            None, None, "new fan")
        assert node.ok("status")["waiters"] == [] and set(node.leases()) <= {"new"}
        tenant = node.start("running", "--request", "MCP=4:X", "--user", "two")
        assert rig.opens(tenant) == "ABCD" and "A" in rig.calls("scrub")
        assert all(board["reprogrammed"] for board in tenant.lease["boards"])


def test_a_reboot_that_renumbers_the_boards_and_loses_the_store(node):
    plugin = Unruly(node, {"A": 0, "B": 1})
    node.start("c0", "--board", "A")
    with reboot(node):
        plugin.plug({"A": 1, "B": 0})
        (node.state / "store.db").write_bytes(b"")
        tenant = node.start("c1", "--board", "A")
        assert [tenant.can_open(node.device(f"120:{minor}")) for minor in (0, 1)] == [False, True]
        assert list(node.leases()) == ["c1"]
