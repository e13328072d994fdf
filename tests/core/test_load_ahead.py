"""load_ahead: idle boards are scrubbed and loaded in the background, in nobody's way."""

import json
import os
import signal

import pytest

from support.node import wait_until
from support.rig import Rig, is_alive

AHEAD = "load_ahead = true\n"


def background(node):
    """The pids of the node's background processes."""
    found = []
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{pid}/cmdline") as words:
                if f"\0{node.config}\0load-ahead\0" in words.read():
                    found.append(int(pid))
        except OSError:
            pass
    return found


def settle(node):
    wait_until(lambda: not background(node), "loading ahead to end")
    return {name: board["ip"] for name, board in node.boards().items()}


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
