"""Repeats, reservations, attempts, the three kinds of cgroup, and when a lease is dead."""

from pathlib import Path

import pytest
from support.node import wait_until
from support.paths import TENANT
from support.rig import Rig, assert_untouched, states

ONE = ["--request", "MCP=1:X"]


def pre_start(container, *arguments):
    return ["pre-start", "--container", container, *arguments]


def test_a_repeat_gives_the_same_lease_and_another_request_is_refused(node):
    rig = Rig(node)
    first = node.ok(*pre_start("c0", *ONE, "--user", "a"))
    assert node.ok(*pre_start("c0", "--request", "mcp=1", "--ip", "X", "--user", "a")) == first
    for other in (["--request", "MCP=2:X"], ["--request", "MCP=1:Y"], ["--request", "MCP=1"], [],
                  ["--board", "B", "--ip", "X"], [*ONE, "--user", "b"]):
        assert "another request" in node.fails("refused", *pre_start("c0", *other))["message"]
    assert node.ok("reacquire", "--container", "c0") == first
    assert rig.calls("program") == ["A X"]


@pytest.mark.parametrize("request_", [[], ["--request", "MCP=0"], ["--ip", "X"]])
def test_a_container_that_asks_for_nothing_gets_nothing(node, request_):
    rig = Rig(node)
    tenant = node.start("c0", *request_)
    assert rig.opens(tenant) == "" and rig.calls("program") == []
    assert node.leases()["c0"]["boards"] == []


@pytest.mark.parametrize("code, arguments", [
    ("unavailable", ["--request", "MCP=3"]), ("unavailable", ["--request", "GPU=1"]),
    ("unavailable", ["--request", "MCP=1:NONE"]), ("unavailable", ["--board", "Q"]),
    ("unavailable", ["--request", "MCP=2000000000"]), ("usage", ["--request", "MCP="]),
    ("usage", ["--request", "MCP=-1"]), ("usage", ["--request", "MCP=1:../X"]),
    ("usage", ["--board", "A", "--board", "120:0"]), ("usage", ["--attempt", "x"]),
    ("usage", ["--request", "MCP=1", "--board", "A", "--board", "B"]),
    ("usage", ["--user", "a\x1b[2J"]), ("fence", [*ONE, "--pid", "4000000"]),
    ("fence", [*ONE, "--cgroup", "/tmp"]), ("refused", ["--request", "MCP=1", "--image", TENANT]),
])
def test_a_bad_request_holds_nothing(node, code, arguments):
    rig = Rig(node)
    node.fails(code, *pre_start("c0", *arguments))
    assert_untouched(node)
    assert rig.calls("program") == []


def test_a_process_that_ends_during_programming_fails_the_request(node):
    rig = Rig(node)
    rig.set("hold-program")
    tenant = node.tenant()
    caller = node.spawn(*pre_start("c0", *ONE, "--pid", tenant.pid))
    rig.held_tool("A")
    tenant.end()
    rig.clear("hold-program")
    assert caller.wait(60) == 70
    assert_untouched(node)


def test_the_longest_ids_work(node):
    rig = Rig(node)
    node.add_ip("i" * 251)
    assert rig.opens(node.start("c" * 255, "--request", "MCP=1:" + "i" * 251)) == "A"
    node.ok("post-complete", "--container", "c" * 255)
    assert_untouched(node)


def test_post_complete_of_nothing_succeeds(node):
    Rig(node).cycle(*ONE)
    for container in ("cycle", "never"):
        assert node.ok("post-complete", "--container", container)["state"] == "released"


@pytest.mark.parametrize("reserved, completed", [
    (ONE, []), (ONE, ONE), (ONE, ["--request", "MCP=1"]), (["--request", "MCP=1"], ONE),
    (["--request", "MCP=1"], ["--ip", "X"]),
])
def test_pre_start_completes_a_reservation(node, reserved, completed):
    rig = Rig(node)
    node.ok("reserve", "--container", "first", "--request", "MCP=1")
    reservation = node.ok("reserve", "--container", "c0", *reserved)
    assert (reservation["state"], reservation["cgroup"]) == ("reserved", None)
    assert rig.calls("program") == []
    node.fails("refused", *pre_start("c0", "--request", "MCP=2:X"))
    tenant = node.start("c0", *completed)
    assert rig.opens(tenant) == reservation["boards"][0]["id"] == "B"
    assert rig.calls("program") == ["B X"]


