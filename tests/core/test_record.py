"""The record of a job: which build ran on which board, for what, and how it ended."""

import hashlib
import os
import re
import signal

import pytest
from support.machine import reboot
from support.node import TWO_TYPES, wait_until
from support.paths import SOURCE


def digest(content):
    return hashlib.sha256(content).hexdigest()


GEMM = digest(b"GEMM bits")


def events(node, *filters, **options):
    return node.ok("history", *filters, **options)["events"]


def end_of(node, container):
    """The one event of the container that has a reason."""
    [end] = [event for event in events(node, "--container", container) if event["reason"]]
    return end


def run(node, container, *flags, script="true"):
    return node.run("run", "--container", container, *flags, "--", "sh", "-c", script)


@pytest.mark.parametrize("scrub", ["never", "always\nscrub_ip = BLANK"])
def test_history_alone_tells_the_build_the_board_the_commit_and_the_end(node, scrub):
    node.configure(TWO_TYPES + f"scrub = {scrub}\n").add_ip("GEMM", "BLANK")
    for commit, status in ("aaa", 0), ("bbb", 3):
        done = run(node, commit, "--board", "122:0", "--ip", "GEMM", "--tag", f"commit={commit}",
                   "--tag", "ci=", script=f"echo $FPGALEASE_IP_SHA256; exit {status}")
        assert (done.returncode, done.stdout) == (status, GEMM + "\n")
        record = events(node, "--tag", f"commit={commit}")
        assert record == events(node, "--container", commit)
        assert all(event["tags"] == {"commit": commit, "ci": ""} for event in record)
        by_name = {event["event"]: event for event in record}
        assert ("skip" in by_name) == (commit == "bbb" and scrub == "never")
        for name in by_name.keys() & {"skip"} | {"running", "returned", "released"}:
            assert (by_name[name]["ip"], by_name[name]["sha256"]) == ("GEMM", GEMM), name
        assert by_name["returned"]["board"] == "122:0"
        end = end_of(node, commit)
        assert (end["event"], end["reason"], end["exit_status"]) == ("released", "exited", status)
        assert [event for event in record if event["exit_status"] is not None] == [end]


def test_a_lease_that_names_no_ip_records_what_it_found(node):
    node.configure().add_ip("GEMM")
    run(node, "loader", "--board", "120:0", "--ip", "GEMM")
    lease = node.start("c0", "--board", "120:0", "--tag", "a=b=c d").lease
    assert (lease["owner"], lease["tags"]) == ("root", {"a": "b=c d"})
    assert lease["boards"][0]["sha256"] == node.boards()["120:0"]["sha256"] == GEMM
    assert node.boards()["121:1"]["sha256"] is None
    assert node.leases()["c0"]["tags"] == lease["tags"]
    node.ok("post-complete", "--container", "c0")
    end = end_of(node, "c0")
    assert (end["sha256"], end["reason"], end["exit_status"]) == (GEMM, "completed", None)


def test_boards_with_different_images(node):
    node.configure().add_ip("GEMM", "FFT")
    done = run(node, "c0", "--request", "MCP=1:GEMM,DCP=1:FFT", script="echo $FPGALEASE_IP_SHA256")
    assert done.stdout == f"{GEMM},{digest(b'FFT bits')}\n"
    assert {e["ip"]: e["sha256"] for e in events(node) if e["event"] == "returned"} == {
        "GEMM": GEMM, "FFT": digest(b"FFT bits")}
    assert (end_of(node, "c0")["ip"], end_of(node, "c0")["sha256"]) == (None, None)


def test_filters_by_ip_build_and_tags(node):
    node.configure().add_ip("GEMM", "FFT")
    run(node, "old", "--request", "MCP=1:GEMM", "--tag", "commit=1", "--tag", "ci=x")
    run(node, "fft", "--request", "MCP=1:FFT", "--tag", "commit=12", "--tag", "ci=x")
    node.add_ip("GEMM", content=b"a newer build")
    run(node, "new", "--request", "MCP=1:GEMM", "--tag", "xcommit=1")

    def ended(*filters):
        return [event["container"] for event in events(node, *filters) if event["reason"]]

    assert ended("--ip", "GEMM") == ["old", "new"]
    assert ended("--ip", f"GEMM@sha256:{GEMM[:12]}") == ["old"]
    assert ended("--tag", "commit=1") == ["old"]
    assert ended("--tag", "ci=x") == ["old", "fft"]
    assert ended("--tag", "ci=x", "--tag", "commit=12") == ["fft"]
    assert ended("--tag", "ci=x", "--limit", 1) == ["fft"]
    assert ended("--tag", "commit=%") == ended("--limit", 0) == []
    node.fails("usage", "history", "--tag", "commit")
    node.fails("usage", "history", "--ip", "../x")


