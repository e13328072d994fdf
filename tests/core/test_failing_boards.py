"""Boards that fail or hang are left out, shown, and taken back when they have recovered."""

import json
import os
import stat
import time

import pytest

from support.machine import unanswered_mount
from support.node import wait_until
from support.rig import Rig, Unruly, minors_open_to, states


def load(node, ip):
    node.add_ip(ip)
    return node.run("run", "--request", f"MCP=1:{ip}", "--", "true").returncode


def assert_shown_as_broken(node, board):
    assert board in node.fails("unavailable", "status", "--check")["message"]
    findings = json.loads(node.run("--json", "doctor").stdout)["findings"]
    assert [it for it in findings if it["level"] == "error" and f"board {board}" in it["message"]]


def test_dead_boards_end_in_quarantine_and_fail_no_job(node):
    rig = Rig(node, "ABC")
    rig.cycle("--board", "C", "--ip", "X")
    rig.set("fail-program-A")
    rig.set("fail-program-B")
    assert [load(node, f"NEW{number}") for number in range(16)] == [0] * 16
    assert states(node) == {"A": "quarantined", "B": "quarantined", "C": "free"}


def test_a_failure_counts_when_the_image_loads_elsewhere_later(node):
    rig = Rig(node, "AB")
    rig.set("fail-program-A")
    for ip in "XYZ":
        assert states(node)["A"] == "free"
        node.fails("vendor", "pre-start", "--container", "c0", "--board", "A", "--ip", ip)
        rig.cycle("--board", "B", "--ip", ip)
    assert states(node)["A"] == "quarantined"


def test_a_board_on_which_nothing_loads_is_shown_but_stays_in_service(node):
    rig = Rig(node, "A")
    rig.set("fail-program-A")
    assert [load(node, "X") for _ in range(4)] == [125] * 4
    node.ok("status", "--check")  # one image may simply be bad
    assert (load(node, "Y"), load(node, "Z")) == (125, 125)
    assert states(node) == {"A": "free"}
    assert_shown_as_broken(node, "A")
    assert 'fpgalease_board_failing{board="A",type="MCP"} 1' in node.run("metrics").stdout
    rig.clear("fail-program-A")
    assert load(node, "X") == 0
    node.ok("status", "--check")


def fail_health_and_recover(rig):
    rig.set("fail-health-A")
    rig.node.ok("bootstrap")
    rig.clear("fail-health-A")
    return [rig.node.ok("bootstrap")["boards"][0]["state"] for _ in range(3)]


def test_a_quarantine_for_health_ends_by_itself_unless_the_board_keeps_flapping(node):
    rig = Rig(node, "A")
    for _ in range(3):
        assert fail_health_and_recover(rig) == ["quarantined", "quarantined", "free"]
        assert list((node.state / "out-of-service").iterdir()) == []
    assert fail_health_and_recover(rig) == ["quarantined"] * 3
    node.ok("resume", "A")
    assert fail_health_and_recover(rig)[-1] == "free"


def test_the_passes_must_come_in_a_row(node):
    rig = Rig(node, "A")
    for _ in range(3):
        rig.set("fail-health-A")
        node.ok("bootstrap")
        rig.clear("fail-health-A")
        assert [node.ok("bootstrap")["boards"][0]["state"] for _ in "12"] == ["quarantined"] * 2


def test_health_ends_neither_a_drain_nor_a_quarantine_for_a_failed_scrub(node):
    rig = Rig(node, "AB", "scrub = always")
    node.ok("drain", "A")
    rig.set("fail-scrub")
    rig.cycle("--board", "B")
    for _ in range(4):
        node.ok("bootstrap")
    assert states(node) == {"A": "drained", "B": "quarantined"}


def test_a_request_does_not_wait_for_another_boards_health_check(node):
    rig = Rig(node, "AB")
    rig.cycle("--board", "A", "--ip", "X")
    rig.set("hold-health-A")
    checks = len(rig.calls("health"))
    bootstrap = node.spawn("bootstrap")
    wait_until(lambda: len(rig.calls("health")) == checks + 2)
    time.sleep(0.5)  # for B's to end
    assert rig.cycle("--request", "MCP=1:X")["id"] == "B"
    assert bootstrap.poll() is None