def test_a_reservation_ends_after_start_timeout(node):
    Rig(node, "A", start_timeout=0.3)
    node.ok("reserve", "--container", "c0", *ONE)
    node.ok(*pre_start("c1", *ONE, "--wait", 60))
    assert list(node.leases()) == ["c1"]


def test_a_reserved_lease_outlives_its_first_process(node):
    rig = Rig(node, "A")
    node.ok("reserve", "--container", "c0", *ONE)
    node.start("c0").end()
    node.fails("busy", *pre_start("c1", *ONE))
    assert rig.opens(node.start("c0")) == "A" and len(rig.calls("program")) == 1


def test_a_lease_whose_process_died_is_reclaimed_when_needed(node):
    rig = Rig(node, "A")
    first = node.start("c0", *ONE)
    node.fails("busy", *pre_start("c1", *ONE))
    first.end()
    assert rig.opens(node.start("c1", *ONE)) == "A"
    assert list(node.leases()) == ["c1"] and not Path(first.lease["cgroup"]).exists()


def test_a_dead_leases_id_can_ask_for_something_else(node):
    Rig(node)
    node.start("c0", *ONE).end()
    assert len(node.start("c0", "--request", "MCP=2:Y").lease["boards"]) == 2


def test_a_lease_lives_while_any_of_its_cgroups_does(node):
    rig = Rig(node, "A")
    first, second = node.start("c0", *ONE), node.tenant(node.cgroup("elsewhere"))
    latest = node.ok(*pre_start("c0", *ONE, "--pid", second.pid))["cgroup"]
    assert Path(latest).parent.name == "elsewhere" and node.leases()["c0"]["cgroup"] == latest
    first.end()
    node.ok("bootstrap")
    assert rig.opens(second) == "A"
    second.end()
    node.ok("bootstrap")
    assert_untouched(node)


def test_an_executors_cgroup_keeps_the_board_releasing_until_it_is_empty(node):
    rig = Rig(node, "A")
    job = node.cgroup("job")
    node.ok(*pre_start("c0", *ONE, "--cgroup", job))
    tenant = node.tenant(node.cgroup("job/step"))
    assert rig.opens(tenant) == "A"
    assert node.ok("post-complete", "--container", "c0")["state"] == "releasing"
    assert rig.opens(tenant) == "" and states(node) == {"A": "releasing"}
    node.fails("busy", *pre_start("c1", *ONE))
    tenant.end()
    assert states(node) == {"A": "free"} and job.exists()


def test_an_executor_can_use_its_cgroup_and_id_again(node):
    rig = Rig(node)
    job = node.cgroup("job")
    node.ok(*pre_start("c0", "--board", "A", "--cgroup", job))
    node.fails("refused", *pre_start("c1", "--board", "B", "--cgroup", job))
    tenant = node.tenant(job)
    node.ok("post-complete", "--container", "c0")
    node.ok(*pre_start("c0", "--board", "B", "--cgroup", job))
    node.ok("bootstrap")
    assert rig.opens(tenant) == "B" and states(node) == {"A": "releasing", "B": "leased"}


@pytest.mark.parametrize("given", ["--cgroup", "neither"])
def test_an_empty_cgroup_has_start_timeout_and_one_that_is_gone_has_not(node, given):
    def lease(container):
        own = ["--cgroup", node.cgroup(container)] if given == "--cgroup" else []
        return Path(node.ok(*pre_start(container, *ONE, *own))["cgroup"])

    Rig(node, "A")
    cgroup = lease("c0")
    node.fails("busy", *pre_start("c1", *ONE))
    cgroup.rmdir()
    Rig(node, "A", start_timeout=0.2)
    lease("c1")
    wait_until(lambda: node.ok("bootstrap")["leases"] == [])


def test_a_cgroup_made_for_the_executor_is_emptied_at_release(node):
    rig = Rig(node)
    cgroup = Path(node.ok(*pre_start("c0", *ONE))["cgroup"])
    assert cgroup.parent == node.cgroups / "leases"
    tenant = node.tenant(cgroup)
    assert rig.opens(tenant) == "A"
    node.ok("post-complete", "--container", "c0")
    assert tenant.process.wait(10) == -9
    assert_untouched(node)


