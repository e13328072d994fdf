"""What only LinuxContainerExecutor has: cgroups of its own, and other runtimes."""

import shutil

import pytest

from support.node import cgroup_of, wait_until
from support.paths import CGROUPS
from support.processes import is_alive
from yarn.hadoop import ACCOUNT, CPU_CGROUPS
from yarn.jobs import DAEMON, FPGA

pytestmark = pytest.mark.usefixtures("manager")


@pytest.fixture
def yarn_cgroups():
    """While this exists, container-executor moves jobs beneath it."""
    parent = CGROUPS / "hadoop-yarn"
    parent.mkdir()
    shutil.chown(parent, ACCOUNT)
    yield parent
    for child in parent.glob("container_*"):
        child.rmdir()
    parent.rmdir()


def test_yarns_cpu_limit_stays(job):
    if not CPU_CGROUPS:
        pytest.skip("these lines of Hadoop limit CPU time only with cgroup v1's cpu controller")
    one = job({FPGA: 1}).start().running()
    assert str(one.pid) in (CPU_CGROUPS / one.id / "cgroup.procs").read_text().split()
    assert len(one.open_boards()) == 1


def test_a_job_that_yarn_moves_stays_fenced_and_in_yarns_cgroup(yarn_cgroups, job):
    first, second, none = job({FPGA: 1}).start("GEMM"), job({FPGA: 1}).start(), job().start()
    for each in (first, second, none):
        assert cgroup_of(each.running().pid) == yarn_cgroups / each.id
        assert each.open_boards() == each.leased_boards()
    assert len(first.open_boards()) == 1 and first.open_boards() != second.open_boards()


@pytest.mark.parametrize("restart", [False, True])
def test_a_daemon_left_in_yarns_cgroup_does_not_keep_the_board(yarn_cgroups, job, host, manager,
                                                               restart):
    one = job({FPGA: 1}).start(before=DAEMON).running()
    daemon = int((one.dir / "daemon").read_text())
    if restart:
        manager.kill()
        manager.start()
    assert one.finish()[0] == 0
    wait_until(lambda: one.id not in host.leases(), "the release")
    assert not is_alive(daemon)


def test_an_image_is_read_with_the_rights_of_the_jobs_account(job, host, scratch):
    """Its owner can swap a localized file for a link to one that only the NodeManager may read."""
    (scratch / "secret").write_text("a keytab")
    shutil.chown(scratch / "secret", ACCOUNT)
    (scratch / "secret").chmod(0o600)
    (scratch / "OWN.aocx").write_text("own bits")
    files = {"OWN.aocx": scratch / "OWN.aocx"}
    swap = f'ln -sf {scratch}/secret "$(readlink OWN.aocx)"'
    job({FPGA: 1}).start("OWN", files=files, before=swap).running().finish()
    code, diagnostics = job({FPGA: 1}).start("OWN", files=files).ended()
    assert code > 0 and "OWN.aocx" in diagnostics and "leased board" not in diagnostics


def test_other_runtimes_are_refused_boards(job):
    code, diagnostics = job({FPGA: 1}).start(env={"YARN_CONTAINER_RUNTIME_TYPE": "docker"}).ended()
    assert code == 69 and "only YARN's default runtime can be given boards" in diagnostics