def test_after_an_edit_a_request_checks_only_the_board_that_it_gets(node):
    rig = Rig(node, "ABC")
    node.ok("bootstrap")
    before = len(rig.calls("health"))
    rig.set("hold-health-A")
    rig.set("fail-health-C")
    Rig(node, "ABC", history_size=500)
    rig.cycle("--board", "B")
    rig.cycle("--board", "B")
    node.fails("vendor", "pre-start", "--container", "c0", "--board", "C")
    assert rig.calls("health")[before:] == ["B", "C"]
    assert states(node) == {"A": "free", "B": "free", "C": "quarantined"}


def test_a_report_does_not_wait_for_a_health_check_that_hangs(node):
    rig = Rig(node, "AB", "probe_timeout = 600")
    rig.set("hold-health-A")
    assert states(node) == {"A": "free", "B": "free"}


def test_a_tool_that_cannot_be_killed_is_shown_until_it_has_gone(node):
    tool = node.dir / "tool"
    tool.write_text(f"#!/bin/sh\ncat {node.dir}/dead/file\nexit 0\n")
    tool.chmod(0o755)
    node.configure("[type.MCP]\nplugin = command\nallowed = A+120:0\nprogram_timeout = 1\n"
                   f"program = {tool}\n").add_ip("X")
    with unanswered_mount(node.dir / "dead"):
        assert load(node, "X") == 125
        assert states(node) == {"A": "quarantined"}
        assert_shown_as_broken(node, "A")
    wait_until(lambda: load(node, "X") == 0, "the board to serve again")
    node.ok("status", "--check")


class MixedChips:
    """The image X fits only board C."""

    def __init__(self, node):
        self.boards = Unruly(node, {"A": 0, "B": 1, "C": 2})
        self.boards.set("program-A", "unfit")
        self.boards.set("program-B", "unfit")
        self.request = ["pre-start", "--container", "c0", "--request", "MCP=1:X"]


def test_an_image_is_bad_only_if_no_board_of_the_type_takes_it(node):
    chips = MixedChips(node)
    node.start("holder", "--board", "C")
    assert "board that is busy" in node.fails("busy", *chips.request)["message"]
    node.ok("post-complete", "--container", "holder")
    assert node.ok(*chips.request)["boards"][0]["id"] == "C"
    node.ok("post-complete", "--container", "c0")
    chips.boards.set("program-C", "unfit")
    node.fails("bad-image", *chips.request, "--reprogram")
    assert set(states(node).values()) == {"free"}


def test_a_waiter_for_the_one_board_that_fits_leaves_the_others_to_later_requests(node):
    chips = MixedChips(node)
    node.start("holder", "--board", "C")
    tenant = node.tenant()
    waiter = node.spawn(*chips.request, "--pid", tenant.pid, "--wait", 100)
    wait_until(lambda: node.ok("status")["waiters"], "the request to queue")
    assert len(node.start("other", "--request", "MCP=2").lease["boards"]) == 2
    node.ok("post-complete", "--container", "holder")
    assert waiter.wait(60) == 0
    assert minors_open_to(node, tenant, [0, 1, 2]) == [2]


@pytest.mark.parametrize("number", [0, 7], ids=["same number", "new number"])
def test_a_node_that_vanishes_during_a_load_is_waited_for_and_stays_fenced(node, number):
    path, tool = node.dir / "fpga0", node.dir / "tool"
    os.mknod(path, stat.S_IFCHR | 0o666, os.makedev(120, 0))
    tool.write_text(f"#!/bin/sh\nrm {path}\n")
    tool.chmod(0o755)
    node.configure(f"[type.MCP]\nplugin = command\nallowed = {path}\nprogram = {tool}\n")
    node.add_ip("X")
    bystander, holder = node.start("bystander"), node.tenant()
    request = node.spawn("pre-start", "--container", "c0", "--request", "MCP=1:X",
                         "--pid", holder.pid)
    wait_until(lambda: not path.exists(), "the load")
    latecomer = node.start("latecomer")
    assert minors_open_to(node, bystander, [0]) == minors_open_to(node, latecomer, [0]) == []
    os.mknod(path, stat.S_IFCHR | 0o666, os.makedev(120, number))
    assert request.wait(60) == 0
    assert [it.can_open(path) for it in (holder, bystander, latecomer)] == [True, False, False]
