"""A fence is in the kernel before the store says so. These faults fall in between."""

import pytest
from faults.injection import Allocations, SystemCalls
from faults.world import World, error_of
from support.paths import VIEW
from support.rig import Rig, Unruly, states


def cut_off_once_fenced(world, mode, prepare):
    """Gives containers whose pre-start was struck at its last writes, after it had fenced them."""
    injector = SystemCalls(mode)
    for _ in range(2):
        container = prepare()
        assert injector.survey(world.node, container.pre_start).returncode == 0
        container.end()
    fenced = 0
    for number in range(injector.counts["pwrite64"], 0, -3):
        container = prepare()
        done = injector.strike(world.node, container.pre_start, ("pwrite64", number))
        if world.opens(container.tenant) == ["A", "B"]:
            return container.end() if fenced else pytest.fail("no fault fell after the fence")
        if done.returncode:
            fenced += 1
            yield container
        container.end()


def fresh(world):
    return world.container("cgroup")


def started_unfenced(world):
    container = world.container("cgroup")
    world.node.ok("pre-start", "--container", container.name, "--request", "MCP=1:X",
                  "--fence", "later")
    return container


@pytest.mark.parametrize("prepare", [fresh, started_unfenced])
def test_post_complete_after_a_kill_closes_the_fence(node, prepare):
    world = World(node).occupied()
    for container in cut_off_once_fenced(world, "kill", lambda: prepare(world)):
        assert container.complete() == "releasing"
        assert world.opens(container.tenant) == []
        node.fails("busy", "pre-start", "--container", "rival", "--request", "MCP=1")


def test_a_start_whose_commit_failed_is_not_restored_later(node):
    world = World(node).occupied()
    for container in cut_off_once_fenced(world, "fail", lambda: fresh(world)):
        node.ok("bootstrap")
        assert world.opens(container.tenant) == [] and states(node)["B"] == "free"


def test_a_fence_that_failed_to_follow_a_new_board_is_tried_again(node):
    injector, failures = SystemCalls("fail"), 0
    plugin = Unruly(node, {"A": 0})
    tenant = node.start("c0", "--board", "A")
    for number in range(1, 9):
        plugin.plug({"A": 0, "B": number})
        done = injector.strike(node, ["bootstrap"], ("write" if VIEW == "v1" else "bpf", number))
        failures += done.returncode != 0 and error_of(done)["code"] == "fence"
        node.ok("pre-start", "--container", "c1", "--board", "B")
        assert not tenant.can_open(node.device(f"120:{number}"))
        node.ok("post-complete", "--container", "c1")
    assert failures


@pytest.mark.parametrize("mode", ["fail", "kill-worker"])
def test_a_health_check_that_could_not_run_blames_no_board(node, mode):
    Rig(node, "A", verbs=["health"])
    assert SystemCalls(mode).strike(node, ["bootstrap"], ("worker:clone", 1)).hit
    assert states(node) == {"A": "free"}


def test_memory_that_runs_out_within_the_store_does_not_keep_the_boards(node):
    """SQLite has one place that allocates. Its last allocations are in the final commit."""
    world, injector = World(node), Allocations()
    arguments = ["pre-start", "--container", "c0", "--request", "MCP=1:X"]
    for _ in range(2):
        assert injector.survey(node, arguments).returncode == 0
        node.ok("post-complete", "--container", "c0")
    place, failures = max(injector.counts, key=injector.counts.get), 0
    for number in range(injector.counts[place] // 2, injector.counts[place], 5):
        if injector.strike(node, arguments, (place, number)).returncode:
            failures += 1
            assert world.check() == {}
        else:
            node.ok("post-complete", "--container", "c0")
    assert failures
