"""Held leases, as people and CI use them: acquire, enter, join, extend and release."""

import json
import os
import pty
import select
import subprocess
import sys
import time

import pytest

from support.machine import reboot
from support.node import cgroup_of, wait_until
from support.paths import FPGALEASE, TENANT
from support.processes import is_alive
from support.rig import Rig, assert_untouched, states
from support.users import as_user

ANN, BOB = as_user("tenant1"), as_user("tenant2")
FULL = "[type.MCP]\nplugin = sim\nallowed = 1:7\n"  # /dev/full, which really opens


class Terminal:
    """A command on a terminal of its own."""

    def __init__(self, node, *arguments):
        self.ours, theirs = pty.openpty()
        self.process = node.spawn(*arguments, stdin=theirs, stdout=theirs, stderr=theirs)
        os.close(theirs)
        self.text = ""

    def shows(self, words):
        def read():
            if select.select([self.ours], [], [], 0.1)[0]:
                self.text += os.read(self.ours, 4096).decode()
            return words in self.text
        return wait_until(read, f"{words!r} on the terminal", timeout=30)


def test_a_held_lease_lives_without_a_process_until_it_is_released(node):
    rig = Rig(node, "AB", start_timeout=0)
    lease = node.ok("acquire", "--ip", "X")
    assert (lease["container"], lease["held"], lease["cgroup"]) == ("root-1", True, None)
    assert (lease["boards"][0]["ip"], lease["env"]["FPGALEASE_LEASE"]) == ("X", "root-1")
    for _ in range(2):
        node.ok("bootstrap")
        opened = node.run("enter", "--", TENANT,
                          input="".join(f"read {node.device(it)}\n" for it in rig.numbers.values()))
        assert opened.stdout.split() == ["ENXIO", "EPERM"]
    assert node.ok("load", "--ip", "Y")["boards"][0]["ip"] == "Y"
    node.fails("busy", "teardown")
    assert node.ok("release") == {"container": "root-1", "state": "released"}
    assert_untouched(node)
    node.fails("unavailable", "release", "--lease", "root-1")
    node.fails("unavailable", "release", "--lease", "never")


def test_it_survives_the_loss_of_the_store_but_not_a_reboot(node):
    Rig(node, "A", start_timeout=0)
    node.ok("acquire", "--time", "1h")
    for path in node.state.glob("store.db*"):
        path.unlink()
    lease = node.ok("bootstrap")["leases"][0]
    assert lease["held"] and lease["boards"] == ["A"] and 3500 < lease["time_left_s"] <= 3600
    with reboot(node):
        assert "rebooted" in node.fails("unavailable", "enter", "--", "true")["message"]
        assert states(node) == {"A": "free"}


@pytest.mark.parametrize("store_is_lost", [False, True])
def test_it_can_end_with_a_process(node, store_is_lost):
    Rig(node, "A", start_timeout=0)
    script, child = node.tenant(), node.tenant()
    node.ok("acquire", "--while-pid", script.pid)
    node.ok("join", "--lease", "root-1", "--pid", child.pid)
    for path in node.state.glob("store.db*") if store_is_lost else []:
        path.unlink()
    node.fails("busy", "acquire")
    script.end()
    node.ok("acquire", "--lease", "next")
    assert child.process.wait(10) == -9
    node.fails("usage", "acquire", "--while-pid", script.pid)


@pytest.mark.parametrize("words, boards, ip", [
    ("MCP", 1, None), ("MCP:X", 1, "X"), ("MCP=2", 2, None), ("mcp:X,MCP:X", 2, "X"),
])
def test_a_request_without_a_count_is_for_one_board(node, words, boards, ip):
    Rig(node, "AB")
    assert [it["ip"] for it in node.ok("acquire", "--request", words)["boards"]] == [ip] * boards


def test_a_node_with_two_types_needs_a_request(node):
    assert "--request" in node.configure().fails("usage", "acquire")["message"]


def test_the_same_acquire_again_gives_the_same_lease(node):
    rig = Rig(node, "AB")
    first, second = (node.ok("acquire", "--lease", "mine", "--request", "MCP:X") for _ in "12")
    assert first["boards"] == second["boards"] and rig.calls("program") == ["A X"]
    node.fails("refused", "acquire", "--container", "mine", "--request", "MCP:Y")
    node.start("job")
    node.fails("refused", "acquire", "--lease", "job", "--request", "MCP=0")


