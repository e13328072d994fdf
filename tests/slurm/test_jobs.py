"""Jobs get what Slurm scheduled, and nothing else."""

import os
import stat

import pytest
from support.node import wait_until
from support.paths import TENANT

from .checks import BOARDS, MCP, SHOW, events, is_clear, opened_by


def test_export_is_what_slurm_advertises(slurm, node):
    assert node.run("export", "slurm-gres").stdout.splitlines() == [
        "Name=fpga Type=MCP Count=2 Flags=CountOnly",
        "Name=fpga Type=DCP Count=2 Flags=CountOnly",
        "# In slurm.conf: GresTypes=fpga, and for this node Gres=fpga:MCP:2,fpga:DCP:2",
    ]
    assert "fpga:MCP:2,fpga:DCP:2" in slurm.ok("sinfo", "-h", "-n", "n1", "-o", "%G")


def test_jobs_side_by_side_and_a_queued_one(slurm, node):
    first = slurm.step(MCP, "--fpga-ip=GEMM", user="tenant1")
    second = slurm.step(MCP, "--fpga-ip=FFT", user="outsider")
    none = slurm.step(user="tenant2")
    assert sorted(first.boards + second.boards) == BOARDS[:2]
    for step in (first, second, none):
        assert opened_by(step, node) == step.boards
    board = node.boards()[first.boards[0]]
    assert (board["ip"], board["user"]) == ("GEMM", "tenant1")
    assert board["container"] == f"slurm-{first.job}"
    assert node.boards()[second.boards[0]]["ip"] == "FFT"

    queued = slurm.submit('echo "$FPGALEASE_BOARDS $FPGALEASE_IP"', "-wn1", MCP, "--fpga-ip=FFT")
    assert slurm.job_state(queued) == "PENDING"
    first.end()
    assert slurm.finish(queued) == "COMPLETED"
    assert slurm.output(queued).split() == [first.boards[0], "FFT"]
    assert opened_by(second, node) == second.boards
    second.end()
    none.end()
    slurm.settle()
    assert is_clear(node)


@pytest.mark.parametrize("options, types", [
    (["--gres=fpga:DCP:2"], ["DCP", "DCP"]),
    (["--gres=fpga:MCP:1,fpga:DCP:2,nic:1"], ["DCP", "DCP", "MCP"]),
    (["--gres=fpga:2"], ["MCP", "MCP"]),
    (["--gres=fpga"], ["MCP"]),
    (["--gres=nic:1"], []),
], ids=lambda value: ",".join(value))
def test_the_boards_are_those_scheduled(slurm, node, options, types):
    step = slurm.step(*options)
    assert sorted(node.boards()[board]["type"] for board in step.boards) == types
    assert opened_by(step, node) == sorted(step.boards)


def test_an_untyped_request_gets_the_type_that_slurm_counted(slurm, node):
    slurm.step("--gres=fpga:MCP:2")
    step = slurm.step("-wn1", "--gres=fpga:1")
    assert node.boards()[step.boards[0]]["type"] == "DCP"


def test_claims_in_the_environment_give_nothing(slurm, node):
    claims = ("--export=ALL,SLURM_JOB_GRES=fpga:MCP:2,SLURM_TRES_PER_NODE=gres:fpga:MCP:2,"
              "SLURMD_NODENAME=n2,FPGALEASE_BOARDS=120:0,FPGALEASE_CONFIG=/dev/null")
    step = slurm.step(claims, "--fpga-ip=GEMM", user="tenant1")
    assert step.boards == opened_by(step, node) == []
    assert not events(node, "program")


def test_an_ip_without_boards_is_pointed_out(slurm):
    done = slurm.run("srun", "--fpga-ip=GEMM", "true")
    assert done.returncode == 0 and "--gres=fpga:TYPE:COUNT" in done.stderr


def test_an_ip_for_each_type(slurm, node):
    step = slurm.step("--gres=fpga:MCP:1,fpga:DCP:1", "--fpga-ip=mcp:GEMM,DCP:FFT")
    boards = [node.boards()[board] for board in step.boards]
    assert {board["type"]: board["ip"] for board in boards} == {"MCP": "GEMM", "DCP": "FFT"}


