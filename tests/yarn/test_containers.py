"""What jobs get from a NodeManager."""

import hashlib
import os
import pwd

import pytest

from support.node import wait_until
from support.processes import is_alive
from yarn.hadoop import ACCOUNT
from yarn.jobs import DAEMON, DCP, DCP_BOARD, FPGA, MCP_BOARDS

pytestmark = pytest.mark.usefixtures("manager")

KILLED_BY_MASTER = -105


def test_concurrent_containers_open_only_their_own_boards(job, host):
    first = job({FPGA: 1}).start("GEMM")
    second = job({FPGA: 1}, user="outsider").start("LZO")
    third = job({DCP: 1}).start("AES")
    none = job().start("GEMM")
    [a], [b], [c], nothing = (each.running().open_boards() for each in (first, second, third, none))
    assert ({a, b}, c, nothing) == (set(MCP_BOARDS), DCP_BOARD, [])
    assert (host.contents(a), host.contents(b)) == (b"GEMM bits", b"LZO bits")
    assert first.leased_boards() == [a]
    assert first.env["FPGALEASE_BOARDS"] == host.board_id(a)
    assert first.env["FPGALEASE_IP"] == "GEMM"
    assert host.leases()[second.id]["user"] == "outsider"

    code, diagnostics = first.finish()
    assert code == 0 and f"leased board {host.board_id(a)} of type MCP" in diagnostics
    assert first.id not in host.leases()
    assert second.open_boards() == [b]


def test_one_container_takes_boards_of_two_types_as_they_are(job):
    assert job({FPGA: 2, DCP: 1}).start().running().open_boards() == [*MCP_BOARDS, DCP_BOARD]


def test_a_job_runs_as_its_executor_would_run_it(job, manager):
    one = job({FPGA: 1}, user="outsider").start(env={"GREETING": "two  words"}).running()
    account = "outsider" if manager.executor == "Linux" else ACCOUNT
    assert os.stat(f"/proc/{one.pid}").st_uid == pwd.getpwnam(account).pw_uid
    assert one.env["GREETING"] == "two  words"


def test_a_job_can_open_a_node_that_only_root_could(job, host):
    device = host.device(MCP_BOARDS[0])
    device.chmod(0o600)
    try:
        assert job({FPGA: 2}).start().running().can_open(device)
        assert (device.stat().st_uid, device.stat().st_mode & 0o777) == (0, 0o600)
    finally:
        device.chmod(0o666)


def test_a_localized_aocx_is_loaded_whatever_its_letter_case(job, host, scratch):
    (scratch / "Gemm.AOCX").write_bytes(b"the job's own bits")
    (scratch / "GEMM.jar").write_bytes(b"not an image")
    files = {"GEMM.jar": scratch / "GEMM.jar", "kernel": scratch / "Gemm.AOCX"}
    [board] = job({FPGA: 1}).start("GEMM", files=files).running().open_boards()
    assert host.contents(board) == b"the job's own bits"


def test_a_job_can_pin_its_image(job, host, scratch):
    name, digest = "G" * 128, hashlib.sha256(b"build").hexdigest()
    host.add_ip(name, content=b"build", extension="aocx")
    (scratch / "own").write_bytes(b"the job's own bits")
    one = job({FPGA: 1}).start(f"{name}@sha256:{digest}", files={f"{name}.aocx": scratch / "own"})
    [board] = one.running().open_boards()
    assert host.contents(board) == b"build"
    assert job({FPGA: 1}).start(f"{name}@sha256:{digest[:-4]}0000").ended()[0] == 65


def test_a_loaded_ip_is_not_programmed_again(job):
    assert job({FPGA: 2}).start("GEMM").running().finish()[0] == 0
    assert "carrying GEMM" in job({FPGA: 1}).start("GEMM").running().finish()[1]