def test_the_default_lease_is_the_environments_or_the_callers_only_one(shared_node):
    node = shared_node
    Rig(node, "ABC")
    assert [node.ok("acquire", **who)["container"] for who in (ANN, BOB, ANN)] == [
        "tenant1-1", "tenant2-1", "tenant1-2"]
    assert node.run("enter", "--", "printenv", "FPGALEASE_LEASE", **BOB).stdout == "tenant2-1\n"
    assert "tenant1-1, tenant1-2" in node.fails("usage", "release", **ANN)["message"]
    chosen = {**os.environ, "FPGALEASE_LEASE": "tenant1-2"}
    assert node.ok("release", **{**ANN, "env": chosen})["container"] == "tenant1-2"
    assert node.ok("release", **ANN)["container"] == "tenant1-1"


@pytest.mark.parametrize("command", [
    ["release"], ["extend", "--by", "1m"], ["load", "--ip", "X"], ["enter", "--", "true"],
    ["release", "--grace", "1s"], ["acquire"],
])
def test_a_user_can_touch_only_its_own_leases(shared_node, command):
    Rig(shared_node, "AB")
    lease = shared_node.ok("acquire", "--time", "1h", **ANN)["container"]
    shared_node.fails("refused", command[0], "--lease", lease, *command[1:], **BOB)
    assert 3500 < shared_node.leases()[lease]["time_left_s"] <= 3600


def test_a_user_joins_only_its_own_processes_to_its_own_leases(shared_node):
    node = shared_node
    rig = Rig(node, "A")
    lease = node.ok("acquire", **ANN)["container"]
    anns, bobs = node.tenant(**ANN), node.tenant(**BOB)
    node.fails("refused", "join", "--lease", lease, "--pid", bobs.pid, **BOB)
    node.fails("refused", "join", "--lease", lease, "--pid", bobs.pid, **ANN)
    node.fails("unavailable", "join", "--lease", "none", "--pid", anns.pid, **ANN)
    node.ok("join", "--lease", lease, "--pid", anns.pid, **ANN)
    assert rig.opens(anns) == "A" and list(node.leases()) == [lease]


def test_a_holder_may_report_its_own_board_broken(shared_node):
    node = shared_node
    Rig(node, "AB")
    node.ok("acquire", "--board", "A", **ANN)
    node.fails("refused", "drain", "B", "--reason", "smoke", **ANN)
    node.fails("refused", "drain", "A", "--reason", "smoke", **BOB)
    node.fails("refused", "drain", "A", **ANN)
    assert node.ok("drain", "A", "--reason", "smoke", **ANN)["reason"] == "tenant1 reports: smoke"
    node.fails("refused", "resume", "A", **ANN)
    node.ok("release", **ANN)
    assert states(node) == {"A": "drained", "B": "free"}


@pytest.mark.parametrize("command", ["enter", "run"])
def test_without_a_program_the_users_shell_starts(node, command):
    Rig(node, "A")
    node.ok("acquire")
    done = node.run(command, input="echo $0", env={**os.environ, "SHELL": "/bin/bash"})
    assert done.stdout == "/bin/bash\n"


@pytest.mark.parametrize("first_to_end", ["a", "b"])
@pytest.mark.parametrize("how", ["pid", "cgroup"])
def test_several_leases_add_up_and_end_one_by_one(node, how, first_to_end):
    rig = Rig(node, "ABC")
    tenant, sibling = node.tenant(node.cgroup("job")), node.tenant()
    for lease in "ab":
        node.ok("acquire", "--lease", lease, "--board", lease.upper())
    node.ok("join", "--lease", "a", "--pid", sibling.pid)
    for lease in "ab":
        node.ok("join", "--lease", lease, f"--{how}",
                tenant.pid if how == "pid" else node.cgroup("job"))
    node.ok("bootstrap")
    assert (rig.opens(tenant), rig.opens(sibling)) == ("AB", "A")
    assert node.ok("release", "--lease", first_to_end)["state"] == "released"
    assert rig.opens(tenant) == "AB".replace(first_to_end.upper(), "")


SCRIPT = """
import json, os, subprocess, sys
def call(*words):
    return json.loads(subprocess.run([*sys.argv[2:], "--json", *words], stdout=-1).stdout)
def opens():
    try:
        return os.open(sys.argv[1], os.O_RDONLY)
    except OSError as error:
        return error.errno != 1 and -1
"""


