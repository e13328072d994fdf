"""A request fetches its image before it takes a board, and while it waits for one."""

import json
import os
import signal
import time

import pytest
from supply.images import bits
from supply.web import answer, serve
from support.node import wait_until
from support.rig import background, settle


@pytest.fixture
def node(node, web):
    """One board. The IP LOCAL is in a directory, and GEMM on the server."""
    node.configure("[type.MCP]\nplugin = sim\nallowed = 120:0\n", ip_stall_timeout=600,
                   ip_repository=f"{node.repository}, {web.url}").add_ip("LOCAL")
    return node


def request(node, name, ip, *arguments):
    return node.spawn("--json", "acquire", "--lease", name, "--request", f"MCP:{ip}", *arguments)


def result(process):
    return json.loads(process.communicate(timeout=60)[0])


def waiters(node):
    return [waiter["container"] for waiter in node.ok("status")["waiters"]]


def downloads(web):
    return sum(not it.headers["If-None-Match"] for it in web.requests("GEMM.bin"))


def has_fetched(node):
    return any(event["event"] == "fetch" for event in node.ok("history")["events"]
               if event["ip"] == "GEMM")


@pytest.mark.parametrize("wait", [(), ("--wait", "100")])
def test_a_download_holds_no_board(node, web, hold, wait):
    web.scripts["GEMM.bin"] = [serve(cut=50_000, hold=hold)]
    slow = request(node, "slow", "GEMM", *wait)
    lease = wait_until(lambda: (it := node.leases().get("slow")) and it["progress"] and it)
    assert (lease["state"], lease["boards"], waiters(node)) == ("fetching", [], [])
    node.ok("acquire", "--lease", "quick", "--request", "MCP:LOCAL")
    node.ok("release", "--lease", "quick")
    hold.set()
    assert result(slow)["boards"][0]["ip"] == "GEMM"
    assert not [it for it in node.ok("history")["events"] if it["event"] == "waited"]


def test_a_busy_node_refuses_before_any_download(node, web):
    node.ok("acquire", "--lease", "holder")
    node.fails("busy", "acquire", "--request", "MCP:GEMM")
    assert web.requests("GEMM.bin") == []


def test_a_waiter_downloads_once_and_before_the_release(node, web):
    node.ok("acquire", "--lease", "holder")
    waiter = request(node, "waiter", "GEMM", "--wait", "100")
    wait_until(lambda: has_fetched(node), "the download")
    assert waiters(node) == ["waiter"]
    node.ok("release", "--lease", "holder")
    assert result(waiter)["boards"][0]["ip"] == "GEMM"
    assert downloads(web) == 1


def test_a_waiter_learns_of_a_missing_image_at_once(node):
    node.ok("acquire", "--lease", "holder")
    node.fails("unavailable", "acquire", "--request", "MCP:ABSENT", "--wait", "100")
    assert (waiters(node), list(node.leases())) == ([], ["holder"])


def test_a_waiter_keeps_its_place_through_a_download(node, web, hold):
    web.scripts["GEMM.bin"] = [serve(cut=50_000, hold=hold)]
    node.ok("acquire", "--lease", "holder")
    first = request(node, "first", "GEMM", "--wait", "100")
    wait_until(lambda: waiters(node) == ["first"])
    request(node, "second", "LOCAL", "--wait", "100")
    wait_until(lambda: waiters(node) == ["first", "second"])
    hold.set()
    wait_until(lambda: list(node.leases()) == ["holder"], "both to have fetched")
    node.ok("release", "--lease", "holder")
    assert result(first)["state"] == "running"
    assert waiters(node) == ["second"]


def test_an_image_that_changes_during_the_wait_is_fetched_without_the_board(node, web, hold):
    node.ok("acquire", "--lease", "holder")
    first = request(node, "first", "GEMM", "--wait", "100")
    wait_until(lambda: has_fetched(node), "the download")
    old = node.ok("ip", "prefetch", "GEMM")["images"][0]["sha256"]
    web.files["GEMM.bin"] = bits(2)
    web.scripts["GEMM.bin"] = [serve(cut=50_000, hold=hold)]
    node.ok("release", "--lease", "holder")
    node.ok("acquire", "--lease", "second", "--request", "MCP:LOCAL", "--wait", "100")
    node.ok("release", "--lease", "second")
    hold.set()
    assert result(first)["boards"][0]["sha256"] not in (old, None)


