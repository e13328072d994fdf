"""One lease serves a job's steps and tasks, though Slurm removes its cgroup between them."""

import hashlib
import os

import pytest
from support.node import wait_until
from support.paths import TENANT

from .checks import BOARDS, MCP, SHOW, events, is_clear, opened_by, with_keys


def test_tasks_and_steps_that_start_together_share_one_lease(slurm, node):
    slurm.configure(with_keys("program_ms = 500"))
    job = slurm.allocate("-n6", MCP)
    tries = " ".join(f"'read {node.device(board)}'" for board in BOARDS[:2])
    script = f'echo $FPGALEASE_BOARDS $FPGALEASE_IP $({TENANT} {tries})'
    steps = [slurm.spawn("srun", f"--jobid={job}", "--overlap", "-n3", "--fpga-ip=GEMM", "sh", "-c",
                         script) for _ in range(3)]
    lines = [line for step in steps for line in step.stdout]
    assert lines == ["120:0 GEMM ENXIO EPERM\n"] * 9
    assert len(events(node, "program")) == len(events(node, "leased")) == 1


def test_the_lease_outlives_the_cgroup_between_steps(slurm, node):
    job = slurm.allocate("--gres=fpga:MCP:2")
    slurm.ok("srun", f"--jobid={job}", "--fpga-ip=GEMM", "true")
    cgroup = node.leases()[f"slurm-{job}"]["cgroup"]
    wait_until(lambda: not os.path.exists(cgroup), "Slurm to remove the cgroup")
    node.ok("bootstrap")
    node.fails("busy", "pre-start", "--container", "c0", "--request", "MCP=1")

    # A step that asks for less still has the job's boards.
    step = slurm.step(f"--jobid={job}", MCP)
    assert step.boards == opened_by(step, node) == BOARDS[:2]
    assert len(events(node, "leased")) == len(events(node, "program")) == 2
    slurm.ok("scancel", job)
    slurm.finish(job)
    assert is_clear(node)


def test_salloc_hands_its_ip_to_its_steps(slurm):
    assert slurm.ok("salloc", MCP, "--fpga-ip=FFT", "srun", *SHOW, user="tenant1").split() == [
        "120:0", "FFT"]


@pytest.mark.parametrize("export", ["ALL", "NIL", "REQUESTED_FPGA_IP_ID=FFT"])
def test_a_scripts_steps_may_each_load_another_ip(slurm, node, export):
    show, srun = "/usr/bin/printenv FPGALEASE_IP", slurm.dir / "bin/srun"
    script = f"{show}; {srun} {show}; {srun} --fpga-ip=FFT {show}; {srun} --gres=none {show}"
    job = slurm.submit(script, MCP, "--fpga-ip=GEMM", f"--export={export}", user="tenant1")
    assert slurm.finish(job) == "COMPLETED"
    assert slurm.output(job).split() == ["GEMM", "GEMM", "FFT", "GEMM"]
    assert [event["ip"] for event in events(node, "program")] == ["GEMM", "FFT", "GEMM"]
    assert len(events(node, "leased")) == 1 and is_clear(node)


def test_no_step_reprograms_the_boards_under_another(slurm, node):
    job = slurm.allocate(MCP)
    running = slurm.step(f"--jobid={job}", "--overlap", "--fpga-ip=GEMM")
    other = ["srun", f"--jobid={job}", "--overlap", "--fpga-ip=FFT", *SHOW]
    assert "while another step of the job uses its boards" in slurm.fails(*other)
    assert node.boards()[running.boards[0]]["ip"] == "GEMM"
    running.end()
    assert slurm.ok(*other).split() == [running.boards[0], "FFT"]


def test_a_step_with_a_bad_ip_does_not_spoil_the_next(slurm):
    job = slurm.allocate(MCP)
    for _ in ("before the lease is made", "and after"):
        assert "NOSUCH" in slurm.fails("srun", f"--jobid={job}", "--fpga-ip=NOSUCH", "true")
        assert slurm.ok("srun", f"--jobid={job}", "--fpga-ip=FFT", *SHOW).split()[1] == "FFT"


