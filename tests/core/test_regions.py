"""Boards that are regions of one card."""

import pytest
from core.test_boards import describe, wait_for
from support.rig import states


@pytest.fixture
def cards(node):
    node.configure("[type.R]\nplugin = sim\nboards = 4\nregions_per_card = 2\n").add_ip("X", "Y")
    node.ok("bootstrap")


def take(node, container, *arguments):
    lease = node.ok("pre-start", "--container", container, *arguments)
    return "".join(board["id"][-1] for board in lease["boards"])


def release(node, *containers):
    for container in containers:
        node.ok("post-complete", "--container", container)


def test_regions_are_leased_programmed_and_fenced_apart(node, cards):
    first, second = (node.start(ip, "--request", f"R=1:{ip}") for ip in "XY")
    boards = list(node.boards().values())
    assert [(it["card"], it["ip"]) for it in boards] == [
        ("R-card0", "X"), ("R-card0", "Y"), ("R-card1", None), ("R-card1", None)]
    paths = [it["devices"][0]["path"] for it in boards]
    assert [first.can_open(path) for path in paths] == [True, False, False, False]
    assert [second.can_open(path) for path in paths] == [False, True, False, False]


def test_cards_in_use_are_filled_unless_that_costs_a_load(node, cards):
    take(node, "old", "--board", "R-0", "--board", "R-2", "--ip", "X")
    release(node, "old")
    take(node, "c0", "--board", "R-3")
    assert take(node, "c1", "--request", "R=1:X") == "2"
    release(node, "c1")
    assert take(node, "c1", "--request", "R=1:Y") == "2"
    release(node, "c1")
    assert take(node, "c1", "--request", "R=1:X") == "0"


def test_whole_card(node, cards):
    take(node, "small", "--board", "R-0")
    for _ in range(2):
        assert take(node, "big", "--request", "R=1:X", "--whole-card") == "23"
    assert [it["ip"] for it in node.boards().values()] == [None, None, "X", "X"]
    node.fails("busy", "pre-start", "--container", "c", "--board", "R-1", "--whole-card")
    release(node, "big")
    take(node, "other", "--board", "R-3")
    node.fails("busy", "pre-start", "--container", "c", "--request", "R=1", "--whole-card")
    release(node, "small", "other")
    assert take(node, "c", "--request", "R=1:X", "--whole-card") == "23"
    release(node, "c")
    assert take(node, "c", "--board", "R-1", "--whole-card") == "10"
    release(node, "c")
    assert take(node, "c", "--request", "R=1", "--where", "id=R-3", "--whole-card") == "23"
    node.fails("unavailable", "pre-start", "--container", "d", "--request", "R=3", "--whole-card")


def test_a_whole_card_counts_against_the_quota(node, cards):
    describe(node, "max_boards_per_user = 1\n")
    assert node.fails("busy", "pre-start", "--container", "c", "--user", "ann", "--request", "R=1",
                      "--whole-card")["reason"] == "quota"


def test_a_waiter_for_a_whole_card_keeps_one_card_from_filling(node, cards):
    take(node, "a", "--board", "R-0")
    take(node, "b", "--board", "R-2")
    waiter = wait_for(node, "big", "--request", "R=1", "--whole-card")
    assert take(node, "c", "--request", "R=1") == "3"
    node.fails("busy", "pre-start", "--container", "d", "--request", "R=1")
    release(node, "a")
    assert waiter.wait(90) == 0
    assert node.leases()["big"]["boards"] == ["R-0", "R-1"]


def test_drain_and_resume_a_card(node, cards):
    assert [it["id"] for it in node.ok("drain", "R-card1")["regions"]] == ["R-2", "R-3"]
    node.ok("drain", "R-0")
    assert list(states(node).values()) == ["drained", "free", "drained", "drained"]
    assert node.run("resume", "R-card1").stdout == "R-2 is free\nR-3 is free\n"
    assert take(node, "c", "--request", "R=1", "--whole-card") == "23"


def test_a_power_cycle_never_disturbs_another_lease(node, cards):
    log = node.dir / "cycles"
    describe(node, "".join(f"[board.R-{n}]\npower_cycle = sh -c 'echo >>{log}'\n" for n in (0, 1)))
    take(node, "a", "--board", "R-0", "--ip", "X")
    take(node, "b", "--board", "R-1", "--ip", "Y")
    done = node.run("reset", "--container", "a")
    assert done.returncode == 0 and "not power-cycled" in done.stderr and not log.exists()
    release(node, "b")
    node.ok("reset", "--container", "a")
    assert log.read_text() == "\n"
    assert [it["ip"] for it in node.boards().values()][:2] == ["X", None]
    release(node, "a")

    take(node, "a", "--board", "R-0", "--ip", "X", "--whole-card")
    node.ok("reset", "--container", "a", "--board", "R-1")
    assert log.read_text() == "\n"
    boards = node.ok("reset", "--container", "a")["boards"]
    assert log.read_text() == "\n\n" and [it["reprogrammed"] for it in boards] == [True, True]