def test_a_release_cancels_the_download(node, web, hold):
    web.scripts["GEMM.bin"] = [serve(cut=50_000, hold=hold)]
    slow = request(node, "slow", "GEMM")
    wait_until(lambda: "slow" in node.leases())
    node.ok("release", "--lease", "slow")
    assert result(slow)["error"]["code"] == "cancelled"
    assert node.leases() == {}


def test_a_download_does_not_lengthen_the_wait_for_a_busy_node(node, web, hold):
    web.scripts["GEMM.bin"] = [serve(cut=50_000, hold=hold)]
    node.ok("acquire", "--lease", "holder")
    error = node.fails("busy", "acquire", "--request", "MCP:GEMM", "--wait", "1", timeout=30)
    assert "gave up after 1 s" in error["message"]


def test_a_download_may_outlast_the_wait_once_a_board_is_free(node, web, hold):
    web.scripts["GEMM.bin"] = [serve(cut=50_000, hold=hold)]
    node.ok("acquire", "--lease", "holder")
    waiter = request(node, "waiter", "GEMM", "--wait", "3")
    wait_until(lambda: web.requests("GEMM.bin"))
    node.ok("release", "--lease", "holder")
    time.sleep(3.5)
    hold.set()
    assert result(waiter)["boards"][0]["ip"] == "GEMM"


def test_a_waiter_whose_server_is_slow_is_not_passed_for_ever(node, web):
    def slowly(handler):
        time.sleep(1.5 * (handler.name == "GEMM.bin"))
        serve()(handler)

    web.default = slowly
    node.ok("acquire", "--lease", "local0")
    request(node, "first", "GEMM", "--wait", "100")
    wait_until(lambda: has_fetched(node), "the download")
    for turn in range(3):
        request(node, f"local{turn + 1}", "LOCAL", "--wait", "100")
        wait_until(lambda: len(waiters(node)) == 2 and len(node.leases()) == 1)
        node.ok("release", "--lease", f"local{turn}")
        if wait_until(lambda: node.boards()["120:0"]["container"]) == "first":
            return
    pytest.fail("it was passed three times")


def test_a_failed_download_counts_as_a_failed_request(node, web):
    web.default = answer(403)
    assert node.run("acquire", "--request", "MCP:GEMM").returncode
    assert 'fpgalease_leases_total{result="failed"} 1' in node.run("metrics").stdout
    assert [it["event"] for it in node.ok("history")["events"]].count("failed") == 1


def test_a_dead_lease_is_ended_however_long_the_download_takes(node, web, hold):
    web.scripts["GEMM.bin"] = [serve(cut=50_000, hold=hold)]
    node.start("dead", "--request", "MCP=1").end()
    waiter = request(node, "waiter", "GEMM", "--wait", "1")
    wait_until(lambda: web.requests("GEMM.bin"))
    time.sleep(1.5)
    hold.set()
    assert result(waiter)["boards"][0]["ip"] == "GEMM"


@pytest.mark.parametrize("number", [None, signal.SIGSTOP, signal.SIGKILL])
def test_a_download_for_load_ahead_that_hangs_holds_up_no_request(node, web, hold, number):
    node.config.write_text(node.config.read_text() + "load_ahead = true\n")
    node.ok("acquire", "--lease", "first", "--request", "MCP:GEMM")
    settle(node)
    node.ok("load", "--lease", "first", "--ip", "LOCAL")
    web.files["GEMM.bin"] = bits(2)
    web.scripts["GEMM.bin"] = [serve(cut=50_000, hold=hold)]
    node.ok("release", "--lease", "first")
    wait_until(lambda: not web.scripts["GEMM.bin"], "the download")
    if number:
        os.kill(background(node)[0], number)
    node.ok("acquire", "--lease", "second", "--request", "MCP:LOCAL", timeout=30)
    node.ok("release", "--lease", "second", timeout=30)
    hold.set()
    assert node.ok("acquire", "--request", "MCP:GEMM", timeout=60)["boards"][0]["ip"] == "GEMM"
