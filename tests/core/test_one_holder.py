"""A board goes to nobody while somebody else can still use it, and stays with whoever has it."""

import os
import subprocess
import time

import pytest
from support.machine import another_boot_id
from support.node import wait_until
from support.paths import FPGALEASE
from support.rig import Rig, assert_untouched, states

ANY = ("--request", "MCP=1")
NOBODY = {"user": 65534, "group": 65534, "extra_groups": [], "cwd": "/"}

# Takes a descriptor on its standard input, as a process does that is passed one over a socket.
KEEPER = """
import ctypes, os, sys, threading
libc, how = ctypes.CDLL(None), sys.argv[1]
def keep():
    print("ready", flush=True)
    threading.Event().wait()
def keep_in_a_table_of_its_own():
    libc.unshare(0x400)  # CLONE_FILES
    unshared.set()
    closed.wait()
    keep()
if how == "mapping":
    assert libc.mmap(None, 4096, 1, 1, 0, 0) != -1
    os.close(0)
elif how == "undumpable":
    libc.prctl(4, 0)
elif how == "thread":
    unshared, closed = threading.Event(), threading.Event()
    threading.Thread(target=keep_in_a_table_of_its_own).start()
    unshared.wait()
    os.close(0)
    closed.set()
    threading.Event().wait()
keep()
"""


@pytest.fixture
def rig(node):
    """Two boards that can really be opened: loop devices, which `sim` makes for the type LOOP."""
    if not os.access("/dev/loop-control", os.W_OK):
        pytest.skip("this host offers no loop devices")
    node.configure("[type.LOOP]\nplugin = sim\nboards = 2\n")
    loops = [board["devices"][0]["path"] for board in node.ok("bootstrap")["boards"]]
    made = node.config.read_text()
    rig = Rig(node, "AB", state_dir=node.dir / "rig-state")
    node.config.write_text(node.config.read_text().replace("120:0", loops[0])
                           .replace("120:1", loops[1]))
    rig.paths = dict(zip("AB", loops))
    yield rig
    for process in node.processes:
        process.kill()
        process.wait()
    node.run("teardown", "--force")
    node.config.write_text(made)


def keep_open(rig, board, how="descriptor", account=NOBODY):
    with open(rig.paths[board], "rb") as device:
        keeper = subprocess.Popen(["/usr/bin/python3", "-c", KEEPER, how], stdin=device,
                                  stdout=subprocess.PIPE, **account)
    rig.node.processes.append(keeper)
    assert keeper.stdout.readline() == b"ready\n"
    return keeper


def end(process):
    process.kill()
    process.wait()


def pre_start(container, *arguments):
    return ("pre-start", "--container", container, *arguments)


@pytest.mark.parametrize("how", ["descriptor", "mapping", "undumpable", "thread"])
def test_a_board_that_a_process_outside_any_lease_has_open_is_busy(node, rig, how):
    keeper = keep_open(rig, "A", how)
    error = node.fails("busy", *pre_start("c0", "--board", "A", "--ip", "X"))
    assert f"process {keeper.pid}" in error["message"] and rig.calls("program") == []
    node.fails("busy", "reserve", "--container", "c0", "--board", "A")
    node.fails("busy", *pre_start("c0", "--request", "MCP=2"))
    assert rig.cycle("--request", "MCP=1:X")["id"] == "B"
    assert_untouched(node)
    end(keeper)
    assert rig.cycle("--board", "A")["id"] == "A" and rig.calls("scrub") == ["A"]


def test_a_daemon_of_roots_may_keep_a_board_open(rig):
    keep_open(rig, "A", account={})
    assert rig.cycle("--board", "A", "--ip", "X")["reprogrammed"]
    assert rig.node.boards()["A"]["state"] == "free"


def move(process, cgroup):
    (cgroup / "cgroup.procs").write_text(str(process.pid))


