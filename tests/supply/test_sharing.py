"""Requests that want images at the same time."""

import json
import os
import pty
import select
import signal

import pytest
from supply.images import bits
from supply.web import serve
from support.node import wait_until

GEMM = bits(1)


def fetching(site):
    return [lease for lease in site.node.leases().values() if lease["state"] == "fetching"]


def finish(site, process):
    output, errors = process.communicate(timeout=120)
    assert process.returncode == 0, output + errors
    return site.on_board(json.loads(output))


def test_simultaneous_requests_cause_one_download(site, web, hold):
    web.scripts["GEMM.bin"] = [serve(cut=50_000, hold=hold)]
    site.configure(web.url, boards=6, cache_ttl=0, ip_stall_timeout=600)
    requests = [site.spawn(kind=kind) for kind in ("MCP", "DCP") * 6]

    def all_show_progress():
        shown = [lease["progress"] for lease in fetching(site)]
        return len(shown) == 12 and all(it and it["total"] == len(GEMM) for it in shown)

    wait_until(all_show_progress, "status to show every lease's progress")
    hold.set()
    assert [finish(site, request) for request in requests] == [GEMM] * 12
    assert sum(not it.headers["If-None-Match"] for it in web.requests("GEMM.bin")) == 1
    assert not site.work_files()


@pytest.mark.parametrize("kind", ["MCP", "DCP"])
def test_a_request_does_not_take_a_download_that_was_outdated_before_it_came(site, web, hold, kind):
    web.scripts["GEMM.bin"] = [serve(cut=50_000, hold=hold)]
    early = site.configure(web.url, boards=2, ip_stall_timeout=600).spawn()
    wait_until(site.downloaded_so_far)
    web.files["GEMM.bin"] = bits(2)
    late = site.spawn(kind=kind)
    wait_until(lambda: sum(bool(lease["progress"]) for lease in fetching(site)) == 2)
    hold.set()
    assert [finish(site, early), finish(site, late)] == [GEMM, bits(2)]


def test_status_shows_how_far_a_download_is(site, web, hold):
    web.scripts["GEMM.bin"] = [serve(cut=50_000, hold=hold)]
    request = site.configure(web.url, ip_stall_timeout=600).spawn()
    wait_until(lambda: [lease["progress"] for lease in fetching(site)]
               == [{"done": 50_000, "total": len(GEMM)}])
    assert "25%" in site.node.run("status").stdout
    hold.set()
    assert finish(site, request) == GEMM


def test_a_terminal_shows_how_far_a_download_is(site, web, hold):
    web.scripts["GEMM.bin"] = [serve(cut=50_000, hold=hold)]
    terminal, line = pty.openpty()
    request = site.configure(web.url, ip_stall_timeout=600).node.spawn(
        *site.request(), stderr=line, env={**os.environ, "TERM": "xterm"})
    shown = bytearray()

    def shows_progress():
        if select.select([terminal], [], [], 0)[0]:
            shown.extend(os.read(terminal, 4096))
        return b"GEMM" in shown and b"25%" in shown

    wait_until(shows_progress)
    hold.set()
    assert request.wait(60) == 0
    os.close(terminal), os.close(line)


def test_a_download_holds_up_no_other_image(site, web, hold):
    web.scripts["GEMM.bin"] = [serve(cut=50_000, hold=hold)]
    web.files.update({"FFT.bin": bits(2), "DCP/GEMM.bin": bits(3)})
    request = site.configure(web.url, boards=2, ip_stall_timeout=600).spawn()
    wait_until(site.downloaded_so_far)
    assert site.load("FFT") == bits(2)
    assert site.load(kind="DCP") == bits(3)
    site.node.ok("ip", "prune", "--all")
    hold.set()
    assert finish(site, request) == GEMM


def test_a_waiter_can_be_interrupted_and_another_takes_over_from_the_dead(site, web, hold):
    web.scripts["GEMM.bin"] = [serve(cut=50_000, hold=hold)]
    first = site.configure(web.url, boards=3, ip_stall_timeout=600).spawn()
    wait_until(lambda: site.downloaded_so_far() == 50_000)
    impatient, heir = site.spawn(), site.spawn()
    wait_until(lambda: len(fetching(site)) == 3)
    impatient.send_signal(signal.SIGINT)
    assert impatient.wait(60) != 0
    first.kill()
    assert finish(site, heir) == GEMM


def test_waiters_share_a_failure(site, web, hold):
    web.files["SHA256SUMS"] = b"0" * 64 + b"  GEMM.bin\n"
    web.scripts["GEMM.bin"] = [serve(cut=50_000, hold=hold)]
    site.configure(web.url, boards=4, ip_stall_timeout=600)
    requests = [site.spawn() for _ in range(4)]
    wait_until(lambda: sum(bool((lease["progress"] or {}).get("done"))
                           for lease in fetching(site)) == 4)
    hold.set()
    assert [request.wait(120) for request in requests] == [65] * 4
    assert len(web.requests("GEMM.bin")) == 1
