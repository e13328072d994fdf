"""What the ResourceManager is told of a node: resources, attributes and health."""

import re

import pytest

from support.users import HELPER
from yarn.jobs import DCP, FPGA, MCP_BOARDS


def test_hadoop_takes_the_exported_resources(manager):
    resources = manager.report()["resources"]
    assert (resources[FPGA], resources[DCP], resources["yarn.io/fpga-MCP"]) == (2, 1, 0)


def test_a_job_is_placed_by_the_loaded_ip(manager, job):
    def attributes():
        return manager.report()["attributes"]

    job({FPGA: 2}).start("GEMM").running().finish()
    manager.wait(lambda: "fpga-ip-GEMM" in attributes(), "the attribute")
    choosy = job(user="outsider", placement="nm.yarn.io/fpga-ip-fft-1_2_b=true")
    job(user="outsider").start().running()
    assert not choosy.tell_master("granted")

    job({FPGA: 2}).start("fft-1.2+b").running().finish()
    manager.wait(lambda: "fpga-ip-fft-1_2_b" in attributes(), "the attribute")
    choosy.start().running()
    assert "fpga-ip-GEMM" not in attributes()


def test_a_node_short_of_boards_is_unhealthy_until_they_are_back(manager, job, host):
    board = host.board_id(MCP_BOARDS[1])
    host.ok("drain", board, "--reason", "fan failed")
    try:
        report = manager.wait_for_state("UNHEALTHY")["report"]
        assert "advertises 2 of yarn.io/fpga but has 1 usable of type MCP" in report
        assert f"{board} is drained: fan failed" in report
        queued = job({FPGA: 2})
    finally:
        host.ok("resume", board)
    assert queued.start().running().open_boards() == list(MCP_BOARDS)


def test_a_node_short_of_boards_stays_healthy_while_containers_run(manager, job, host):
    holder, plain = job({FPGA: 1}).start("GEMM").running(), job().start().running()
    [held] = holder.open_boards()
    [free] = (host.board_id(number) for number in MCP_BOARDS if number != held)
    host.ok("drain", free, "--reason", "cable loose")
    try:
        manager.wait(lambda: "cable loose" in manager.log(), "the check")
        assert holder.finish()[0] == 0
        assert job({FPGA: 1}).start("LZO").running().finish()[0] == 0
        assert manager.report()["state"] == "RUNNING" and plain.finish()[0] == 0
        assert "cable loose" in manager.wait_for_state("UNHEALTHY")["report"]
    finally:
        host.ok("resume", free)
    manager.wait_for_state("RUNNING")


def test_a_mistake_in_the_file_ends_no_container(manager, job, host):
    holder = job({FPGA: 1}).start().running()
    host.reset(colour="blue")
    try:
        manager.wait(lambda: re.search("cannot lease boards: .*colour", manager.log()), "the check")
    finally:
        host.reset()
    assert job().start().running().finish()[0] == 0
    assert holder.finish()[0] == 0


def test_a_disabled_node_goes_on_fencing_while_a_board_is_held(manager, job, host):
    holder = job({FPGA: 1}).start().running()
    host.reset(enabled="false")
    try:
        plain = job().start().running()
        assert plain.open_boards() == [] and len(holder.open_boards()) == 1
        code, diagnostics = job({FPGA: 1}).start().ended()
        assert code == 69 and "disabled" in diagnostics
        assert holder.finish()[0] == 0 and holder.id not in host.leases()
    finally:
        host.reset()
    assert plain.finish()[0] == 0


@pytest.mark.parametrize("keys, words", [
    ({"start_timeout": "soon"}, "start_timeout"),
    ({"enabled": "false"}, "not enabled"),
])
def test_a_node_that_can_lease_nothing_is_unhealthy(manager, host, keys, words):
    host.reset(**keys)
    try:
        assert words in manager.wait_for_state("UNHEALTHY")["report"]
    finally:
        host.reset()
        host.ok("bootstrap")
    manager.wait_for_state("RUNNING")


def test_a_nodemanager_that_may_not_call_fpgalease_is_unhealthy(manager):
    mode = HELPER.stat().st_mode
    HELPER.chmod(0o700)
    try:
        assert "cannot lease boards" in manager.wait_for_state("UNHEALTHY")["report"]
    finally:
        HELPER.chmod(mode)
    manager.wait_for_state("RUNNING")