@pytest.mark.parametrize("tags, said", [
    (["commit"], "has no ="), (["=x"], "no valid key"), (["a b=x"], "no valid key"),
    (["k" * 64 + "=x"], "no valid key"), (["k=" + "v" * 256], "value"), (["k=a\nuser x"], "value"),
    (["k=a\tb=c"], "value"), (["k=\x1b[2J"], "value"), (["k=1", "k=2"], "twice"),
    ([f"k{i}={'v' * 200}" for i in range(6)], "1024 bytes"),
])
def test_bad_tags_are_refused(node, tags, said):
    error = node.configure().fails("usage", "reserve", "--container", "c0", "--request", "MCP=1",
                                   *(f"--tag={tag}" for tag in tags))
    assert said in error["message"] and not node.leases()


def test_later_requests_add_tags_and_a_lost_store_keeps_them(node):
    node.configure().add_ip("GEMM", "FFT")
    node.ok("reserve", "--container", "c0", "--request", "MCP=1:FFT", "--tag", "a=1", "--tag=b=1")
    node.start("c0", "--tag", "c=ü \"'")
    tags = node.ok("load", "--container", "c0", "--ip", "GEMM", "--tag", "b=2")["tags"]
    assert tags == {"a": "1", "b": "2", "c": "ü \"'"}
    too_many = [f"--tag=k{i}={'v' * 250}" for i in range(4)]
    node.fails("usage", "pre-start", "--container", "c0", *too_many)
    for file in node.state.glob("store.db*"):
        file.unlink()
    node.ok("bootstrap")
    assert node.leases()["c0"]["tags"] == tags
    node.ok("post-complete", "--container", "c0")
    assert (end_of(node, "c0")["tags"], end_of(node, "c0")["sha256"]) == (tags, GEMM)


def test_each_way_to_end_has_its_word(node):
    node.configure(TWO_TYPES + "max_lease_time = 1\n").add_ip("GEMM")
    run(node, "exited", "--request", "MCP=1", script="kill -9 $$")
    run(node, "time-limit", "--request", "DCP=1", script="exec sleep 600")
    assert end_of(node, "exited")["exit_status"] == 128 + signal.SIGKILL
    assert end_of(node, "time-limit")["exit_status"] == 128 + signal.SIGTERM
    node.start("abandoned", "--request", "MCP=1").end()
    node.ok("bootstrap")
    node.start("superseded", "--request", "MCP=1")
    node.start("superseded", "--request", "MCP=1", "--attempt", 2)
    node.ok("ip", "prefetch", "GEMM", "--type", "MCP", "--load")
    node.fails("unavailable", "pre-start", "--container", "failed", "--request", "MCP=1:NONE")
    node.start("teardown", "--request", "MCP=1")
    node.fails("busy", "pre-start", "--container", "refused", "--request", "MCP=1")
    waiter = node.spawn("reserve", "--container", "cancelled", "--request", "MCP=1", "--wait", 600)
    wait_until(lambda: node.ok("status")["waiters"])
    waiter.terminate()
    waiter.wait(60)
    assert end_of(node, "superseded")["reason"] == "superseded"
    node.ok("teardown", "--force")
    node.start("completed")
    node.ok("post-complete", "--container", "completed")
    node.ok("acquire", "--lease", "released", "--request", "MCP")
    node.ok("release", "--lease", "released")
    node.start("reboot", "--request", "MCP=1")
    with reboot(node):
        seen = {event["reason"] for event in events(node)} - {None}
        for word in seen - {"superseded", "loaded"}:
            assert end_of(node, word)["reason"] == word
    manual = (SOURCE / "docs/monitoring.md").read_text()
    table = manual.split("| `reason` |")[1].split("\n\n")[0]
    assert seen <= set(re.findall(r"^\| `(\S+)` \|", table, re.M)) and len(seen) == 12


def test_a_lease_that_another_call_finishes_keeps_its_reason(node):
    tenant = node.configure().tenant(node.cgroup("job"))
    node.ok("pre-start", "--container", "c0", "--request", "MCP=1", "--cgroup", node.cgroup("job"))
    assert node.ok("post-complete", "--container", "c0")["state"] == "releasing"
    tenant.end()
    node.ok("bootstrap")
    assert end_of(node, "c0")["reason"] == "completed"


def test_the_exit_status_is_recorded_although_another_call_reclaims_the_lease_first(node):
    node.configure()
    process = node.spawn("run", "--container", "c0", "--request", "MCP=1", "--", "sh", "-c",
                         "kill -STOP $PPID; echo stopped; exit 5")
    assert process.stdout.readline() == "stopped\n"
    wait_until(lambda: not node.ok("bootstrap")["leases"])
    assert end_of(node, "c0")["reason"] == "abandoned"
    os.kill(process.pid, signal.SIGCONT)
    assert process.wait(60) == 5
    assert (end_of(node, "c0")["reason"], end_of(node, "c0")["exit_status"]) == ("exited", 5)