def test_enter_runs_a_command_under_the_lease(node):
    Rig(node)
    enter = ["enter", "--container", "c0", "--", TENANT,
             f"read {node.device('120:0')}", f"read {node.device('120:1')}"]
    assert node.run(*enter).returncode == 69
    node.ok(*pre_start("c0", *ONE))
    for _ in range(2):
        assert node.run(*enter).stdout.split() == ["ENXIO", "EPERM"]


def test_a_lower_attempt_is_stale_even_late_and_a_higher_one_supersedes(node):
    rig = Rig(node, "A")
    old = node.start("c0", *ONE, "--attempt", 2)
    node.fails("stale", *pre_start("c0", *ONE, "--attempt", 1))
    node.fails("stale", "post-complete", "--container", "c0", "--attempt", 1)
    assert rig.opens(old) == "A"
    new = node.start("c0", "--request", "MCP=1:Y", "--attempt", 3)
    assert old.process.wait(10) == -9 and rig.opens(new) == "A"
    node.fails("stale", "post-complete", "--container", "c0", "--attempt", 2)
    assert node.leases()["c0"]["attempt"] == 3
    node.ok("post-complete", "--container", "c0", "--attempt", 3)
    node.fails("stale", *pre_start("c0", *ONE, "--attempt", 2))
    node.ok("post-complete", "--container", "overtaken", "--attempt", 5)
    node.fails("stale", *pre_start("overtaken", *ONE, "--attempt", 4))
    assert_untouched(node)


def test_a_higher_attempt_cancels_one_that_is_programming(node):
    rig = Rig(node, "A")
    rig.set("hold-program")
    old = node.spawn(*pre_start("c0", *ONE, "--attempt", 2))
    rig.held_tool("A")
    node.fails("stale", "post-complete", "--container", "c0", "--attempt", 1)
    assert old.poll() is None
    assert node.ok(*pre_start("c0", "--request", "MCP=1", "--attempt", 3))["attempt"] == 3
    assert old.wait(60) == 75


def test_a_drained_board_finishes_its_lease_and_is_then_left_alone(node):
    rig = Rig(node)
    tenant = node.start("c0", "--board", "A")
    assert node.ok("drain", "120:0", "--reason", "new fan")["state"] == "leased"
    assert rig.opens(tenant) == "A"
    node.ok("post-complete", "--container", "c0")
    assert (states(node)["A"], node.boards()["A"]["reason"]) == ("drained", "new fan")
    node.fails("busy", *pre_start("c1", "--request", "MCP=2"))
    node.ok("resume", "A")
    node.ok(*pre_start("c1", "--request", "MCP=2"))
    node.fails("unavailable", "drain", "Q")


def test_teardown_needs_force_while_containers_run(node):
    Rig(node)
    tenant = node.start("c0", *ONE)
    node.ok("reserve", "--container", "c1", *ONE)
    assert "c0" in node.fails("busy", "teardown")["message"] and len(node.leases()) == 2
    assert node.ok("teardown", "--force") == {"released": 2}
    assert tenant.process.wait(10) == -9 and not (node.cgroups / "leases").exists()
    assert_untouched(node)


def test_a_disabled_node_refuses_boards_and_leaves_others_untouched(node):
    rig = Rig(node, enabled="false")
    assert "enabled = true" in node.fails("unavailable", *pre_start("c0", *ONE))["message"]
    tenant = node.start("c1")
    assert tenant.lease["cgroup"] is None and rig.opens(tenant) == "AB"
    assert node.run("run", "--", "true").returncode == 0
    node.ok("post-complete", "--container", "c1")
    assert node.ok("bootstrap")["boards"] == [] and not node.state.exists()


def test_history_has_every_transition_and_vendor_call(node):
    rig = Rig(node, history_size=30)
    rig.cycle(*ONE, "--user", "a")
    events = node.ok("history", "--container", "cycle")["events"]
    assert [event["event"] for event in events] == [
        "fetch", "reserved", "leased", "fetching", "programming", "read-back", "program",
        "read-back", "running", "releasing", "returned", "released",
    ]
    assert all(event["duration_ms"] > 0 for event in events if event["event"] == "program")
    assert {e["board"] for e in node.ok("history", "--board", "A")["events"]} == {"A"}
    assert node.ok("history", "--user", "b")["events"] == []
    for _ in range(3):
        rig.cycle(*ONE)
    assert len(node.ok("history")["events"]) == 30
