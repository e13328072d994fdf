"""Admission rules and the queue, through the command."""

import signal

import pytest
from support.node import wait_until
from support.rig import Rig, assert_untouched

ONE = ["--request", "MCP=1:X"]


def waiters(node):
    return [waiter["container"] for waiter in node.ok("status")["waiters"]]


def queue(node, container, *arguments):
    caller = node.spawn("pre-start", "--container", container, "--wait", 600, *arguments)
    wait_until(lambda: container in waiters(node), f"{container} to queue")
    return caller


@pytest.mark.parametrize("rule, value, allowed", [
    ("allow_users", "daemon", ["--user", "daemon", *ONE]),
    ("allow_groups", "daemon", ["--user", "daemon", *ONE]),
    ("allow_images", "X", ONE),
])
def test_a_refusal_names_its_rule_and_holds_nothing(node, rule, value, allowed):
    rig = Rig(node, keys=f"{rule} = {value}")
    error = node.fails("refused", "pre-start", "--container", "c0", "--request", "MCP=1:Y",
                       "--user", "nobody")
    assert rule in error["message"] and rig.calls("program") == []
    assert_untouched(node)
    assert rule in node.ok("history")["events"][-1]["detail"]
    node.ok("pre-start", "--container", "c0", *allowed)


def test_a_reservation_and_load_do_not_get_round_allow_images(node):
    Rig(node, keys="allow_images = X")
    node.ok("reserve", "--container", "c0", "--request", "MCP=1")
    node.fails("refused", "pre-start", "--container", "c0", "--ip", "Y")
    assert_untouched(node)
    node.start("c1", *ONE)
    node.fails("refused", "load", "--container", "c1", "--ip", "Y")


def test_the_quota_counts_a_users_live_leases(node):
    Rig(node, "ABC", "max_boards_per_user = 1")
    first = node.start("c0", *ONE, "--user", "a")
    error = node.fails("busy", "pre-start", "--container", "c1", *ONE, "--user", "a")
    assert "max_boards_per_user" in error["message"]
    node.start("c2", *ONE, "--user", "b")
    first.end()
    node.start("c1", *ONE, "--user", "a")


def test_a_board_is_spared_for_min_reprogram_interval(node):
    rig = Rig(node, keys="min_reprogram_interval = 1000")
    assert [rig.cycle("--request", f"MCP=1:{ip}")["id"] for ip in "XYX"] == ["A", "B", "A"]
    for request in (["--request", "MCP=1:Z"], ["--board", "A", "--ip", "Z"], [*ONE, "--reprogram"]):
        error = node.fails("busy", "pre-start", "--container", "c0", *request)
        assert "min_reprogram_interval" in error["message"] and 0 < error["retry_after_s"] <= 1000
    assert len(rig.calls("program")) == 2
    assert_untouched(node)


def test_a_waiter_gets_a_spared_board_once_it_has_rested(node):
    rig = Rig(node, "A", "min_reprogram_interval = 0.5")
    rig.cycle(*ONE)
    assert rig.cycle("--request", "MCP=1:Y", "--wait", 60)["ip"] == "Y"


def test_max_lease_time_ends_our_cgroups_and_flags_the_executors(node):
    Rig(node, keys="max_lease_time = 0.2")
    ours, theirs = node.start("ours", *ONE), node.tenant(node.cgroup("job"))
    node.ok("pre-start", "--container", "theirs", *ONE, "--cgroup", node.cgroup("job"))
    wait_until(lambda: node.leases()["theirs"]["overdue"])
    assert [lease["container"] for lease in node.ok("bootstrap")["leases"]] == ["theirs"]
    assert ours.process.wait(10) == -9 and theirs.process.poll() is None


def test_waiters_are_served_in_order(node):
    Rig(node, "A")
    node.start("c0", *ONE)
    callers = {container: queue(node, container, *ONE) for container in ("c1", "c2", "c3")}
    assert waiters(node) == list(callers)
    for holder, successor in zip(("c0", "c1", "c2"), callers):
        node.ok("post-complete", "--container", holder)
        assert callers[successor].wait(60) == 0 and list(node.leases()) == [successor]


def test_a_large_request_is_not_starved(node):
    Rig(node)
    node.start("c0", *ONE)
    large = queue(node, "large", "--request", "MCP=2:X")
    assert "waiting" in node.fails("busy", "pre-start", "--container", "c1", *ONE)["message"]
    small = queue(node, "small", *ONE)
    node.ok("post-complete", "--container", "c0")
    assert large.wait(60) == 0 and small.poll() is None


def test_a_waiter_holds_up_only_what_it_waits_for(node):
    Rig(node, "ABC", "max_boards_per_user = 1")
    node.start("c0", "--board", "A", "--user", "a")
    queue(node, "for-a", "--board", "A", "--user", "b")
    queue(node, "over-quota", *ONE, "--user", "a")
    node.start("c1", *ONE, "--user", "c")
    node.start("c2", *ONE, "--user", "d")


def test_the_queue_is_per_type(node):
    node.configure().start("c0", "--request", "MCP=2")
    queue(node, "c1", "--request", "MCP=1")
    node.start("c2", "--request", "DCP=2")


def test_a_dead_waiter_blocks_nobody(node):
    Rig(node)
    node.start("c0", *ONE)
    dead = queue(node, "dead", "--request", "MCP=2")
    behind = queue(node, "behind", *ONE)
    dead.kill()
    assert behind.wait(60) == 0 and waiters(node) == []


def test_a_waiter_notices_a_holder_that_died(node):
    Rig(node, "A")
    holder = node.start("c0", *ONE)
    caller = queue(node, "c1", *ONE)
    holder.end()
    assert caller.wait(60) == 0


@pytest.mark.parametrize("how", ["interrupt", "post-complete", "time"])
def test_a_waiter_that_gives_up_leaves_nothing(node, how):
    Rig(node, "A")
    node.start("c0", *ONE)
    if how == "time":
        error = node.fails("busy", "pre-start", "--container", "c1", *ONE, "--wait", 0.2)
        assert "gave up after 0.2 s" in error["message"]
    else:
        caller = queue(node, "c1", *ONE)
        if how == "interrupt":
            caller.send_signal(signal.SIGINT)
        else:
            node.ok("post-complete", "--container", "c1")
        assert caller.wait(60) != 0
    assert waiters(node) == []
    node.ok("post-complete", "--container", "c0")
    assert_untouched(node)


def test_of_32_at_once_on_a_cold_store_exactly_two_get_a_board(node):
    Rig(node)
    callers = [node.spawn("pre-start", "--container", f"c{n}", *ONE) for n in range(32)]
    answers = [(caller.wait(120), caller.stderr.read()) for caller in callers]
    assert sorted(status for status, _ in answers) == [0] * 2 + [75] * 30, answers
    assert all("no free board" in said for status, said in answers if status)
    assert sorted(lease["boards"] for lease in node.leases().values()) == [["A"], ["B"]]
