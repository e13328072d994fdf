"""A NodeManager that is stopped or killed, and started again."""

import shutil

from support.node import wait_until
from support.processes import is_alive
from yarn.jobs import DCP, DCP_BOARD, FPGA


def test_running_containers_keep_their_boards_through_two_restarts(manager, job, host):
    kept = job({FPGA: 1}).start("GEMM").running()
    ends = job({FPGA: 1}).start("LZO").running()
    none = job().start().running()
    [board] = kept.open_boards()

    manager.kill()
    ends.orders.close()
    wait_until(lambda: not is_alive(ends.pid), "the job to end while the NodeManager is away")
    manager.start()
    assert ends.ended()[0] == 0
    manager.wait(lambda: f"{kept.id}: reacquired" in manager.log(), "the lease")

    # A stop interrupts the threads that wait for containers, recovered or not.
    fresh = job({DCP: 1}).start().running()
    manager.process.terminate()
    manager.process.wait()
    manager.start()
    [other] = job({FPGA: 1}, user="outsider").start("LZO").running().open_boards()
    assert other != board and kept.open_boards() == kept.leased_boards() == [board]
    assert none.open_boards() == [] and fresh.open_boards() == [DCP_BOARD]
    assert kept.finish()[0] == 0 and kept.id not in host.leases()


def test_what_cannot_be_recovered_gives_its_boards_back(manager, job, host):
    """One container was still being programmed, and another has lost its lease."""
    outsider = host.start("outsider", "--request", "MCP=1")
    leaseless = job({DCP: 1}).start().running()
    host.add_ip("CUT", extension="aocx")
    host.hold_up("program")
    programming = job({FPGA: 1}).start("CUT")
    tool = host.held_tool("program")

    manager.kill()
    # Out of its cgroup, the job outlives the end of its lease.
    (host.cgroup("aside") / "cgroup.procs").write_text(str(leaseless.pid))
    wrapper = leaseless.parent()
    (host.cgroup("aside") / "cgroup.procs").write_text(str(wrapper))
    host.ok("post-complete", "--container", leaseless.id)
    assert is_alive(leaseless.pid)
    manager.start()

    assert programming.ended()[0] != 0
    assert "its lease cannot be reacquired" in leaseless.ended()[1]
    wait_until(lambda: list(host.leases()) == ["outsider"], "the releases")
    assert not is_alive(tool) and not is_alive(leaseless.pid) and is_alive(outsider.pid)
    host.ok("post-complete", "--container", "outsider")


def test_containers_that_a_nodemanager_forgot_are_ended(manager, job, host):
    forgotten = job({FPGA: 2}).start().running()
    manager.kill()
    shutil.rmtree(manager.dir / "recovery")
    manager.start()
    host.wait_until_idle()
    assert not is_alive(forgotten.pid)
    forgotten.id = None
