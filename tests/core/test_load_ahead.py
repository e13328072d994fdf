"""load_ahead: idle boards are scrubbed and loaded in the background, in nobody's way."""

import json
import os
import signal
import stat
import subprocess

import pytest

from support.machine import reboot
from support.node import wait_until
from support.paths import FPGALEASE, SANITIZED
from support.processes import is_alive
from support.rig import Rig, background, settle, states
from support.users import as_user

AHEAD = "load_ahead = true\n"


def use(rig, images, user="daemon"):
    for image in images:
        board = rig.cycle("--request", f"MCP:{image}", "--user", user)
        settle(rig.node)
    return board


def add(node, ip, content):
    (node.dir / "build.bin").write_text(content)
    node.ok("ip", "add", node.dir / "build.bin", "--ip", ip, "--force")


def stall_a_load(rig, ip="NEW", board="A"):
    """Gives the pids of the background process and of its tool."""
    rig.set(f"hold-program-{board}")
    add(rig.node, ip, "new bits")
    tool = rig.held_tool(board)
    shown = rig.node.boards()[board]
    assert (shown["state"], shown["load_ahead"]["ip"]) == ("free", ip)
    return shown["load_ahead"]["pid"], tool


def acquire(node, *arguments):
    return node.spawn("--json", "acquire", "--lease", "job", *arguments)


def board_of(request):
    return json.loads(request.communicate(timeout=60)[0])["boards"][0]


def test_nothing_is_loaded_ahead_by_default(node):
    rig = Rig(node, "AB")
    use(rig, "X")
    add(node, "NEW", "new bits")
    assert settle(node) == {"A": "X", "B": None}


def test_the_popular_image_comes_back_after_a_rare_one(node):
    rig = Rig(node, "A", AHEAD)
    use(rig, "XXXXXXYXXXXXXXXZ")
    assert settle(node) == {"A": "X"}
    assert not use(rig, "X")["reprogrammed"]


def test_a_grant_has_another_board_loaded(node):
    Rig(node, "AB", AHEAD)
    node.ok("acquire", "--request", "MCP:X")
    assert settle(node) == {"A": "X", "B": "X"}


def test_it_settles(node):
    rig = Rig(node, "ABC", AHEAD)
    use(rig, "XYZXYX")
    loads, scrubs = rig.calls("program"), rig.calls("scrub")
    for _ in range(3):
        node.ok("bootstrap")
        assert sorted(settle(node).values()) == ["X", "Y", "Z"]
    assert (rig.calls("program"), rig.calls("scrub")) == (loads, scrubs)


@pytest.mark.parametrize("scrub_unloads", [False, True])
def test_the_next_user_waits_for_no_scrub(node, scrub_unloads):
    rig = Rig(node, "A", AHEAD)
    if scrub_unloads:
        rig.set("unload-A")
    use(rig, "X")
    rig.set("hold-scrub")
    assert rig.calls("scrub") == ["A"]
    lease = node.ok("acquire", "--request", "MCP:X", "--user", "nobody")
    assert not lease["boards"][0]["reprogrammed"]


def test_a_board_is_not_scrubbed_for_a_user_who_keeps_coming_back(node):
    rig = Rig(node, "A", AHEAD)
    use(rig, "XXXXXX")
    assert rig.calls("scrub") == ["A", "A"]
    node.ok("acquire", "--request", "MCP:X", "--user", "nobody")
    assert rig.calls("scrub") == ["A", "A", "A"]


def test_a_new_build_replaces_the_old_one(node):
    rig = Rig(node, "A", AHEAD)
    use(rig, "X")
    add(node, "X", "second build")
    settle(node)
    assert (rig.dir / "image-A").read_text() == "second build"
    assert not use(rig, "X")["reprogrammed"]


def test_a_users_own_image_is_never_loaded_ahead(node):
    rig = Rig(node, "AB", AHEAD + "user_images = true")
    (node.dir / "own.bin").write_text("secret")
    for _ in range(3):
        rig.cycle("--request", "MCP", "--image", node.dir / "own.bin", "--board", "A")
        assert settle(node)["B"] is None
    assert not (rig.dir / "image-B").exists()


def test_an_image_that_the_file_forbids_is_not_loaded(node):
    Rig(node, "A", AHEAD + "allow_images = X")
    add(node, "NEW", "new bits")
    assert settle(node) == {"A": None}


def test_status_shows_it(node):
    pid, _ = stall_a_load(Rig(node, "A", AHEAD))
    assert background(node)[0] == pid
    assert f"process {pid} is loading NEW ahead" in " ".join(node.run("status").stdout.split())


