"""`acquire --detach`: a request that goes on without its caller."""

import glob
import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from support.node import cgroup_of, wait_until
from support.paths import FPGALEASE, VIEW
from support.processes import proc_text
from support.rig import Rig, assert_untouched
from support.users import HELPER, as_user

ACQUIRE = ("acquire", "--detach", "--lease", "claim", "--ip", "X")


def cgroups(node, pattern):
    """Unlike Path.glob(), this passes over a cgroup that is removed while it looks."""
    return glob.glob(f"leases/{pattern}", root_dir=node.cgroups)


def detached(node):
    """The pids of the node's detached processes."""
    pids = [int(it.rpartition("worker-")[2]) for it in cgroups(node, "*/worker-*")]
    return [pid for pid in pids if "--detached" in proc_text(pid, "cmdline")]


def await_nothing_left(node):
    wait_until(lambda: not cgroups(node, "*/"), "the cgroups to go")


@pytest.fixture
def rig(node):
    return Rig(node, "A")


def start_loading(rig, **options):
    rig.set("hold-program")
    command = rig.node.spawn("--json", *ACQUIRE, **options)
    rig.held_tool("A")
    return command


def test_its_result_and_its_errors_are_those_of_a_plain_acquire(node, rig):
    lease = node.ok(*ACQUIRE)
    assert lease["boards"][0]["ip"] == "X" and not cgroups(node, "*/")
    plain = node.ok("acquire", "--lease", "claim", "--ip", "X")
    assert (plain["env"], plain.keys()) == (lease["env"], lease.keys())
    assert node.fails("busy", "acquire", "--detach") == node.fails("busy", "acquire")
    node.ok("release")
    bad = ("acquire", "--time", "3")
    assert node.fails("usage", *bad, "--detach") == node.fails("usage", *bad)
    assert_untouched(node)


def test_paths_are_relative_to_the_callers_directory(node):
    Rig(node, "A", "user_images = true")
    assert node.ok("acquire", "--detach", "--image", "X.bin", cwd=node.repository)["held"]
    node.ok("release")
    subprocess.run([FPGALEASE, "--config", node.config.name, *ACQUIRE], cwd=node.dir, check=True)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_the_load_outlives_the_command_and_a_repeat_gets_the_lease(node, rig, number):
    command = start_loading(rig, start_new_session=True)
    os.killpg(command.pid, number)
    # This returns only if nothing else has the command's pipes open.
    out, _ = command.communicate(timeout=60)
    assert number == signal.SIGKILL or json.loads(out)["error"]["code"] == "cancelled"
    assert node.ok("bootstrap")["leases"][0]["state"] == "programming"
    repeat = node.spawn("--json", *ACQUIRE)
    wait_until(lambda: len(detached(node)) == 2, "the repeat to start")
    rig.clear("hold-program")
    assert json.loads(repeat.communicate(timeout=60)[0])["boards"][0]["ip"] == "X"
    assert rig.calls("program") == ["A X"]
    await_nothing_left(node)


def test_it_shares_no_cgroup_with_its_caller_in_any_hierarchy(node, rig):
    names = ("devices", "freezer", "pids", "systemd", "unified") if VIEW == "v1" else ("",)
    tops = [top for name in names if (top := Path("/sys/fs/cgroup", name)).is_dir()]
    services = [top / f"{node.dir.name}-service" for top in tops]

    def enter():
        for service in services:
            (service / "cgroup.procs").write_text("0")

    for service in services:
        service.mkdir()
    command = start_loading(rig, preexec_fn=enter)
    try:
        for service in services:
            assert (service / "cgroup.procs").read_text().split() == [str(command.pid)]
        (pid,) = detached(node)
        assert cgroup_of(pid).is_relative_to(node.cgroups / "leases") and os.getsid(pid) == pid
    finally:
        rig.clear("hold-program")
        command.wait()
        for service in services:
            service.rmdir()


@pytest.mark.parametrize("how", ["release", "post-complete", "SIGTERM"])
def test_it_can_be_cancelled_and_no_killed_repeat_brings_it_back(node, rig, how):
    first = start_loading(rig)
    (pid,) = detached(node)
    repeat = node.spawn(*ACQUIRE)
    wait_until(lambda: len(detached(node)) == 2, "the repeat to start")
    for command in (first, repeat):
        command.kill()
        command.wait()
    if how == "SIGTERM":
        os.kill(pid, signal.SIGTERM)
    else:
        assert node.ok(how, "--lease", "claim")["state"] == "released"
    await_nothing_left(node)
    assert_untouched(node)
    assert rig.calls("program") == ["A X"]
    assert node.ok("history")["events"][-1]["reason"] == "cancelled"


def test_a_failure_that_nobody_waits_for_is_in_the_history(node, rig):
    start_loading(rig).kill()
    rig.set("fail-program")
    rig.clear("hold-program")
    await_nothing_left(node)
    assert_untouched(node)
    (end,) = [it for it in node.ok("history", "--lease", "claim")["events"] if it["reason"]]
    assert end["reason"] == "failed" and "programming board A failed" in end["detail"]


def test_a_detached_waiter_gets_the_board_when_it_is_free(node, rig):
    node.ok("acquire", "--lease", "earlier")
    command = node.spawn(*ACQUIRE, "--wait", "10m")
    wait_until(lambda: node.ok("status")["waiters"], "it to queue")
    command.kill()
    node.ok("release", "--lease", "earlier")
    wait_until(lambda: node.leases().get("claim", {}).get("state") == "running", "its lease")


def test_a_killed_detached_process_is_reported_and_cleaned_up_after(node, rig):
    command = start_loading(rig)
    os.kill(detached(node)[0], signal.SIGKILL)
    assert "without an answer" in json.loads(command.communicate(timeout=60)[0])["error"]["message"]
    rig.clear("hold-program")
    wait_until(lambda: not detached(node), "it to die")
    node.ok("bootstrap")
    assert_untouched(node)


def test_it_needs_root(shared_node):
    Rig(shared_node, "A")
    assert "needs root" in shared_node.fails("refused", *ACQUIRE, **as_user("tenant1"))["message"]
    assert_untouched(shared_node)


def test_an_engine_in_the_background_is_out_of_its_starters_cgroup_at_once(node, rig):
    rig.set("hold-program")
    starter = node.cgroup("starter")
    subprocess.run([HELPER.with_name("fpgalease-engine"), "--background", node.config,
                    "ip prefetch", "ip=X", "load=true"], check=True, timeout=60,
                   preexec_fn=lambda: (starter / "cgroup.procs").write_text("0"))
    starter.rmdir()
    rig.held_tool("A")
    rig.clear("hold-program")
    await_nothing_left(node)
    assert node.boards()["A"]["ip"] == "X"
