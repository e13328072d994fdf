"""With PrologFlags=Contain, as the manual has it, a job's cgroup lasts as long as the job."""

from pathlib import Path

from support.node import wait_until

from .checks import BOARDS, MCP, SHOW, is_clear, opened_by, with_keys
from .test_steps import end_without_epilog

SETTINGS = "PrologFlags=Contain"


def adopted_login(node, job):
    """A process where pam_slurm_adopt would put it."""
    lease = wait_until(lambda: node.leases().get(f"slurm-{job}.extern"), "the extern step")
    cgroup = wait_until(lambda: node.leases()[lease["container"]]["cgroup"])
    leaves = [path.parent for path in Path(cgroup, "step_extern").glob("**/cgroup.procs")]
    return node.tenant(max(leaves, key=lambda path: len(path.parts)))


def test_a_login_is_fenced_before_the_first_step_and_gets_the_boards_with_it(slurm, node):
    job = slurm.allocate(MCP)
    login = adopted_login(node, job)
    assert opened_by(login, node) == []
    step = slurm.step(f"--jobid={job}", "--fpga-ip=GEMM")
    assert opened_by(login, node) == opened_by(step, node) == step.boards == ["120:0"]
    step.end()
    node.ok("bootstrap")
    assert list(node.leases()) == [f"slurm-{job}"]
    assert slurm.ok("srun", f"--jobid={job}", *SHOW).split() == ["120:0", "GEMM"]
    login.end()
    slurm.ok("scancel", job)
    slurm.finish(job)
    assert is_clear(node)


def test_jobs_side_by_side(slurm, node):
    steps = [slurm.step("-wn1", *gres, user="tenant1") for gres in ([MCP], [MCP], [])]
    assert [opened_by(step, node) for step in steps] == [BOARDS[:1], BOARDS[1:2], []]


def test_a_job_that_never_has_a_step_leaves_nothing(slurm, node):
    job = slurm.allocate(MCP)
    wait_until(node.leases, "the extern step")
    slurm.ok("scancel", job)
    slurm.finish(job)
    assert is_clear(node)


def test_a_board_that_fails_is_replaced(slurm):
    slurm.configure(with_keys("fail_program = 120:0"))
    assert slurm.ok("srun", MCP, "--fpga-ip=GEMM", *SHOW).split() == ["121:1", "GEMM"]


def test_a_lease_whose_epilog_never_came_ends_with_the_cgroup(slurm, node):
    end_without_epilog(slurm, node, slurm.step(MCP))
    wait_until(lambda: not node.ok("bootstrap")["leases"], "the lease to be reclaimed")


def test_a_job_whose_logins_cannot_be_fenced_is_cancelled(slurm, node):
    slurm.configure(colour="blue")
    assert "colour" in slurm.fails("srun", "--job-name=unfenced", "-wn1", "true")
    slurm.settle()
    assert slurm.ok("squeue", "-h", "-t", "all", "-n", "unfenced", "-o", "%T") == "CANCELLED\n"


def test_a_login_is_fenced_on_a_disabled_node_while_a_board_is_held(slurm, node):
    slurm.step(MCP)
    slurm.configure(enabled="false")
    assert opened_by(adopted_login(node, slurm.allocate("-wn1")), node) == []