def assert_board_waits_for(node, rig, process):
    node.fails("busy", *pre_start("next", "--board", "A"))
    assert node.boards()["A"]["state"] == "releasing" and rig.calls("scrub") == []
    end(process)
    node.start("next", "--board", "A")


@pytest.mark.parametrize("place", ["moved.scope", "older.service"])
@pytest.mark.parametrize("ending", ["bootstrap", "post-complete", "lost store"])
def test_roots_process_that_was_moved_out_of_its_lease_keeps_the_board(node, rig, place, ending):
    elsewhere, keeper = node.cgroup(place), keep_open(rig, "A", account={})
    move(keeper, node.cgroup("executor"))
    time.sleep(0.05)  # so that it is older than the lease
    node.ok(*pre_start("c0", "--board", "A", "--pid", keeper.pid))
    move(keeper, elsewhere)
    if ending == "lost store":
        for file in (node.dir / "rig-state").glob("*.db*"):
            file.unlink()
    call = [ending, "--container", "c0"] if ending == "post-complete" else ["bootstrap"]
    done = node.run(*call)
    assert f"process {keeper.pid}" in done.stderr
    assert_board_waits_for(node, rig, keeper)


@pytest.mark.parametrize("place", ["moved.scope", "older.service"])
@pytest.mark.parametrize("how", ["run", "enter"])
def test_a_child_that_was_moved_out_of_its_lease_keeps_the_board(node, rig, how, place):
    script = (f"exec 7<{rig.paths['A']}; sleep 600 >/dev/null 2>&1 & "
              f"echo $! >{node.cgroup(place)}/cgroup.procs; echo $!")
    if how == "enter":
        node.ok("acquire", "--lease", "c0", "--board", "A")
    done = node.run(how, *(["--lease", "c0"] if how == "enter" else ["--board", "A"]),
                    "--", "sh", "-c", script)
    if how == "enter":
        node.ok("release", "--lease", "c0")
    node.fails("busy", *pre_start("next", "--board", "A"))
    os.kill(int(done.stdout), 9)
    wait_until(lambda: node.boards()["A"]["state"] == "free")


