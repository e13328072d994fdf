"""A job's fault fails the job. A node's fault drains the node."""

from pathlib import Path

import pytest
from support.node import wait_until
from support.paths import PROGRAMS

from .checks import MCP, SHOW, events, is_clear, opened_by, with_keys
from .cluster import HEALTH
from .test_steps import end_without_epilog


def check_health(slurm, node):
    return slurm.run(HEALTH, "--config", node.config, env={"SLURMD_NODENAME": "n1"})


def is_in_service(slurm, node):
    slurm.settle()
    return slurm.is_up() and is_clear(node)


def test_a_bad_ip_fails_the_job_and_not_the_node(slurm, node):
    output = slurm.fails("srun", "-n3", MCP, "--fpga-ip=NOSUCH", "echo", "it ran", user="tenant1")
    assert "fpgalease: " in output and "NOSUCH" in output and "it ran" not in output
    job = slurm.submit("echo it ran", MCP, "--fpga-ip=NOSUCH", user="tenant1")
    assert slurm.finish(job) == "FAILED"
    assert "NOSUCH" in slurm.output(job) and "it ran" not in slurm.output(job)
    assert is_in_service(slurm, node)


@pytest.mark.parametrize("command", ["srun true", "sbatch --wrap=true", "salloc true"])
def test_a_malformed_ip_is_refused_at_submission(slurm, command):
    program, what = command.split()
    assert "is not valid" in slurm.fails(program, MCP, "--fpga-ip=../GEMM,MCP=2", what)


@pytest.mark.parametrize("variable", ["REQUESTED_FPGA_IP_ID", "SLURM_FPGA_IP",
                                      "_SLURM_SPANK_OPTION_fpgalease_fpga_ip"])
def test_a_malformed_ip_in_the_environment_is_refused_on_the_node(slurm, node, variable):
    job = slurm.submit("echo it ran", MCP, f"--export={variable}=GEMM:x=2\033[2J")
    assert slurm.finish(job) == "FAILED"
    assert "is not valid" in slurm.output(job) and "\033" not in slurm.output(job)
    assert is_in_service(slurm, node)


def test_an_ip_for_another_type_is_refused(slurm):
    assert "no IP for the job's MCP" in slurm.fails("srun", MCP, "--fpga-ip=DCP:GEMM", "true")
    both = "--gres=fpga:MCP:1,fpga:DCP:1"
    assert "no IP for the job's DCP" in slurm.fails("srun", both, "--fpga-ip=MCP:GEMM,DPC:FFT",
                                                    "true")
    slurm.ok("srun", both, "--fpga-ip=MCP:GEMM", "true")


def test_failed_programming_is_tried_once_for_all_tasks(slurm, node):
    slurm.configure(with_keys("fail_program = 120:0"))
    assert "120:0" in slurm.fails("srun", "-n4", "--gres=fpga:MCP:2", "--fpga-ip=GEMM", "true")
    assert len(events(node, "program-failed")) == 1 and is_in_service(slurm, node)


def test_scancel_releases_a_running_job(slurm, node):
    slurm.ok("scancel", slurm.step(MCP, user="tenant1").job, user="tenant1")
    assert is_in_service(slurm, node)


@pytest.mark.parametrize("signal", [[], ["--signal=KILL"]], ids=["plain", "kill"])
@pytest.mark.parametrize("command", ["srun", "sbatch"])
def test_scancel_ends_programming(slurm, node, command, signal):
    """Within less than KillWait and program_ms."""
    slurm.configure(with_keys("program_ms = 280000"))
    if command == "srun":
        slurm.spawn("srun", "-n2", MCP, "--fpga-ip=GEMM", "touch", node.dir / "ran")
    else:
        slurm.submit(f"touch {node.dir}/ran", MCP, "--fpga-ip=GEMM")
    name = wait_until(lambda: [name for name, lease in node.leases().items()
                               if lease["progress"]], "programming to start")[0]
    slurm.ok("scancel", *signal, name.removeprefix("slurm-"))
    assert is_in_service(slurm, node)
    assert node.boards()["120:0"]["ip"] is None and not (node.dir / "ran").exists()


def test_a_task_in_a_user_namespace_is_refused_with_the_setting(slurm, node):
    stack = slurm.dir / "n1/plugstack.conf"
    stack.write_text(f"required {PROGRAMS}/user-namespace.so\n{stack.read_text()}")
    output = slurm.fails("srun", MCP, "echo", "it ran")
    assert "CLONE_NEWUSER" in output and "it ran" not in output
    assert is_in_service(slurm, node)


def test_a_jobs_signals_do_not_reach_a_vendor_tool(slurm, node):
    tool = node.dir / "tool"
    tool.write_text(f"#!/bin/sh\ntouch {node.dir}/started\n"
                    f"until [ -e {node.dir}/go ]; do sleep 0.05; done\n")
    tool.chmod(0o755)
    slurm.configure(f"[type.MCP]\nplugin = command\nallowed = 120:0, 121:1\nprogram = {tool}\n"
                    "[type.DCP]\nplugin = sim\nallowed = 122:0, 122:1\n")
    job = slurm.allocate(MCP)
    slurm.spawn("srun", f"--jobid={job}", "--fpga-ip=GEMM", "true")
    wait_until((node.dir / "started").exists, "the tool to start")
    wait_until(lambda: slurm.run("scancel", "--signal=USR1", f"{job}.0").returncode == 0)
    (node.dir / "go").touch()
    wait_until(lambda: events(node, "program") or events(node, "program-failed"))
    assert not events(node, "program-failed")


