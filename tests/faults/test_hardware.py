"""Boards that come, go and move under their leases, and plugins that fail at the worst moment."""

import pytest
from faults.injection import SystemCalls
from faults.world import LONG, seeded
from support.rig import Rig, Unruly, assert_untouched, minors_open_to, states

MINORS = range(5)


def test_fences_hold_while_boards_are_unplugged_and_renumbered_at_random(node):
    random = seeded("plugs")
    plugin = Unruly(node, {"A": 0, "B": 1, "C": 2, "D": 3})
    holders = {"A": node.start("a", "--board", "A"), None: node.start("none")}
    holders["B"] = node.tenant(node.cgroup("job"))
    node.ok("pre-start", "--container", "b", "--board", "B", "--cgroup", node.cgroup("job"))
    for _ in range(300 if LONG else 25):
        present = random.sample("ABCD", random.randint(0, 4))
        minors = dict(zip(present, random.sample(MINORS, len(present))))
        plugin.plug(minors)
        if random.random() < 0.4:
            node.config.write_text(node.config.read_text() + "; an edit\n")
        free = sorted(set(present) - {"A", "B"})
        if free and random.random() < 0.7:
            passing = node.start("passing", "--request", f"MCP={len(free)}:X")
            assert minors_open_to(node, passing, sorted(minors.values())) == sorted(
                minors[board] for board in free)
            node.ok("post-complete", "--container", "passing")
        else:
            node.ok("bootstrap")
        for board, tenant in holders.items():
            own = [minors[board]] if board in minors else []
            assert minors_open_to(node, tenant, minors.values()) == own, (board, minors)
        boards = node.boards()
        assert (boards["A"]["container"], boards["B"]["container"]) == ("a", "b")


def test_a_board_that_is_released_while_unplugged_serves_again(node):
    plugin = Unruly(node, {"A": 0})
    node.start("c0", "--board", "A", "--ip", "X")
    plugin.plug({})
    node.ok("bootstrap")
    assert node.ok("post-complete", "--container", "c0")["state"] == "released"
    error = node.fails("unavailable", "pre-start", "--container", "c1", "--request", "MCP=1")
    assert "1 of its 1 is missing" in error["message"]
    plugin.set("ip-A", "")
    plugin.plug({"A": 3})
    tenant = node.start("c1", "--request", "MCP=1:X")
    assert tenant.lease["boards"][0]["reprogrammed"] and minors_open_to(node, tenant, [3]) == [3]


@pytest.mark.parametrize("how", ["crash", "hang", "exit"])
@pytest.mark.parametrize("operation", ["discover", "explore", "loaded-B", "health-B"])
def test_a_plugin_that_fails_during_bootstrap_disturbs_no_lease(node, operation, how):
    plugin = Unruly(node, {"A": 0, "B": 1}, "probe_timeout = 2\nprogram_timeout = 2" * (
        how == "hang"))
    tenant = node.start("c0", "--board", "A", "--ip", "X")
    plugin.set(operation, how)
    assert node.run("bootstrap").returncode == (70 if operation == "discover" else 0)
    assert minors_open_to(node, tenant, [0, 1]) == [0]
    assert node.ok("post-complete", "--container", "c0")["state"] == "released"
    plugin.set(operation, "")
    assert states(node) == {"A": "free", "B": "quarantined" if operation == "health-B" else "free"}
    assert minors_open_to(node, node.start("c1", "--board", "A", "--ip", "Y"), [0, 1]) == [0]


def test_a_plugin_that_gives_two_boards_one_number_does_not_open_it_to_the_other(node):
    plugin = Unruly(node, {"A": 0, "B": 1})
    tenants = [node.start("a", "--board", "A"), node.start("b", "--board", "B")]
    plugin.plug({"A": 0, "B": 0})
    node.run("bootstrap")
    assert not minors_open_to(node, tenants[1], [0])
    plugin.plug({"A": 0, "B": 1})
    node.ok("bootstrap")
    assert [minors_open_to(node, tenant, [0, 1]) for tenant in tenants] == [[0], [1]]


def test_a_scrub_that_is_cut_off_may_have_taken_the_image(node):
    rig = Rig(node, "A", keys="assume_unchanged = true", verbs=["scrub"])
    rig.cycle("--board", "A", "--ip", "X", "--user", "one")
    rig.set("hold-scrub")
    call = node.spawn("pre-start", "--container", "c0", "--board", "A", "--user", "two")
    rig.held_tool("A")
    call.kill()
    call.wait()
    rig.clear("hold-scrub")
    assert rig.cycle("--board", "A", "--ip", "X", "--user", "one")["reprogrammed"]
    assert_untouched(node)


@pytest.mark.parametrize("fault", ["unseen", "fail", "crash"])
@pytest.mark.parametrize("next_call, state", [
    (["reacquire", "--container", "c1"], "leased"),
    (["pre-start", "--container", "none"], "leased"),
    (["post-complete", "--container", "c1"], "free"),
], ids=["reacquire", "pre-start", "post-complete"])
def test_a_probe_that_fails_once_costs_no_board(node, fault, next_call, state):
    """Discovery is the only probe that reaches a board while it is held."""
    plugin = Unruly(node, {"A": 0, "B": 1})
    tenant = node.start("c1", "--board", "A", "--ip", "X")
    if fault == "unseen":
        plugin.plug({"B": 1})
        assert node.start("c2", "--request", "MCP=1:Y").lease["boards"][0]["id"] == "B"
        assert states(node)["A"] == "missing"
    else:
        plugin.set("discover", fault)
        node.fails("vendor", "pre-start", "--container", "c2", "--request", "MCP=1:Y")
    assert node.boards()["A"]["container"] == "c1"
    plugin.plug({"A": 0, "B": 1})
    plugin.set("discover", "")

    node.ok(*next_call)
    assert states(node)["A"] == state
    if state == "leased":
        assert minors_open_to(node, tenant, [0, 1]) == [0]
    node.ok("post-complete", "--container", "c2")
    assert minors_open_to(node, node.start("c3", "--board", "B"), [0, 1]) == [1]


def test_the_second_board_is_identified_alone(node):
    first, second = "0000:3b:00.0", "0000:af:00.0"
    node.configure("[type.MCP]\nplugin = sim\nallowed = "
                   f"{first}+{node.device('120:0')}, {second}+{node.device('120:1')}\n")
    node.start("c1", "--board", first)
    lease = node.start("c2", "--request", "MCP=1").lease
    [board], path = lease["boards"], str(node.device("120:1"))
    assert (board["id"], board["devices"]) == (
        second, [{"kind": "c", "major": 120, "minor": 1, "path": path}])
    assert (lease["env"]["FPGALEASE_BOARDS"], lease["env"]["FPGALEASE_DEVICES"]) == (second, path)
    shown = node.boards()[second]
    assert (shown["container"], shown["devices"]) == ("c2", board["devices"])


def test_the_order_of_discovery_does_not_choose_the_board(node):
    plugin = Unruly(node, {"B": 1, "A": 0})
    tenant = node.start("c0", "--board", "120:0", "--ip", "X")
    assert [path.name for path in plugin.dir.glob("ip-*")] == ["ip-A"]
    assert minors_open_to(node, tenant, [0, 1]) == [0]


def test_a_failed_exploration_is_logged_whatever_its_cause(node):
    Unruly(node, {"A": 0})
    node.ok("bootstrap")
    done = SystemCalls("fail").strike(node, ["bootstrap"], ("worker:write", 1))
    assert done.hit and done.returncode == 0 and "finding the boards" in done.stderr
