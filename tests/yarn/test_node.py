"""What the ResourceManager is told of a node: resources, attributes and health."""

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
