"""A call is stopped or frozen, and other users' calls go on. One that is held up times out."""

import fcntl
import os
import signal
import subprocess
import time
from contextlib import contextmanager, nullcontext

import pytest
from faults.pausing import Stops, frozen
from faults.scenes import Bootstrap, Complete, Download, Join, Start, Tools
from faults.world import World, seeded
from support.node import wait_until
from support.processes import is_alive, send, state_of
from support.rig import Rig, Unruly, states
from support.users import as_user

IN_A_TRANSACTION = ("pwrite64", 3)


def serve_strangers(world, random):
    """Board A changes hands, among a `status` and a `bootstrap`."""
    def change_hands():
        world.bystander.end()
        world.occupied("--user", random.choice(["one", "two"]))

    calls = [change_hands, lambda: world.node.ok("status"), lambda: world.node.ok("bootstrap")]
    random.shuffle(calls)
    for call in calls:
        call()
    assert world.opens(world.bystander.tenant) == ["A"]


def sweep(scene, random, most, pause):
    node, stops = scene.world.node, Stops()
    stops.rehearse(scene, random)
    steps, hits = stops.sample(random, most), 0
    for step in steps:
        print(step)
        with stops.stopped_at(node, scene.prepare(), step) as call:
            if call.hit:
                with pause(call):
                    serve_strangers(scene.world, random)
        hits += call.hit
        yield call.done
        scene.recover(call.done, random)
        scene.world.serve_next()
    scene.world.check_nothing_is_left()
    assert hits >= len(steps) / 2


@pytest.mark.parametrize("make, variant", [
    (Start, "pid"), (Tools, "cgroup"), (Join, "cgroup"), (Complete, "pid"), (Complete, "cgroup"),
    (Bootstrap, "changed"), (Bootstrap, "lost"), (Download, "http")])
def test_a_stop_at_each_step(node, make, variant, tally):
    for done in sweep(make(node, variant), seeded("stop", make.__name__, variant), 10, nullcontext):
        assert done.returncode == 0, done
        tally["stops"] += 1


@pytest.mark.parametrize("make, variant", [(Start, "pid"), (Bootstrap, "changed")])
def test_a_freeze_at_each_step(node, make, variant, tally):
    def freeze(call):
        return frozen(node, call.command, stopped=True)

    for done in sweep(make(node, variant), seeded("freeze", make.__name__), 3, freeze):
        assert done.returncode == 0 or done.died, done
        tally["freezes"] += 1


@pytest.mark.parametrize("area", ["seals", "work"])
def test_a_lock_that_is_kept_in_the_image_cache_fails_no_fetch(node, area):
    world = World(node, ip_stall_timeout=86400).occupied()
    kept = os.open(node.state / "cache/v1" / area, os.O_RDONLY)
    try:
        fcntl.flock(kept, fcntl.LOCK_EX)
        assert world.container().start().board == "B"
    finally:
        os.close(kept)
    world.check()


def test_a_stopped_call_runs_only_to_the_end_of_its_transaction(node):
    world = World(node).occupied()
    container = world.container()
    with Stops().stopped_at(node, container.pre_start, IN_A_TRANSACTION) as call:
        node.ok("drain", "A")
        wait_until(lambda: state_of(call.command) == "T", "it to stop again")
        assert node.leases().get(container.name, {}).get("state") != "running"
    assert call.done.returncode == 0


def test_a_freeze_is_fatal_only_if_it_lasts_while_another_call_waits(node):
    world = World(node).occupied()
    with Stops().stopped_at(node, world.container().pre_start, IN_A_TRANSACTION) as call:
        with frozen(node, call.command, stopped=True):
            time.sleep(2.5)
            other = node.spawn("drain", "A")
            time.sleep(0.5)
    assert (call.done.returncode, other.wait(60)) == (0, 0)


def test_a_pid_in_another_namespace_is_not_taken_for_one_in_ours(node):
    """There, the pid of the call that has the store's lock is that of a stopped bystander."""
    world = World(node).occupied()
    script = """
        echo $(($1 - 1)) >/proc/sys/kernel/ns_last_pid
        sleep 600 &
        [ $! = $1 ] && kill -STOP $! && shift && timeout -s KILL 1 "$@"
        echo $? $(cut -d ' ' -f 3 /proc/$!/stat)
    """
    with Stops().stopped_at(node, world.container().pre_start, IN_A_TRANSACTION) as call:
        done = subprocess.run(["unshare", "--pid", "--fork", "--mount-proc", "sh", "-c", script,
                               "sh", str(call.command), *node.argv("drain", "A")],
                              capture_output=True, text=True, timeout=60)
    assert done.stdout.split() == ["137", "T"], done