def script(node, text, device, **options):
    """Runs Python in which call() is the command, and opens() gives a descriptor, -1 or False."""
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT + text, device, *node.argv()], text=True, timeout=100,
        capture_output=True, **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("who", [{}, ANN], ids=["root", "user"])
def test_one_process_leases_and_releases_in_a_loop(shared_node, who):
    node = shared_node
    Rig(node, "A")
    seen = script(node, """
seen = []
for _ in range(3):
    lease = call("acquire")["container"]
    call("join", "--lease", lease, "--pid", str(os.getpid()))
    seen += [bool(opens()), call("release")["state"], bool(opens()), call("status")["leases"]]
print(json.dumps([seen, open("/proc/self/cgroup").read().count("fpgalease-")]))
""", node.device("120:0"), **who)
    assert seen == [[True, "released", False, []] * 3, 1]
    node.ok("bootstrap")
    assert list(cgroup_of(os.getpid()).glob("fpgalease-*")) == []


def test_the_caller_keeps_the_board_from_others_while_it_has_it_open(node):
    node.configure(FULL)
    seen = script(node, """
call("join", "--lease", call("acquire")["container"], "--pid", str(os.getpid()))
board = opens()
seen = [call("release")["state"], call("acquire")["error"]["code"]]
os.close(board)
print(json.dumps([*seen, call("acquire")["state"]]))
""", node.device("1:7"))
    assert seen == ["releasing", "busy", "running"]


def test_a_release_from_inside_enter_spares_the_shell_and_kills_the_rest(node):
    Rig(node, "A")
    node.ok("acquire")
    other = node.tenant()
    node.ok("join", "--lease", "root-1", "--pid", other.pid)
    done = node.run("enter", "--", "sh", "-c",
                    f"{FPGALEASE} --config {node.config} release; echo still here")
    assert done.stdout == "root-1: released\nstill here\n"
    assert other.process.wait(10) == -9


@pytest.mark.parametrize("keys, flags, seconds", [
    ("", [], None),
    ("", ["--time", "1.5h"], 5400),
    ("max_lease_time = 2h", [], 7200),
    ("max_lease_time = 7200\ndefault_lease_time = 10m", [], 600),
    ("max_lease_time = 2d\ndefault_lease_time = 10m", ["--time", "1h30m"], 5400),
])
def test_the_time_limit(node, keys, flags, seconds):
    Rig(node, "A", keys)
    lease = node.ok("acquire", *flags)
    assert lease["time_left_s"] == (seconds and pytest.approx(seconds, abs=30))
    assert (node.leases()["root-1"]["ends"] is None) == (seconds is None)


@pytest.mark.parametrize("text", ["30", "0s", "1h1h", "30m1h", "h", "-1m", "1 h", "", "1.2.3s"])
def test_a_time_needs_a_unit(node, text):
    assert "such as 90s" in node.configure().fails("usage", "acquire", "--time", text)["message"]


def test_max_lease_time_bounds_the_whole_lease(node):
    Rig(node, "A", "max_lease_time = 1h")
    node.fails("refused", "acquire", "--time", "61m")
    node.ok("acquire", "--time", "20m")
    assert node.ok("extend", "--by", "30m")["time_left_s"] == pytest.approx(3000, abs=30)
    node.fails("refused", "extend", "--by", "11m")
    assert node.ok("extend", "--by", "10m")["time_left_s"] == pytest.approx(3600, abs=30)


def test_the_time_counts_from_when_the_board_is_ready(node):
    rig = Rig(node, "A")
    rig.set("hold-program")
    acquire = node.spawn("--json", "acquire", "--ip", "X", "--time", "1s")
    rig.held_tool("A")
    time.sleep(1.1)
    node.fails("busy", "acquire")
    rig.clear("hold-program")
    assert json.load(acquire.stdout)["time_left_s"] > 0