def test_the_ip_may_come_from_the_environment(slurm):
    env = {"REQUESTED_FPGA_IP_ID": "FFT"}
    assert slurm.ok("srun", MCP, *SHOW, env=env).split()[1] == "FFT"
    assert slurm.ok("srun", MCP, "--fpga-ip=GEMM", *SHOW, env=env).split()[1] == "GEMM"


def test_each_node_leases_its_own_share(slurm, node):
    slurm.step("--gres=fpga:MCP:2")
    job = slurm.allocate("-N2", "--gres=fpga:1")
    # Each step is its own node 0, whatever the node's place in the job.
    assert slurm.step(f"--jobid={job}", "-N1", "-wn2").boards == ["123:0"]
    assert slurm.step(f"--jobid={job}", "-N1", "-wn1").boards == ["122:0"]
    slurm.ok("scancel", job)
    slurm.finish(job)
    assert is_clear(slurm.second) and f"slurm-{job}" not in node.leases()


def test_jobs_of_an_array_have_a_lease_each(slurm, node):
    job = slurm.submit(f"srun true; until [ -e {node.dir}/go ]; do sleep 0.1; done",
                       "--array=0-1", "--gres=fpga:DCP:1")
    wait_until(lambda: [lease["state"] for lease in node.leases().values()] == ["running"] * 2)
    assert sorted(lease["boards"] for lease in node.leases().values()) == [["122:0"], ["122:1"]]
    slurm.ok("scancel", job)


def test_parts_of_a_heterogeneous_job_have_a_lease_each(slurm):
    job = slurm.ok("sbatch", "--parsable", f"--output={slurm.dir}/out/%j", "-wn1",
                   "--gres=fpga:DCP:2", ":", "-wn2", MCP, "--wrap",
                   "srun --het-group=0,1 printenv FPGALEASE_BOARDS").strip()
    slurm.settle()
    assert sorted(slurm.output(job).split()) == ["122:0,122:1", "123:0"]


def test_slurms_own_limits_stay(slurm, node):
    nic = f"read {slurm.dir}/nic"
    board = f"read {node.device('122:0')}"
    for gres, answers in (("fpga:DCP:2", ["EPERM", "ENXIO"]), ("nic:1", ["ENXIO", "EPERM"]),
                          ("fpga:DCP:2,nic:1", ["ENXIO", "ENXIO"])):
        assert slurm.ok("srun", "-wn1", f"--gres={gres}", TENANT, nic, board).split() == answers


def test_a_user_sees_only_its_own_board_and_can_open_it(slurm, node):
    dri = node.dir / "dev/dri"
    dri.mkdir(parents=True)
    for minor in (0, 1):
        os.mknod(dri / f"renderD{128 + minor}", stat.S_IFCHR | 0o600, os.makedev(120, minor))
    slurm.configure(f"[type.MCP]\nplugin = sim\nallowed = {dri}/renderD128, {dri}/renderD129\n"
                    "[type.DCP]\nplugin = sim\nallowed = 122:0, 122:1\n")
    other = slurm.step(MCP, user="tenant1")
    assert other.boards == [f"{dri}/renderD128"]
    script = f'ls {dri}; {TENANT} "write $FPGALEASE_DEVICES"'
    assert slurm.ok("srun", "-wn1", MCP, "sh", "-c", script, user="outsider").split() == [
        "renderD129", "ENXIO"]
    assert (dri / "renderD129").stat().st_uid == 0 and len(os.listdir(dri)) == 2


def test_a_job_waits_for_a_board_that_is_being_released(slurm, node):
    straggler = node.tenant(node.cgroup("straggler"))
    node.ok("pre-start", "--container", "c0", "--request", "DCP=2", "--cgroup",
            node.cgroup("straggler"))
    assert node.ok("post-complete", "--container", "c0")["state"] == "releasing"
    job = slurm.submit("echo $FPGALEASE_BOARDS", "--gres=fpga:DCP:1")
    wait_until(lambda: node.ok("status")["waiters"], "the job to wait")
    straggler.end()
    assert slurm.finish(job) == "COMPLETED" and slurm.output(job).startswith("122:")
