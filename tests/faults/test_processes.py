"""The node kills or stalls one process of several: a vendor's tool, or half of `run`."""

import os
import signal
from pathlib import Path

import pytest
from support.node import wait_until
from support.processes import is_alive
from support.rig import TOOL, Rig, states


@pytest.mark.parametrize("verb", ["health", "scrub"])
def test_a_tool_that_is_killed_blames_no_board(node, verb):
    rig = Rig(node)
    rig.cycle("--board", "A", "--user", "one")
    rig.set(f"hold-{verb}-A")
    call = node.spawn(*(["bootstrap"] if verb == "health" else
                        ["pre-start", "--container", "c0", "--board", "A"]))
    os.kill(rig.held_tool("A"), signal.SIGKILL)
    assert "killed by signal 9" in call.communicate()[1]
    rig.clear(f"hold-{verb}-A")
    assert states(node)["A"] == "free"
    rig.cycle("--board", "A", "--user", "two")
    assert len(rig.calls("scrub")) == (2 if verb == "scrub" else 1)


@pytest.mark.parametrize("how", ["misspelt", "being-written", "lacks-a-part"])
def test_a_health_tool_that_cannot_start_blames_no_board(node, how):
    rig = Rig(node, verbs=["health"])
    node.ok("bootstrap")
    if how == "misspelt":
        node.config.write_text(node.config.read_text().replace(f"{rig.dir}/tool health", "helth"))
    if how == "lacks-a-part":
        rig.set("tool", "#!/bin/sh\nno-such-part\n")
    with open(rig.dir / ("tool" if how == "being-written" else "other"), "a"):
        assert "checking the health of board A failed" in node.run("bootstrap").stderr
    assert states(node) == {"A": "free", "B": "free"}


def test_boards_whose_scrub_cannot_start_do_not_keep_a_clean_one_from_serving(node):
    rig = Rig(node, "ABC")
    for board in "AB":
        rig.cycle("--board", board, "--ip", "X", "--user", "one")
    rig.set("tool", TOOL.replace("\ncd", "\n[ $1 = scrub ] && exit 127\ncd"))
    request = ["pre-start", "--container", "c0", "--request", "MCP=1:X", "--user", "two"]
    node.run(*request)
    assert node.ok(*request)["boards"][0]["id"] == "C"


def test_a_request_for_one_board_does_not_wait_for_the_scrub_of_another(node):
    rig = Rig(node, keys="scrub = always")
    for board in "AB":
        node.start(board, "--board", board).end()
    node.start("next", "--board", "B")
    assert rig.calls("scrub") == ["B"]


def run_a_service(node):
    """Gives `run` and the pid of its program."""
    parent = node.spawn("run", "--container", "service", "--board", "A", "--",
                        "sh", "-c", "echo $$; exec sleep 600")
    return parent, int(parent.stdout.readline())


def test_a_late_parent_of_run_spares_the_next_run_of_that_name(node):
    Rig(node, "A")
    parent, program = run_a_service(node)
    parent.send_signal(signal.SIGSTOP)
    os.kill(program, signal.SIGKILL)
    wait_until(lambda: not is_alive(program))
    _, successor = run_a_service(node)
    parent.send_signal(signal.SIGCONT)
    assert parent.wait(60) == 128 + signal.SIGKILL
    assert is_alive(successor) and states(node) == {"A": "leased"}


@pytest.mark.parametrize("victim", ["parent", "child"])
def test_killing_half_of_run_ends_its_programming(node, victim):
    rig = Rig(node, "A", verbs=[])
    rig.set("tool", f"#!/bin/sh\nsetsid sleep 600 &\necho $! >{rig.dir}/pid-A\nwait\n")
    parent = node.spawn("run", "--container", "c0", "--board", "A", "--ip", "X", "--", "true")
    tool = rig.held_tool("A")
    child = int(Path(f"/proc/{parent.pid}/task/{parent.pid}/children").read_text())
    os.kill(parent.pid if victim == "parent" else child, signal.SIGKILL)
    wait_until(lambda: not is_alive(tool) and not node.leases(), "the lease to end")
    assert states(node) == {"A": "free"}