def test_a_drained_board_drains_the_node_with_the_reason(slurm, node):
    holder = slurm.step(MCP, user="tenant1")  # a v2 guard opens a drained board to root
    node.ok("drain", "121:1", "--reason", "fan swap")
    assert "fpgalease: " in slurm.fails("srun", "-wn1", MCP, "true")
    assert slurm.state().startswith("drain")
    assert slurm.reason() == "fpgalease: 1 of 2 MCP boards usable; 121:1 is drained: fan swap"
    assert opened_by(holder, node) == holder.boards
    holder.end()
    slurm.settle()

    waiting = slurm.submit("true", "-wn1", "--gres=fpga:MCP:2")
    assert slurm.job_state(waiting) == "PENDING"
    node.ok("resume", "121:1")
    slurm.ok("scontrol", "update", "nodename=n1", "state=resume")
    assert slurm.finish(waiting) == "COMPLETED"


def test_a_job_that_can_be_served_still_runs_on_a_short_node(slurm, node):
    node.ok("drain", "120:0")
    assert slurm.ok("srun", MCP, *SHOW).split()[0] == "121:1"
    assert slurm.reason().startswith("fpgalease: 1 of 2 MCP")


def test_a_failed_scrub_drains_the_node_in_the_epilog(slurm, node):
    slurm.configure("[type.MCP]\nplugin = command\nallowed = 120:0, 121:1\nprogram = /bin/true\n"
                    "scrub = always\nscrub = /bin/false\n"
                    "[type.DCP]\nplugin = sim\nallowed = 122:0, 122:1\n")
    slurm.ok("srun", MCP, "true")
    slurm.settle()
    assert slurm.state().startswith("drain") and "120:0 is quarantined" in slurm.reason()


def test_the_health_check_drains_an_idle_node_and_brings_it_back(slurm, node):
    node.ok("drain", "122:1")
    assert check_health(slurm, node).returncode == 0
    assert slurm.state().startswith("drain") and "1 of 2 DCP" in slurm.reason()
    node.ok("resume", "122:1")
    assert check_health(slurm, node).returncode == 0
    wait_until(slurm.is_up)


def test_the_health_check_ends_no_job(slurm, node):
    holder, plain = slurm.step(MCP, user="tenant1"), slurm.step("-wn1", user="tenant1")
    node.ok("drain", "121:1")
    assert check_health(slurm, node).returncode == 0
    assert slurm.state() == "draining"
    slurm.ok("srun", f"--jobid={holder.job}", "--overlap", "true", user="tenant1")
    slurm.configure(colour="blue")
    assert check_health(slurm, node).returncode != 0
    assert {slurm.job_state(each.job) for each in (holder, plain)} == {"RUNNING"}
    assert opened_by(holder, node) == holder.boards
    slurm.configure()


def test_an_operators_drain_is_left_alone(slurm, node):
    slurm.ok("scontrol", "update", "nodename=n1", "state=drain", "reason=new disk")
    for command in ("drain", "resume"):
        node.ok(command, "122:1")
        assert check_health(slurm, node).returncode == 0
        assert slurm.state().startswith("drain") and slurm.reason() == "new disk"


def test_the_health_check_reclaims_a_lease_whose_epilog_never_came(slurm, node):
    end_without_epilog(slurm, node, slurm.step(MCP))
    between_steps = slurm.allocate("-wn1", MCP)
    (lost,) = node.leases()
    wait_until(lambda: check_health(slurm, node).returncode == 0 and lost not in node.leases())
    slurm.ok("srun", f"--jobid={between_steps}", "true")
    wait_until(lambda: not Path(node.leases()[f"slurm-{between_steps}"]["cgroup"]).exists())
    assert check_health(slurm, node).returncode == 0
    assert list(node.leases()) == [f"slurm-{between_steps}"]


def test_a_type_that_only_slurm_knows_drains_the_node(slurm):
    slurm.configure("[type.MCP]\nplugin = sim\nallowed = 120:0, 121:1\n")
    assert "no boards of type DCP" in slurm.fails("srun", "--gres=fpga:DCP:1", "true")
    assert "0 of 2 DCP boards usable; node-resource.ini has no such type" in slurm.reason()


def test_a_broken_file_lets_no_job_start_unfenced(slurm, node):
    slurm.configure(colour="blue")
    assert "colour" in slurm.fails("srun", "-wn1", "true")
    assert slurm.state().startswith("drain") and "colour" in slurm.reason()


def test_a_wrong_plugin_argument_drains_the_node_until_a_person_resumes_it(slurm, node):
    slurm.plug("n1", f"config={node.config}", "wait=soon")
    assert "wait=soon" in slurm.fails("srun", "-wn1", "true")
    assert check_health(slurm, node).returncode == 0
    assert slurm.reason().startswith("fpgalease cannot fence jobs: ")


def test_a_disabled_node_leaves_plain_jobs_untouched(slurm, node):
    slurm.configure(enabled="false")
    plain = slurm.step("-wn1")
    assert len(opened_by(plain, node)) == 4
    assert "enabled = true" in slurm.fails("srun", "-wn1", MCP, "true")
    assert "enabled is false" in slurm.reason()


def test_a_disabled_node_serves_its_holders_and_fences_the_others(slurm, node):
    job, late = slurm.allocate("-wn1", MCP), slurm.allocate("-wn1", MCP)
    slurm.ok("srun", f"--jobid={job}", "--fpga-ip=GEMM", "true")
    wait_until(lambda: not Path(node.leases()[f"slurm-{job}"]["cgroup"]).exists())
    slurm.configure(enabled="false")
    plain, holder = slurm.step("-wn1"), slurm.step(f"--jobid={job}", "--fpga-ip=GEMM")
    assert (opened_by(plain, node), opened_by(holder, node)) == ([], ["120:0"])
    assert "enabled = true" in slurm.fails("srun", f"--jobid={late}", "true")
