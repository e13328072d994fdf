"""Mounts that never answer, and callers that stop while others wait for their download."""

import contextlib
import json
import os
import signal

import pytest
from supply.images import bits
from supply.web import serve
from support.machine import unanswered_mount
from support.node import wait_until

GEMM = bits(1)


@pytest.fixture
def dead_mount(site):
    path = site.node.dir / "dead"
    with unanswered_mount(path) as asked:
        yield path, asked


def finish(site, process):
    output, errors = process.communicate(timeout=60)
    assert process.returncode == 0, output + errors
    return site.on_board(json.loads(output))


def test_a_request_gives_up_on_a_dead_mount(site, dead_mount):
    dead, _ = dead_mount
    site.configure(dead, ip_stall_timeout=1)
    assert f"{dead} has not answered for 1 s" in site.refuses("io")
    # The process that was left on the mount holds no lock.
    site.node.add_ip("GEMM", content=GEMM)
    assert site.configure().load() == GEMM


def test_a_job_gives_up_on_its_own_image_on_a_dead_mount(site, dead_mount):
    image = dead_mount[0] / "mine.bin"
    site.configure(ip_stall_timeout=1, more="user_images = true\n")
    message = site.refuses("io", None, "--image", image, "--user", "nobody")
    assert f"{image} has not answered" in message


def test_list_and_doctor_go_on_past_a_dead_mount(site, dead_mount):
    dead, _ = dead_mount
    site.node.add_ip("GEMM")
    node = site.configure(dead, site.node.repository, ip_stall_timeout=1).node
    done = node.run("ip", "list")
    assert "GEMM" in done.stdout and f"incomplete: {dead} has not answered" in done.stderr
    assert f"{dead} has not answered" in site.complaints()


@pytest.mark.parametrize("command", ["pre-start", "ip list", "doctor"])
def test_sigterm_ends_a_wait_for_a_dead_mount(site, dead_mount, command):
    dead, asked = dead_mount
    site.configure(dead, ip_stall_timeout=600)
    process = site.spawn() if command == "pre-start" else site.node.spawn(*command.split())
    assert asked.wait(60)
    process.terminate()
    process.communicate(timeout=20)
    assert process.returncode != 0


@contextlib.contextmanager
def stopped(process, with_children):
    send = os.killpg if with_children else os.kill
    send(process.pid, signal.SIGSTOP)
    try:
        yield
    finally:
        send(process.pid, signal.SIGCONT)


@pytest.mark.parametrize("with_children", [False, True], ids=["caller", "process group"])
def test_a_stopped_download_holds_nobody_up_and_harms_nothing(site, web, hold, with_children):
    web.scripts["GEMM.bin"] = [serve(cut=50_000, hold=hold)]
    site.configure(web.url, boards=2, ip_stall_timeout=2)
    first = site.node.spawn("--json", *site.request(), start_new_session=True)
    wait_until(site.downloaded_so_far)
    with stopped(first, with_children):
        web.files["GEMM.bin"] = bits(2)
        assert finish(site, site.spawn()) == bits(2)
        hold.set()
    assert finish(site, first) == bits(2)
    assert site.cached() == {bits(2)}
    assert not site.work_files()


def test_a_download_that_is_continued_leaves_its_successor_alone(site, web, hold):
    web.scripts["GEMM.bin"] = [serve(cut=50_000, hold=hold), serve(cut=90_000, hold=hold)]
    site.configure(web.url, boards=2, ip_stall_timeout=3)
    first = site.node.spawn("--json", *site.request(), start_new_session=True)
    wait_until(lambda: site.downloaded_so_far() == 50_000)
    with stopped(first, with_children=True):
        second = site.spawn()
        wait_until(lambda: site.downloaded_so_far() == 90_000)
    hold.set()
    assert [finish(site, first), finish(site, second)] == [GEMM, GEMM]
    assert site.cached() == {GEMM}