def test_a_request_takes_over_a_load_of_its_image(node):
    rig = Rig(node, "AB", AHEAD)
    stall_a_load(rig)
    request = acquire(node, "--request", "MCP:NEW")
    wait_until(lambda: node.boards()["A"]["container"] == "job")
    rig.clear("hold-program-A")
    assert (board_of(request)["ip"], rig.calls("program").count("A NEW")) == ("NEW", 1)


def test_a_request_for_another_image_gets_another_board(node):
    rig = Rig(node, "AB", AHEAD)
    _, tool = stall_a_load(rig)
    assert board_of(acquire(node, "--request", "MCP:X"))["id"] == "B"
    assert is_alive(tool)


@pytest.mark.parametrize("number", [None, signal.SIGSTOP, signal.SIGKILL])
@pytest.mark.parametrize("ip", [":X", ""])
def test_a_request_for_the_only_board_cuts_the_load_short(node, number, ip):
    rig = Rig(node, "A", AHEAD)
    pid, tool = stall_a_load(rig)
    if number:
        os.kill(pid, number)
    request = acquire(node, "--request", f"MCP{ip}")
    wait_until(lambda: not is_alive(tool), "the load to be cut short")
    rig.clear("hold-program-A")
    board = board_of(request)
    assert (board["ip"] or "", board["reason"]) == (ip[1:], None)
    assert rig.calls("program") == ["A NEW", "A X"][:1 + bool(ip)]


@pytest.mark.parametrize("number", [signal.SIGSTOP, signal.SIGKILL])
def test_a_load_that_is_taken_over_ends_well_whatever_became_of_its_process(node, number):
    rig = Rig(node, "A", AHEAD)
    pid, _ = stall_a_load(rig)
    os.kill(pid, number)
    request = acquire(node, "--request", "MCP:NEW")
    wait_until(lambda: node.boards()["A"]["container"] == "job")
    rig.clear("hold-program-A")
    assert board_of(request)["ip"] == "NEW"
    assert (rig.dir / "image-A").read_text() == "new bits"


def test_a_killed_process_is_not_shown_and_its_work_is_taken_up_again(node):
    rig = Rig(node, "A", AHEAD)
    pid, tool = stall_a_load(rig)
    os.kill(pid, signal.SIGKILL)
    assert settle(node) == {"A": None}
    assert node.boards()["A"]["load_ahead"] is None
    node.ok("bootstrap")
    wait_until(lambda: not is_alive(tool), "the old tool to be ended")
    rig.clear("hold-program-A")
    assert settle(node) == {"A": "NEW"}


@pytest.mark.parametrize("command", [("drain", "A"), ("teardown",)])
def test_a_drain_and_a_teardown_end_it(node, command):
    pid, tool = stall_a_load(Rig(node, "A", AHEAD))
    node.ok(*command)
    assert not is_alive(tool)
    wait_until(lambda: not is_alive(pid))


def test_a_broken_image_is_tried_once_and_costs_no_board(node):
    rig = Rig(node, "ABC", AHEAD)
    add(node, "BAD", "broken")
    settle(node)
    node.ok("bootstrap")
    settle(node)
    assert rig.calls("program") == ["A BAD"]
    assert [board["state"] for board in node.boards().values()] == ["free"] * 3
    assert "load-ahead-failed" in [event["event"] for event in node.ok("history")["events"]]


def test_min_reprogram_interval_holds_and_leaves_a_board_for_any_image(node):
    rig = Rig(node, "AB", AHEAD + "min_reprogram_interval = 1h")
    for ip in ("P", "Q", "R"):
        add(node, ip, ip)
        settle(node)
    assert rig.calls("program") == ["A P"]
    assert node.ok("acquire", "--request", "MCP:X")["boards"][0]["id"] == "B"


def test_a_board_that_a_stranger_has_open_is_left_alone(node):
    node.configure(f"[type.SIM]\nplugin = sim\nboards = 1\n{AHEAD}")
    path = node.ok("bootstrap")["boards"][0]["devices"][0]["path"]
    with open(path) as board:
        node.tenant(user="nobody", pass_fds=[board.fileno()])
    add(node, "NEW", "new bits")
    assert settle(node) == {"SIM-0": None}


def edit(node, old, new):
    node.config.write_text(node.config.read_text().replace(old, new))


def counted(node, name):
    return {it["label"]: it["value"] for it in node.ok("metrics")["counters"] if it["name"] == name}