def test_a_request_ends_only_the_overdue_leases_that_it_needs(node):
    Rig(node, "ABCD")
    node.ok("acquire", "--lease", "fine", "--board", "D")
    for lease in "abc":
        node.ok("acquire", "--lease", lease, "--board", lease.upper(), "--time", "0.01s")
    time.sleep(0.05)
    for command in ["extend", "--by", "1h"], ["join", "--pid", os.getpid()]:
        node.fails("unavailable", *command, "--lease", "a")
    node.fails("busy", "acquire", "--request", "MCP=4")
    assert len(node.leases()) == 4
    node.ok("acquire", "--lease", "new", "--request", "MCP=2")
    assert set(node.leases()) == {"fine", "c", "new"}
    error = node.fails("unavailable", "enter", "--lease", "a", "--", "true")
    assert "time limit" in error["message"]


def test_a_waiter_wakes_at_the_limit_and_starts_after_the_scrub(node):
    rig = Rig(node, "A", "scrub = always")
    node.ok("acquire", "--lease", "old", "--user", "daemon", "--time", "2s")
    holder = node.tenant()
    node.ok("join", "--lease", "old", "--pid", holder.pid)
    rig.set("hold-scrub")
    waiter = node.spawn("acquire", "--wait", "1m")
    rig.held_tool("A")
    assert waiter.poll() is None and not is_alive(holder.pid)
    rig.clear("hold-scrub")
    told = waiter.communicate(timeout=60)[1]
    assert waiter.returncode == 0
    assert "place 1 in the queue; daemon has had A for" in told and " left" in told


def test_a_waiter_for_one_board_holds_up_nobody_who_wants_another(node):
    Rig(node, "AB")
    node.ok("acquire", "--board", "A")
    waiter = node.spawn("acquire", "--lease", "waiter", "--board", "A", "--wait", "1m")
    wait_until(lambda: node.ok("status")["waiters"])
    assert node.ok("acquire")["boards"][0]["id"] == "B"
    assert "place 1 in" in node.run("acquire", "--board", "B", "--wait", "2s").stderr
    assert "place 2 in" in node.run("acquire", "--board", "A", "--wait", "2s").stderr
    assert node.ok("release", "--lease", "waiter")["state"] == "released"
    assert waiter.wait(30) == 75


def test_enter_warns_on_a_terminal(node):
    Rig(node, "A")
    node.ok("acquire", "--time", "3s")
    terminal = Terminal(node, "enter", "--", "cat")
    assert terminal.shows("root-1 ends in") and terminal.shows("has reached its time limit")
    assert terminal.process.poll() is None


def test_bootstrap_warns_once_and_then_ends_a_forgotten_lease(node):
    Rig(node, "A")
    node.ok("acquire", "--time", "4s")
    ours, theirs = pty.openpty()
    tenant = node.tenant(stderr=theirs)
    node.ok("join", "--lease", "root-1", "--pid", tenant.pid)
    wait_until(lambda: not node.ok("bootstrap")["leases"] or time.sleep(0.3), "the lease to end")
    told = os.read(ours, 4096).decode()
    assert told.count("root-1 ends in") == told.count("has reached its time limit") == 1
    assert not is_alive(tenant.pid)


def test_a_forced_release_says_who_and_why(shared_node):
    node = shared_node
    Rig(node, "A")
    lease = node.ok("acquire", **ANN)["container"]
    ours, theirs = pty.openpty()
    os.chown(os.ttyname(theirs), ANN["user"], -1)
    node.ok("release", "--lease", lease, "--reason", "new shell")
    why = "released by root: new shell"
    assert why in os.read(ours, 4096).decode()
    assert why in node.fails("unavailable", "enter", "--", "true", **ANN)["message"]
    last = node.ok("history", "--lease", lease)["events"][-1]
    assert (last["event"], last["reason"], last["detail"]) == ("released", "released", why)
    node.ok("acquire", **BOB)


def test_only_root_extends_a_grace(shared_node):
    node = shared_node
    Rig(node, "A")
    lease = node.ok("acquire", **ANN)["container"]
    assert node.ok("release", "--lease", lease, "--grace", "10m", "--reason", "noon") == {
        "container": lease, "state": "running"}
    assert "noon" in node.fails("refused", "extend", "--by", "1m", **ANN)["message"]
    left = node.ok("extend", "--lease", lease, "--by", "5m")["time_left_s"]
    assert left == pytest.approx(900, abs=30)
    node.ok("release", "--lease", lease, "--grace", "0.01s", "--reason", "now")
    time.sleep(0.05)
    node.ok("acquire", **BOB)
    last = node.ok("history", "--lease", lease)["events"][-1]
    assert (last["reason"], last["detail"]) == ("released", "released by root: now")