def test_a_requeued_job_is_a_new_attempt(slurm, node):
    job = slurm.submit("echo started; exec sleep 600", MCP, "--requeue")
    wait_until(lambda: "started" in slurm.output(job))
    assert node.leases()[f"slurm-{job}"]["attempt"] == 1
    slurm.ok("scontrol", "requeue", job)
    wait_until(lambda: slurm.job_state(job) == "PENDING" and is_clear(node))
    wait_until(lambda: slurm.output(job).count("started") == 2, "the second run", 120)
    assert node.leases()[f"slurm-{job}"]["attempt"] == 2


def test_a_job_id_may_have_been_used_before(slurm, node):
    job = slurm.allocate(MCP)
    node.ok("post-complete", "--container", f"slurm-{job}", "--attempt", "5")
    for _ in range(2):
        assert slurm.ok("srun", f"--jobid={job}", *SHOW).split()[0] == "120:0"


def test_a_job_goes_on_after_slurmctld_restarts(slurm, node):
    job = slurm.allocate("--gres=fpga:MCP:1,fpga:DCP:1")
    slurm.restart_controller()
    step = slurm.step(f"--jobid={job}")
    assert opened_by(step, node) == sorted(step.boards) == ["120:0", "122:0"]


def end_without_epilog(slurm, node, step):
    (slurm.dir / "n1/plugstack.conf").write_text("")
    step.end()
    slurm.settle()
    slurm.plug("n1", f"config={node.config}")
    assert f"slurm-{step.job}" in node.leases()


def test_the_next_job_reclaims_a_lease_whose_epilog_never_came(slurm, node):
    end_without_epilog(slurm, node, slurm.step("--gres=fpga:MCP:2"))
    assert sorted(slurm.step("--gres=fpga:MCP:2").boards) == BOARDS[:2]


def test_steps_that_pin_the_jobs_image_share_it_and_another_pin_reloads(slurm, node):
    name = "G" * 128  # with a whole digest, 200 bytes

    def publish(content):
        node.add_ip(name, content=content)
        return f"{name}@sha256:{hashlib.sha256(content).hexdigest()}"

    first, job = publish(b"first build"), slurm.allocate(MCP)
    running = slurm.step(f"--jobid={job}", "--overlap", f"--fpga-ip={first}")
    srun = ["srun", f"--jobid={job}", "--overlap"]
    for same in (first, f"MCP:{first}", name):
        assert slurm.ok(*srun, f"--fpga-ip={same}", *SHOW).split() == [*running.boards, name]
    second = publish(b"second build")
    assert "while another step" in slurm.fails(*srun, f"--fpga-ip={second}", "true")
    assert len(events(node, "program")) == 1
    running.end()
    slurm.ok(*srun, "true", env={"REQUESTED_FPGA_IP_ID": second})
    for _ in ("once", "and again"):
        assert "0" * 12 in slurm.fails(*srun, f"--fpga-ip={name}@sha256:{'0' * 12}", "true")
    assert len(events(node, "program")) == 2


def test_a_step_may_pin_the_build_that_the_job_got_without_a_pin(slurm, node):
    node.add_ip("GEMM", content=b"build")
    job = slurm.allocate(MCP)
    running = slurm.step(f"--jobid={job}", "--overlap", "--fpga-ip=GEMM")
    pin = "--fpga-ip=GEMM@sha256:" + hashlib.sha256(b"build").hexdigest()[:12].upper()
    assert slurm.ok("srun", f"--jobid={job}", "--overlap", pin, *SHOW).split() == [
        *running.boards, "GEMM"]
    assert len(events(node, "program")) == 1


def test_a_pin_that_no_image_has_fails_the_job(slurm):
    job = slurm.submit("echo it ran", MCP, "--fpga-ip=GEMM@sha256:0123456789ab")
    assert slurm.finish(job) == "FAILED"
    assert "0123456789ab" in slurm.output(job) and "it ran" not in slurm.output(job)