def test_a_killed_container_gives_its_board_to_the_queued_one(job):
    holder = job({FPGA: 2}).start("GEMM", before=DAEMON).running()
    daemon = int((holder.dir / "daemon").read_text())
    queued = job({FPGA: 1}, user="outsider")
    assert holder.kill()[0] == KILLED_BY_MASTER
    assert len(queued.start("LZO").running().open_boards()) == 1
    assert not is_alive(holder.pid) and not is_alive(daemon)


def test_a_kill_during_programming_cancels_it(job, host):
    host.add_ip("SLOW", extension="aocx")
    host.hold_up("program")
    one = job({FPGA: 1}).start("SLOW")
    tool = host.held_tool("program")
    assert one.kill()[0] == KILLED_BY_MASTER
    host.wait_until_idle()
    assert not is_alive(tool) and not (one.dir / "pid").exists()


def test_a_request_waits_for_a_board_that_is_being_released(job, host):
    outsider = host.start("outsider", "--request", "MCP=2")
    host.hold_up("scrub")
    release = host.spawn("post-complete", "--container", "outsider")
    host.held_tool("scrub")
    one = job({FPGA: 1}).start("GEMM")
    wait_until(lambda: host.ok("status")["waiters"], "the request to wait")
    host.let_go("scrub")
    assert len(one.running().open_boards()) == 1
    assert release.wait() == 0 and not is_alive(outsider.pid)


def test_a_kill_while_waiting_ends_the_wait(job, host):
    outsider = host.start("outsider", "--request", "MCP=2")
    one = job({FPGA: 1}).start()
    wait_until(lambda: host.ok("status")["waiters"], "the request to wait")
    assert one.kill()[0] == KILLED_BY_MASTER
    wait_until(lambda: not host.ok("status")["waiters"], "the wait to end")
    assert is_alive(outsider.pid)
    host.ok("post-complete", "--container", "outsider")


def test_a_relaunched_container_is_fenced_again(job, host):
    fail_once = 'mkdir "${0%/*}/tried" && exit 1'
    one = job({FPGA: 1}).start("LZO", before=fail_once, retries=1).running()
    [board] = one.open_boards()
    assert one.leased_boards() == [board] and host.contents(board) == b"LZO bits"


def test_a_jobs_environment_does_not_steer_fpgalease(job, scratch):
    (scratch / "libjson-c.so.5").write_text("not a library")
    env = {"FPGALEASE_CONFIG": "/absent", "LD_LIBRARY_PATH": str(scratch)}
    one = job({FPGA: 1}).start(env=env).running()
    assert len(one.open_boards()) == 1
    assert env.items() <= one.env.items()


@pytest.mark.parametrize("ip, code, words", [
    ("ABSENT", 69, "ABSENT"),
    ("BROKEN", 70, "CRC error in the bitstream"),
    ("--reprogram", 64, "--reprogram"),
    ("a b; $(echo GEMM)", 64, "a b; $(echo GEMM)"),
])
def test_a_bad_ip_fails_the_job_and_not_the_node(job, host, manager, ip, code, words):
    host.add_ip("BROKEN", content=b"broken", extension="aocx")
    one = job({FPGA: 1}).start(ip)
    exit_code, diagnostics = one.ended()
    assert exit_code == code and words in diagnostics and not (one.dir / "pid").exists()
    assert any(one.id in line and words in line for line in manager.log().splitlines())
    assert len(job({FPGA: 2}).start("GEMM").running().open_boards()) == 2


@pytest.mark.parametrize("code", [22, 24])
def test_exit_codes_that_container_executor_also_uses_are_the_jobs(job, manager, code):
    assert job({FPGA: 1}).start(before=f"exit {code}").ended()[0] == code
    assert job().start().running().finish()[0] == 0
    assert manager.report()["state"] == "RUNNING"


def test_an_opportunistic_container_is_refused_boards(job):
    code, diagnostics = job({FPGA: 1}, execution="OPPORTUNISTIC").start("GEMM").ended()
    assert code == 69 and "ask for a guaranteed container" in diagnostics
    assert job(execution="OPPORTUNISTIC").start().running().open_boards() == []