def test_run_follows_its_limit_when_that_is_moved(node):
    Rig(node, "A")
    run = Terminal(node, "run", "--lease", "job", "--request", "MCP", "--time", "3s", "--", "cat")
    wait_until(lambda: node.leases().get("job", {}).get("state") == "running")
    node.ok("extend", "--lease", "job", "--by", "1h")
    time.sleep(3.2)
    assert run.process.poll() is None
    node.ok("release", "--lease", "job", "--grace", "1s", "--reason", "sorry")
    assert run.shows("job ends in") and run.shows("was released by root: sorry")
    assert run.process.wait(30) == 128 + 15


def test_run_has_an_exit_code_for_busy_boards_alone(node):
    Rig(node, "A")
    node.ok("acquire")
    statuses = [node.run("run", "--busy-exit-code", 99, "--request", it, "--", "true").returncode
                for it in ("MCP", "MCP=2", "MCP=0")]
    assert statuses == [99, 125, 0]


def test_people_are_told_names_and_nothing_that_is_for_executors(node):
    Rig(node, "A")
    node.config.write_text(node.config.read_text() + "[board.A]\nname = arty1\n")
    said = node.run("acquire", "--ip", "X", "--time", "2h").stdout
    assert "root-1" in said and "arty1 (MCP), X" in said and "fpgalease enter" in said
    assert "FPGALEASE_" not in said
    told = node.run("acquire", "--board", "arty1", "--wait", "0.1s").stderr
    assert "has had arty1" in told and "board arty1 is held" in told


def test_where_without_a_request_starts_no_program_without_a_board(node):
    Rig(node, "A")
    assert "--request" in node.fails("usage", "run", "--where", "id=A", "--", "true")["message"]


def test_status_shows_names_holders_and_time_left_in_80_columns(node):
    Rig(node, "AB")
    node.config.write_text(node.config.read_text() + "[board.A]\nname = arty-by-the-window\n")
    node.ok("acquire", "--board", "A", "--ip", "X", "--user", "a-rather-long-user-name",
            "--time", "90m")
    lines = node.run("status").stdout.splitlines()
    assert max(map(len, lines)) <= 80 and lines[0].endswith("LEFT")
    assert lines[1].startswith("arty-by-the-window") and lines[1].endswith("1h29m")


def test_a_process_that_joins_another_lease_takes_its_open_board_along(node):
    node.configure(FULL)
    seen = script(node, """
call("join", "--lease", call("acquire")["container"], "--pid", str(os.getpid()))
board = opens()
call("release")
call("join", "--lease", call("acquire", "--request", "MCP=0")["container"], "--pid",
     str(os.getpid()))
seen = [call("acquire")["error"]["reason"], call("status")["boards"][0]["state"]]
os.close(board)
print(json.dumps([*seen, call("acquire")["state"]]))
""", node.device("1:7"))
    assert seen == ["no-free-board", "releasing", "running"]


@pytest.mark.parametrize("how", ["time limit", "root"])
def test_a_second_lease_is_no_way_to_keep_a_board(shared_node, how):
    node = shared_node.configure(FULL)
    tenant = node.tenant(**ANN)
    node.ok("acquire", "--lease", "shield", "--request", "MCP=0", **ANN)
    node.ok("acquire", "--lease", "board", "--time", "1h", **ANN)
    for lease in "board", "shield":
        node.ok("join", "--lease", lease, "--pid", tenant.pid, **ANN)
    assert tenant.ask("hold", node.device("1:7")) == "ok"
    if how == "root":
        assert node.ok("release", "--lease", "board")["state"] == "released"
    else:
        node.ok("release", "--lease", "board", "--grace", "0.01s", **ANN)
    node.ok("acquire", "--wait", "30s", **BOB)
    assert tenant.process.wait(10) == -9


def test_no_container_lands_in_somebody_elses_held_lease(shared_node):
    node = shared_node
    Rig(node, "AB")
    node.ok("acquire", "--lease", "job", **ANN)
    node.fails("refused", "pre-start", "--container", "job", "--pid", node.tenant().pid,
               "--request", "MCP")
    node.fails("refused", "acquire", "--lease", "job")


def test_a_lease_depends_on_no_strangers_process(shared_node):
    Rig(shared_node, "A")
    shared_node.fails("refused", "acquire", "--while-pid", shared_node.tenant(**BOB).pid, **ANN)