def test_a_load_that_is_cut_short_does_not_count_as_failed(node):
    rig = Rig(node, "A", AHEAD)
    stall_a_load(rig)
    node.ok("drain", "A")
    assert "failed" not in counted(node, "programmings")


def test_a_board_that_leaves_the_file_during_a_load_is_not_leased(node):
    rig = Rig(node, "AB", AHEAD)
    stall_a_load(rig)
    edit(node, "A+120:0, ", "")
    assert list(node.boards()) == ["B"]
    node.fails("unavailable", "acquire", "--request", "MCP=2")


@pytest.mark.parametrize("old, new", [("A+", "C+"), (AHEAD, "")], ids=["renamed", "key off"])
def test_an_edit_of_the_file_ends_the_load(node, old, new):
    _, tool = stall_a_load(Rig(node, "A", AHEAD))
    edit(node, old, new)
    node.ok("bootstrap")
    assert not is_alive(tool)


@pytest.mark.parametrize("command", [("drain", "A"), ("teardown",)])
def test_what_a_killed_process_left_running_is_ended_with_it(node, command):
    rig = Rig(node, "A", AHEAD)
    tool = rig.dir / "tool"
    tool.write_text(tool.read_text().replace("while [", "(while [").replace("done\n", "done)\n")
                    .replace("echo $$", "sh -c 'echo $PPID'"))
    pid, child = stall_a_load(rig)
    os.kill(pid, signal.SIGKILL)
    settle(node)
    assert is_alive(child)
    node.ok(*command)
    assert not is_alive(child)


def test_a_drain_of_its_board_leaves_the_others_to_be_loaded(node):
    stall_a_load(Rig(node, "AB", AHEAD))
    node.ok("drain", "A")
    assert settle(node) == {"A": None, "B": "NEW"}


@pytest.mark.parametrize("ending", ["taken over", "cut short", "finished"])
def test_a_node_that_comes_back_under_a_new_number_is_waited_for_and_fenced(node, ending):
    path, tool, hold = node.dir / "fpga0", node.dir / "tool", node.dir / "hold"
    os.mknod(path, stat.S_IFCHR | 0o666, os.makedev(120, 0))
    tool.write_text(f'#!/bin/sh\n[ "$1" = NEW ] || exit 0\nrm {path}\n'
                    f"while [ -e {hold} ]; do echo $$ >{hold}.pid; sleep 0.01; done\n")
    tool.chmod(0o755)
    hold.touch()
    node.configure(f"[type.MCP]\nplugin = command\nallowed = {path}\nprogram = {tool} {{ip}}\n"
                   f"assume_unchanged = true\n{AHEAD}").add_ip("X")
    bystander = node.start("bystander")
    add(node, "NEW", "new bits")
    pid = int(wait_until(lambda: (it := node.dir / "hold.pid").exists() and it.read_text()))
    if ending != "finished":
        request = acquire(node, "--request", "MCP:NEW" if ending == "taken over" else "MCP:X")
        wait_until(lambda: "job" in node.leases() or request.poll() is not None)
    if ending != "cut short":
        hold.unlink()
    wait_until(lambda: not is_alive(pid))
    node.ok("status")
    os.mknod(path, stat.S_IFCHR | 0o666, os.makedev(120, 7))
    assert ending == "finished" or board_of(request)["ip"]
    settle(node)
    assert not bystander.can_open(path)


def test_a_scrub_ahead_never_takes_an_image_that_could_not_be_loaded_again(node):
    rig = Rig(node, "A", AHEAD + "min_reprogram_interval = 1h")
    rig.set("unload-A")
    use(rig, "X")
    assert not use(rig, "X")["reprogrammed"]


def test_min_reprogram_interval_lets_a_named_board_be_taken_over(node):
    rig = Rig(node, "AB", AHEAD + "min_reprogram_interval = 1h")
    stall_a_load(rig)
    request = acquire(node, "--board", "A", "--ip", "NEW")
    wait_until(lambda: "job" in node.leases() or request.poll() is not None)
    rig.clear("hold-program-A")
    assert board_of(request)["ip"] == "NEW"


@pytest.mark.parametrize("trouble", ["killed", "broken"])
def test_a_board_that_only_a_load_scrubs_still_serves_a_request_for_no_image(node, trouble):
    rig = Rig(node, "A", AHEAD, verbs=["loaded"])
    use(rig, "XXXX")
    if trouble == "killed":
        rig.set("hold-program-A")
        add(node, "X", "second build")
        rig.held_tool("A")
        os.kill(node.boards()["A"]["load_ahead"]["pid"], signal.SIGKILL)
        rig.clear("hold-program-A")
    else:
        for _ in range(8):
            add(node, "BAD", "broken")
    assert settle(node) == {"A": None}
    assert node.ok("acquire", "--request", "MCP", "--user", "nobody")["boards"][0]["ip"] == "X"