@pytest.fixture(params=["Ctrl-Z", "SIGSTOP", "freezer"])
def pause(request, node):
    """Gives a context manager that pauses a call which has a process group of its own."""
    @contextmanager
    def stopped(call):
        os.killpg(call.pid, signal.SIGTSTP if request.param == "Ctrl-Z" else signal.SIGSTOP)
        wait_until(lambda: state_of(call.pid) == "T", "it to stop")
        yield
        send(call.pid, signal.SIGCONT)

    return (lambda call: frozen(node, call.pid)) if request.param == "freezer" else stopped


def spawn_job(node, *arguments):
    return node.spawn("--json", *arguments, preexec_fn=os.setpgrp)


def test_post_complete_cancels_a_paused_start(node, pause):
    rig = Rig(node, "A")
    rig.set("hold-program")
    call = spawn_job(node, "pre-start", "--container", "c0", "--board", "A", "--ip", "X")
    tool = rig.held_tool("A")
    with pause(call):
        assert node.ok("post-complete", "--container", "c0")["state"] == "released"
        assert not is_alive(tool) and states(node) == {"A": "free"}
        rig.clear("hold-program")
        successor = node.start("c0", "--board", "A", "--ip", "Y")
    assert call.wait(60) != 0
    assert rig.opens(successor) == "A" and node.boards()["A"]["ip"] == "Y"


def test_a_request_gets_the_board_that_a_paused_bootstrap_was_checking(node, pause):
    rig = Rig(node, "A")
    node.ok("bootstrap")
    rig.set("hold-health")
    call = spawn_job(node, "bootstrap")
    rig.held_tool("A")
    with pause(call):
        rig.clear("hold-health")
        tenant = node.start("c0", "--board", "A", "--ip", "X")
    call.wait(60)
    assert rig.opens(tenant) == "A" and states(node) == {"A": "leased"}


def test_a_request_passes_a_bootstrap_that_was_paused_while_it_could_open_boards(node, pause):
    plugin = Unruly(node, {"A": 0})
    node.ok("bootstrap")
    exploring = plugin.dir / "explore"
    os.mkfifo(exploring)
    call = spawn_job(node, "bootstrap")
    with open(exploring, "w") as order, pause(call):
        exploring.unlink()
        order.close()
        node.start("c0", "--board", "A", "--ip", "X")
    call.wait(60)
    assert states(node) == {"A": "leased"}


@pytest.mark.parametrize("asked", [("--board", "120:5"), ("--request", "SIM")])
def test_a_plugin_that_hangs_while_it_may_open_its_boards_holds_up_no_other_type(node, asked):
    plugin = Unruly(node, {"A": 0}, "[type.SIM]\nplugin = sim\nallowed = 120:5")
    node.ok("bootstrap")
    exploring = plugin.dir / "explore"
    os.mkfifo(exploring)
    call = spawn_job(node, "bootstrap")
    with open(exploring, "w"):
        node.start("c0", *asked)
        assert call.poll() is None
        exploring.unlink()
    assert call.wait(60) == 0


@pytest.mark.parametrize("pause", ["Ctrl-Z"], indirect=True)
def test_a_stopped_waiter_without_root_is_passed(shared_node, pause):
    """Its call runs in the helper, which the user's signals do not stop."""
    node = shared_node
    Rig(node, "A")
    node.start("holder", "--board", "A")
    waiters = []
    for user in ("tenant1", "tenant2"):
        waiters.append(node.spawn("reserve", "--container", user, "--board", "A", "--wait", 600,
                                  preexec_fn=os.setpgrp, **as_user(user)))
        wait_until(lambda: len(node.ok("status")["waiters"]) == len(waiters), "the waiter")
    with pause(waiters[0]):
        node.ok("post-complete", "--container", "holder")
        assert waiters[1].wait(30) == 0
    node.ok("post-complete", "--container", "tenant2")
    assert waiters[0].wait(30) == 0