def test_an_older_shell_that_enters_a_lease_and_is_moved_out_keeps_the_board(node, rig):
    program = (f"exec 7<{rig.paths['A']}; echo $$ >{node.cgroup('moved.scope')}/cgroup.procs; "
               "echo moved; read line")
    shell = subprocess.Popen(
        ["sh", "-c", 'read line; exec "$@"', "-", FPGALEASE, "--config", node.config, "enter",
         "--lease", "c0", "--", "sh", "-c", program],
        stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
    time.sleep(0.05)  # so that it is older than the lease
    node.ok("acquire", "--lease", "c0", "--board", "A")
    shell.stdin.write(b"go\n")
    assert shell.stdout.readline() == b"moved\n"
    node.ok("release", "--lease", "c0")
    assert_board_waits_for(node, rig, shell)


def test_a_service_that_starts_during_a_lease_may_keep_its_board_open(node, rig):
    node.start("c0", "--board", "A")
    move(keep_open(rig, "A", account={}), node.cgroup("vendor.service"))
    node.ok("post-complete", "--container", "c0")
    assert node.boards()["A"]["state"] == "free"


@pytest.mark.parametrize("policy", ["between-users", "always"])
def test_a_descriptor_that_outlives_its_lease_keeps_the_next_user_waiting(node, rig, policy):
    node.config.write_text(node.config.read_text() + f"scrub = {policy}\n")
    node.start("c0", "--board", "A", "--user", "a")
    keeper = keep_open(rig, "A")
    waiter = node.spawn(*pre_start("c1", "--board", "A", "--user", "b", "--wait", "60"))
    wait_until(lambda: node.ok("status")["waiters"], "the waiter")
    node.ok("post-complete", "--container", "c0")
    time.sleep(0.3)
    assert waiter.poll() is None and rig.calls("scrub") == []
    end(keeper)
    assert waiter.wait(60) == 0 and rig.calls("scrub") == ["A"]


def test_a_board_that_is_opened_after_it_was_reserved_is_not_programmed(node, rig):
    node.ok("reserve", "--container", "c0", "--board", "A")
    keep_open(rig, "A")
    node.fails("busy", *pre_start("c0", "--ip", "X"))
    assert rig.calls("program") == []


@pytest.mark.parametrize("lost", [False, True])
def test_disabling_the_node_keeps_fencing_while_a_board_is_leased(node, lost):
    rig = Rig(node)
    holder = node.start("c0", "--board", "A")
    Rig(node, enabled="false")
    if lost:
        (node.state / "store.db").unlink()
    node.fails("unavailable", *pre_start("c1", *ANY))
    assert rig.opens(node.start("c1")) == "" and rig.opens(holder) == "A"
    assert node.run("run", "--", "cat", node.device("120:0")).stderr.endswith("not permitted\n")
    node.ok("post-complete", "--container", "c0")
    assert node.start("c2").lease["cgroup"] is None


def test_a_disabled_node_completes_no_reservation_but_fences_a_started_lease(node):
    rig = Rig(node)
    node.ok("reserve", "--container", "reserved", "--board", "A")
    node.ok(*pre_start("started", "--board", "B", "--fence", "later"))
    Rig(node, enabled="false")
    node.fails("unavailable", *pre_start("reserved"))
    assert rig.opens(node.start("started")) == "B"


def test_fences_follow_new_device_numbers_on_a_disabled_node(node):
    path = node.dir / "board"
    path.symlink_to(node.device("120:0"))
    types = f"[type.MCP]\nplugin = sim\nallowed = {path}, 120:1\n"
    tenant = node.configure(types).start("c0", "--board", "120:1")
    node.configure(types, enabled="false").ok("bootstrap")
    path.unlink()
    path.symlink_to(node.device("120:7"))
    node.ok("bootstrap")
    assert not tenant.can_open(path)


@pytest.mark.parametrize("joins", ["before", "after"])
def test_a_job_keeps_its_board_between_two_steps(node, joins):
    def step():
        return node.tenant(node.cgroup("job"))

    rig = Rig(node, "A")
    first = step() if joins == "before" else None
    node.ok(*pre_start("job", *ANY, "--cgroup", node.cgroup("job"), "--start-timeout", "1"))
    first = first or step()
    for running in (lambda: first, step):
        tenant = running()
        assert rig.opens(tenant) == "A"
        time.sleep(1.1)
        tenant.end()
        node.fails("busy", *pre_start("other", *ANY))
    node.ok(*pre_start("other", *ANY, "--wait", "60"))


def test_a_store_that_another_node_has_taken_over_is_refused(node):
    rig = Rig(node, "A")
    holder = node.start("c0", *ANY)
    with another_boot_id(node):
        node.ok("bootstrap")
    for command in (pre_start("c1", *ANY), ["bootstrap"]):
        message = node.fails("config", *command)["message"]
        assert "another node" in message and "local" in message
    findings = node.run("--json", "doctor").stdout
    assert "another node" in findings and rig.opens(holder) == "A"


def test_resume_refuses_a_board_that_still_fails_its_health_check(node):
    rig = Rig(node, "A")
    rig.set("fail-health")
    node.ok("bootstrap")
    assert "health" in node.fails("vendor", "resume", "A")["message"]
    assert states(node) == {"A": "quarantined"}
    rig.clear("fail-health")
    assert node.ok("resume", "A")["state"] == "free"


def test_resume_checks_a_drained_board_but_never_a_leased_one(node):
    rig = Rig(node)
    node.start("c0", "--board", "A")
    for board in "AB":
        node.ok("drain", board)
    rig.set("fail-health")
    checks = rig.calls("health")
    assert node.ok("resume", "A")["state"] == "leased"
    node.fails("vendor", "resume", "B")
    assert rig.calls("health") == checks + ["B"] and states(node)["B"] == "drained"