@pytest.mark.parametrize("keys", ["scrub_ip = Z", "scrub = always", "scrub = never",
                                  "tenant_programs = true", "max_boards_per_user = 1"])
@pytest.mark.parametrize("verbs", [["loaded", "scrub"], ["loaded"], ["scrub"]], ids="+".join)
def test_it_settles_under_other_keys_with_the_image_ready(node, keys, verbs):
    rig = Rig(node, "A", AHEAD + keys, verbs)
    use(rig, "X")
    done = rig.calls("program"), rig.calls("scrub")
    node.ok("bootstrap")
    settle(node)
    assert (rig.calls("program"), rig.calls("scrub")) == done
    assert use(rig, "X", "nobody")["reprogrammed"] == ("loaded" not in verbs)


@pytest.mark.parametrize("ip", ["NEW", "X"])
def test_a_reservation_meets_it_when_it_starts(node, ip):
    rig = Rig(node, "A", AHEAD)
    _, tool = stall_a_load(rig)
    node.ok("reserve", "--container", "job", "--request", "MCP=1")
    request = node.spawn("--json", "pre-start", "--container", "job", "--ip", ip)
    wait_until(lambda: ip == "NEW" or not is_alive(tool), "the load to be cut short")
    rig.clear("hold-program-A")
    assert board_of(request)["ip"] == ip
    assert rig.calls("program") == list(dict.fromkeys(["A NEW", f"A {ip}"]))


def test_a_request_for_a_whole_card_cuts_a_regions_load_short(node):
    node.configure(f"[type.R]\nplugin = sim\nboards = 2\nregions_per_card = 2\n{AHEAD}"
                   "program_ms = 60000\n")
    add(node, "NEW", "new bits")
    wait_until(lambda: node.boards()["R-0"]["load_ahead"])
    assert len(node.ok("acquire", "--request", "R", "--whole-card", timeout=30)["boards"]) == 2


def test_a_power_cycle_of_the_card_cuts_the_load_of_another_region_short(node):
    cycled = node.dir / "cycled"
    node.configure(f"[type.R]\nplugin = sim\nboards = 2\nregions_per_card = 2\n{AHEAD}"
                   f"program_ms = 600000\n[board.R-0]\npower_cycle = touch {cycled}\n")
    node.ok("acquire", "--board", "R-0")
    add(node, "NEW", "new bits")
    cut_short = wait_until(lambda: node.boards()["R-1"]["load_ahead"])
    node.ok("reset")
    assert cycled.exists()
    wait_until(lambda: node.boards()["R-1"]["load_ahead"] not in (None, cut_short), "another load")
    assert node.boards()["R-1"]["ip"] is None


@pytest.mark.skipif(SANITIZED, reason="a sanitizer's runtime must not run setuid")
@pytest.mark.parametrize("inside", [False, True], ids=["from a login", "from inside a lease"])
def test_a_user_without_root_sets_it_off(shared_node, inside):
    node = shared_node
    guard = node.cgroup("logins")
    node.configure(f"[type.SIM]\nplugin = sim\nboards = 3\n{AHEAD}", guard=guard).add_ip("X", "Y")
    node.ok("bootstrap")
    program = [FPGALEASE, "acquire", "--request", "SIM:Y"] if inside else ["true"]
    uid, options = as_user("tenant1")["user"], as_user("tenant1")
    login = ["sh", "-c", f'echo $$ >{guard}/cgroup.procs && exec "$@"', "-", "setpriv",
             f"--reuid={uid}", f"--regid={uid}", f"--groups={options['extra_groups'][0]}"]
    subprocess.run([*login, *node.argv("run", "--request", "SIM:X", "--", *program)], cwd="/",
                   check=True, timeout=60)
    settle(node)
    events = node.ok("history")["events"]
    assert "program" in [it["event"] for it in events if it["container"] == "(load-ahead)"]
    assert not [it for it in events if "failed" in it["event"]]
    assert set(states(node).values()) <= {"free", "leased"}


def test_a_load_that_a_reboot_cut_off_is_made_again(node):
    rig = Rig(node, "A", AHEAD)
    stall_a_load(rig)
    with reboot(node):
        rig.clear("hold-program-A")
        assert settle(node) == {"A": None}
        node.ok("bootstrap")
        assert settle(node) == {"A": "NEW"}
