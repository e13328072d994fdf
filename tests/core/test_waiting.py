"""A waiter acts under today's file, and one that is stopped or large holds up nobody unfairly."""

import json
import signal

import pytest

from support.node import wait_until
from support.rig import Rig, states


def queue(node, container, *arguments):
    tenant = node.tenant()
    waiter = node.spawn("--json", "pre-start", "--container", container, "--pid", tenant.pid,
                        "--wait", 100, *(arguments or ("--request", "MCP=1")))
    wait_until(lambda: container in [it["container"] for it in node.ok("status")["waiters"]],
               f"{container} to queue")
    return waiter


def outcome(process):
    result = json.loads(process.communicate(timeout=60)[0])
    return result["error"]["reason"] if "error" in result else result["boards"][0]["id"]


@pytest.mark.parametrize("delay", ["queue", "load"])
def test_an_old_call_keeps_a_new_guard(node, delay):
    rig = Rig(node, "A")
    login = node.tenant(node.cgroup("logins"))
    if delay == "queue":
        node.start("holder", "--request", "MCP=1")
        old = queue(node, "old")
    else:
        rig.set("hold-program")
        old = node.spawn("--json", "pre-start", "--container", "old", "--request", "MCP=1:X")
        rig.held_tool("A")
    Rig(node, "A", guard=node.cgroup("logins"))
    node.ok("bootstrap")
    if delay == "queue":
        node.ok("post-complete", "--container", "holder")
    else:
        rig.clear("hold-program")
    assert outcome(old) == "A"
    assert rig.opens(login) == ""


@pytest.mark.parametrize("edit, reason", [
    ({"keys": "allow_users = root"}, "policy"),
    ({"keys": "allow_images = Y"}, "policy"),
    ({"enabled": "false"}, "disabled"),
])
def test_the_rules_at_the_grant_decide(node, edit, reason):
    Rig(node, "A")
    node.start("holder", "--request", "MCP=1")
    waiter = queue(node, "waiter", "--request", "MCP=1:X", "--user", "daemon")
    Rig(node, "A", **edit)
    node.ok("post-complete", "--container", "holder")
    assert outcome(waiter) == reason
    assert node.leases() == {}


def test_a_board_that_leaves_the_file_during_its_load_is_not_handed_over(node):
    rig = Rig(node, "AB")
    node.ok("drain", "A")
    rig.set("hold-program-B")
    request = node.spawn("--json", "pre-start", "--container", "c0", "--request", "MCP=1:X")
    rig.held_tool("B")
    node.ok("resume", "A")
    Rig(node, "A")
    rig.clear("hold-program-B")
    assert outcome(request) == "A"


def test_a_stopped_waiter_is_passed(node):
    Rig(node, "A")
    node.start("holder", "--request", "MCP=1")
    first, second = queue(node, "first"), queue(node, "second")
    first.send_signal(signal.SIGSTOP)
    node.ok("post-complete", "--container", "holder")
    assert outcome(second) == "A"
    first.send_signal(signal.SIGCONT)
    node.ok("post-complete", "--container", "second")
    assert outcome(first) == "A"


def test_a_waiter_that_is_scrubbing_a_dead_lease_keeps_its_place(node):
    rig = Rig(node, "A", "scrub = always")
    holder = node.start("holder", "--request", "MCP=1")
    first, second = queue(node, "first"), queue(node, "second")
    rig.set("hold-scrub")
    holder.end()
    rig.held_tool("A")
    node.ok("resume", "A")  # which wakes them both
    with pytest.raises(AssertionError):
        wait_until(lambda: first.poll() is not None, timeout=2.5)
    rig.clear("hold-scrub")
    assert outcome(first) == "A" and second.poll() is None


def test_a_long_queue_is_served_in_order(node):
    Rig(node, "A")
    node.start("c0", "--request", "MCP=1")
    waiters = [queue(node, f"c{number}") for number in range(1, 9)]
    for number, waiter in enumerate(waiters):
        node.ok("post-complete", "--container", f"c{number}")
        assert outcome(waiter) == "A"
    assert list((node.state / "waiters").iterdir()) == []


def test_a_reservation_meets_the_quota_once_it_has_a_user(node):
    Rig(node, "ABC", "max_boards_per_user = 1")
    node.start("c0", "--request", "MCP=1", "--user", "daemon")
    node.ok("reserve", "--container", "c1", "--request", "MCP=1")
    error = node.fails("busy", "pre-start", "--container", "c1", "--user", "daemon")
    assert error["reason"] == "quota"
    assert list(states(node).values()).count("free") == 2


@pytest.mark.parametrize("first, second", [("daemon", "1"), ("1", "daemon")])
def test_a_uid_and_its_name_share_a_quota(node, first, second):
    Rig(node, "ABC", "max_boards_per_user = 1")
    node.start("c0", "--request", "MCP=1", "--user", first)
    error = node.fails("busy", "pre-start", "--container", "c1", "--request", "MCP=1",
                       "--user", second)
    assert error["reason"] == "quota"


def test_a_users_small_requests_queue_behind_its_large_one_and_others_pass(node):
    Rig(node, "ABCD", "max_boards_per_user = 2")
    small = ["--request", "MCP=1", "--user"]
    node.start("c0", *small, "daemon")
    large = queue(node, "large", "--request", "MCP=2", "--user", "daemon")
    error = node.fails("busy", "pre-start", "--container", "c1", *small, "daemon")
    assert error["reason"] == "quota"
    node.start("other", *small, "bin")
    node.ok("post-complete", "--container", "c0")
    assert outcome(large) in "ABCD"
