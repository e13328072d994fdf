"""Reports say what is so and touch no board, and a lease that is over can no longer be used."""

import json
import os
import signal
import stat
import subprocess
import time
from contextlib import suppress

import pytest

from support.node import wait_until
from support.processes import is_alive
from support.rig import Rig, states

ONE = ("--request", "MCP=1")


@pytest.mark.parametrize("report", ["status", "history", "metrics"])
@pytest.mark.parametrize("how", ["dies before an edit", "leaves a releasing lease"])
def test_a_report_scrubs_no_board(node, report, how):
    keys = "scrub = always\nscrub_ip = Z"
    rig = Rig(node, "A", keys)
    holder = node.tenant(node.cgroup("job"))
    if how == "dies before an edit":
        node.ok("pre-start", "--container", "c0", "--pid", holder.pid, *ONE)
        Rig(node, "A", keys, history_size=500)
    else:
        node.ok("pre-start", "--container", "c0", "--cgroup", node.cgroup("job"), *ONE)
        assert node.ok("post-complete", "--container", "c0")["state"] == "releasing"
    holder.end()
    node.ok(report)
    assert rig.calls("scrub") == rig.calls("program") == []
    node.start("next", *ONE)
    assert (rig.calls("scrub"), rig.calls("program")) == (["A"], ["A Z"])


def test_a_report_ends_no_overdue_job(node):
    Rig(node, "A", "max_lease_time = 0.01")
    holder = node.start("c0", *ONE)
    time.sleep(0.05)  # a fast machine would get to the report before the limit
    Rig(node, "A", "max_lease_time = 0.01", history_size=500)
    assert node.leases()["c0"]["overdue"] and is_alive(holder.pid)


@pytest.mark.parametrize("edit, after", [("; a comment", "missing"), ("scrub = always", "missing"),
                                         ("count = 1", None)])
def test_a_board_stays_missing_while_the_file_would_offer_it(node, edit, after):
    for minor in range(2):
        os.mknod(node.dir / f"fpga{minor}", stat.S_IFCHR | 0o666, os.makedev(120, minor))
    section = f"[type.MCP]\nplugin = command\nallowed = {node.dir}/fpga*\nprogram = true\n"
    lost = node.configure(section).ok("bootstrap")["boards"][1]["id"]
    (node.dir / "fpga1").unlink()
    node.ok("bootstrap")
    assert states(node.configure(f"{section}{edit}\n")).get(lost) == after


def test_doctor_does_not_call_a_leased_board_missing_that_has_left_the_file(node):
    node.configure("[type.MCP]\nplugin = sim\nallowed = 120:0, 120:1\n")
    node.start("c0", "--board", "120:1")
    node.configure("[type.MCP]\nplugin = sim\nallowed = 120:0\n").ok("bootstrap")
    findings = json.loads(node.run("--json", "doctor").stdout)["findings"]
    assert [it for it in findings if "120:1" in it["message"] and it["level"] == "error"] == []
    assert states(node)["120:1"] == "leased"


@pytest.mark.parametrize("command", [["enter", "--", "true"], ["load", "--ip", "X"]])
@pytest.mark.parametrize("why", ["dead", "overdue"])
def test_a_lease_that_is_over_can_be_neither_entered_nor_loaded(node, why, command):
    rig = Rig(node, "A", "max_lease_time = 0.01" if why == "overdue" else "")
    if why == "dead":
        node.ok("pre-start", "--container", "c0", "--start-timeout", 0.01, *ONE)
    else:
        node.start("c0", *ONE)
    time.sleep(0.05)
    node.fails("unavailable", command[0], "--container", "c0", *command[1:])
    assert rig.calls("program") == []


def run_with_daemon(node):
    """Its program ends at the end of its input. Returns it and the daemon's pid."""
    run = node.spawn("run", *ONE, "--", "sh", "-c",
                     "setsid sleep 999 >/dev/null 2>&1 </dev/null & echo $!; cat",
                     stdin=subprocess.PIPE)
    return run, int(run.stdout.readline())


def test_the_lease_of_a_killed_run_lasts_as_long_as_its_program(node):
    Rig(node, "A")
    run, daemon = run_with_daemon(node)
    run.send_signal(signal.SIGKILL)
    run.wait()
    assert node.ok("bootstrap")["boards"][0]["state"] == "leased"
    run.stdin.close()
    run.stdout.read()
    wait_until(lambda: node.ok("bootstrap")["boards"][0]["state"] == "free")
    assert not is_alive(daemon)


def remount(disk, how):
    subprocess.run(["mount", "-o", f"remount,{how}", disk], check=True)


def test_a_run_that_cannot_record_its_end_strands_no_board(node, disk):
    Rig(node, "A", state_dir=disk / "state")
    run, daemon = run_with_daemon(node)
    remount(disk, "ro")
    run.stdin.close()
    assert run.wait(60) == 125
    remount(disk, "rw")
    assert node.ok("bootstrap")["boards"][0]["state"] == "free"
    assert not is_alive(daemon)


def test_a_read_only_disk_leaves_no_login_unguarded(node, disk):
    rig = Rig(node, "AB", state_dir=disk / "state", guard=node.cgroups / "logins")
    node.ok("bootstrap")
    remount(disk, "ro")
    login = node.tenant(node.cgroup("logins"))
    node.fails("io", "bootstrap")
    assert rig.opens(login) == ""
    remount(disk, "rw")


@pytest.mark.parametrize("user", ["root", "nobody"])
def test_the_check_fails_while_the_disk_is_full(node, disk, user):
    Rig(node, "A", state_dir=disk / "state").cycle(*ONE)
    with open(disk / "filler", "wb", buffering=0) as filler, suppress(OSError):
        while filler.write(bytes(4096)):
            pass
    assert node.run("run", *ONE, "--", "true").returncode == 125
    assert node.run("status", "--check", user=user).returncode in (69, 74)
    (disk / "filler").unlink()
    node.ok("status", "--check", user=user)
