"""Callers without root, as real users through the real setuid entry point."""

import json
import os
import resource
import signal
import subprocess
from pathlib import Path

import pytest
from support.node import wait_until
from support.paths import FPGALEASE, SANITIZED, TENANT
from support.users import GROUPS, HELPER, USERS, as_user

pytestmark = pytest.mark.skipif(SANITIZED, reason="a sanitizer's runtime must not run setuid")

ONE, TWO, EXECUTOR, OUTSIDER = map(as_user, ("tenant1", "tenant2", "executor", "outsider"))


@pytest.fixture
def lab(shared_node):
    node = shared_node
    node.nodes = [node.device("120:0"), node.device("120:1")]
    for path in node.nodes:
        path.chmod(0o600)
    node.types = f"""
[type.MCP]
plugin = sim
allowed = {node.nodes[0]}, {node.nodes[1]}
user_images = true
"""
    node.configure(node.types, executor_group="executors").add_ip("GEMM")
    return node


def has_opened_the_store(caller):
    """Whether the caller's entry point has, which it does once it has checked the request."""
    try:
        helpers = Path(f"/proc/{caller.pid}/task/{caller.pid}/children").read_text().split()
        return any(os.readlink(fd).endswith("/store.db")
                   for pid in helpers for fd in Path(f"/proc/{pid}/fd").iterdir())
    except OSError:
        return False


def test_the_entry_point_is_installed_for_its_group_alone(lab):
    assert HELPER.stat().st_mode & 0o7777 == 0o4750
    error = lab.fails("refused", "pre-start", "--container", "c0", **OUTSIDER)
    assert "group fpgalease" in error["message"]


def test_run_gives_a_user_its_root_only_node_and_no_other(lab):
    script = f'id -un; id -Gn; echo $FPGALEASE_IP; {TENANT} "write $0" "read $1"'
    done = lab.run("run", "--board", lab.nodes[0], "--ip", "GEMM", "--", "sh", "-c", script,
                   *lab.nodes, **ONE)
    assert done.returncode == 0, done.stderr
    user, groups, ip, own, other = done.stdout.splitlines()
    assert (user, groups, ip, own) == ("tenant1", "tenant1 fpgalease", "GEMM", "ENXIO")
    assert other in ("EPERM", "EACCES")
    assert (lab.nodes[0].stat().st_uid, lab.nodes[0].stat().st_mode & 0o777) == (0, 0o600)
    assert lab.leases() == {}
    assert {event["user"] for event in lab.ok("history")["events"] if event["container"]} == {
        "tenant1"
    }


def test_the_command_inherits_what_its_caller_had(lab):
    def prepare():
        os.umask(0o027)
        resource.setrlimit(resource.RLIMIT_NOFILE, (100, 2000))

    script = "echo $LD_LIBRARY_PATH $TMPDIR $PWD; umask; ulimit -n; cat"
    done = lab.run("run", "--", "sh", "-c", script, input="typed", preexec_fn=prepare,
                   env={"LD_LIBRARY_PATH": "/x", "TMPDIR": "/y"}, **{**ONE, "cwd": lab.dir})
    assert done.stdout.split() == ["/x", "/y", str(lab.dir), "0027", "100", "typed"]
    done = lab.run("run", "--", "grep", "SigBlk", "/proc/self/status", **ONE)
    assert done.stdout.split() == ["SigBlk:", "0" * 16]
    done = lab.run("run", "--", "/no/such/program", **ONE)
    assert (done.returncode, done.stderr) == (127, lab.run("run", "--", "/no/such/program").stderr)
    assert lab.run("run", "--", lab.dir, **ONE).returncode == 126


def test_a_caller_cannot_choose_the_configuration(lab):
    other = lab.dir / "other.ini"
    other.write_text(lab.config.read_text())
    for arguments, env in ((["--config", other], {}), ([], {"FPGALEASE_CONFIG": str(other)})):
        done = subprocess.run([FPGALEASE, *arguments, "pre-start", "--container", "c0"], env=env,
                              capture_output=True, text=True, **ONE)
        assert done.returncode == 77 and "only root may choose" in done.stderr
    assert lab.leases() == {}


def test_nothing_of_the_callers_environment_reaches_a_vendor_tool(lab):
    seen = lab.dir / "seen"
    lab.configure(f"""
[type.MCP]
plugin = command
allowed = 120:0
program = sh -c "env >{seen}; id -u >>{seen}; pwd >>{seen}"
""")
    done = lab.run("run", "--request", "MCP=1:GEMM", "--", "true",
                   env={"SECRET": "1", "PATH": f"{lab.dir}:/usr/bin"}, **{**ONE, "cwd": lab.dir})
    assert done.returncode == 0, done.stderr
    assert "SECRET" not in seen.read_text() and str(lab.dir) not in seen.read_text()
    assert seen.read_text().endswith("0\n/\n")


def test_a_callers_low_priority_reaches_its_program_but_no_vendor_tool(lab):
    seen, lowered = lab.dir / "seen", min(os.nice(0) + 3, 19)
    lab.configure(f"""
[type.MCP]
plugin = command
allowed = 120:0
program = sh -c "nice >{seen}"
""")
    done = lab.run("run", "--request", "MCP=1:GEMM", "--", "nice", preexec_fn=lambda: os.nice(3),
                   **ONE)
    assert (int(done.stdout), int(seen.read_text())) == (lowered, min(lowered, 0))


def test_a_caller_fences_only_its_own_processes(lab):
    for victim in (lab.tenant(), lab.tenant(**TWO)):
        error = lab.fails("refused", "pre-start", "--container", "c0", "--pid", victim.pid, **ONE)
        assert "only its own processes" in error["message"]
    lab.fails("refused", "pre-start", "--container", "c0", "--cgroup", lab.cgroup("job"), **ONE)
    own = lab.tenant(**ONE)
    assert lab.ok("pre-start", "--container", "c0", "--pid", own.pid, **ONE)["user"] == "tenant1"


def test_a_lease_names_its_owner_and_a_users_run_is_on_record(lab):
    lab.ok("pre-start", "--container", "c0", "--request", "MCP=1", "--user", "tenant2", **EXECUTOR)
    [lease] = lab.ok("status", **OUTSIDER)["leases"]
    assert (lease["owner"], lease["user"]) == ("executor", "tenant2")
    lab.run("run", "--request", "MCP=1:GEMM", "--tag", "commit=abc", "--", "false", **ONE)
    end = lab.ok("history", "--tag", "commit=abc", **OUTSIDER)["events"][-1]
    assert (end["user"], end["reason"], end["exit_status"]) == ("tenant1", "exited", 1)


def test_a_caller_uses_only_its_own_leases(lab):
    lab.ok("pre-start", "--container", "theirs", "--request", "MCP=1:GEMM", **TWO)
    lab.ok("pre-start", "--container", "roots", "--request", "MCP=1:GEMM")
    for container in ("theirs", "roots"):
        for command in (["post-complete"], ["reacquire"], ["load", "--ip", "GEMM"],
                        ["pre-start", "--request", "MCP=1:GEMM"], ["pre-start", "--attempt", "9"]):
            lab.fails("refused", *command, "--container", container, **ONE)
        assert lab.run("enter", "--container", container, "--", "true", **ONE).returncode == 77
    lab.fails("refused", "post-complete", "--container", "roots", **EXECUTOR)
    assert set(lab.leases()) == {"theirs", "roots"}
    lab.ok("post-complete", "--container", "theirs", **TWO)
    assert set(lab.leases()) == {"roots"}


def test_a_caller_cannot_make_anothers_container_stale(lab):
    lab.ok("post-complete", "--container", "job", "--attempt", "1000", **ONE)
    assert lab.ok("pre-start", "--container", "job", "--attempt", "1", **EXECUTOR)["attempt"] == 1


def test_only_files_that_the_caller_can_read_are_read(lab):
    image = lab.dir / "own.bin"
    image.write_text("bits")
    os.chown(image, USERS["tenant2"][0], 0)
    image.chmod(0o640)
    request = ["pre-start", "--container", "c0", "--request", "MCP=1", "--image", image]
    assert "Permission denied" in lab.run(*request, **ONE).stderr
    assert "Permission denied" in lab.run(*request, **EXECUTOR).stderr
    assert lab.leases() == {}
    assert lab.ok(*request, **TWO)["boards"][0]["reprogrammed"]
    lab.ok("post-complete", "--container", "c0", **TWO)
    assert "Permission denied" in lab.run(*request, **ONE).stderr
    lab.ok(*request, "--user", "tenant2", **EXECUTOR)


def test_a_caller_has_the_groups_of_its_process_not_of_its_account(lab):
    dropped = {**EXECUTOR, "extra_groups": [GROUPS["fpgalease"]]}
    gained = {**ONE, "extra_groups": list(GROUPS.values())}
    image = lab.dir / "own.bin"
    image.write_text("bits")
    for path in (image, *lab.nodes):
        os.chown(path, 0, GROUPS["executors"])
        path.chmod(0o660)
    request = ["pre-start", "--container", "c0", "--request", "MCP=1", "--image", image]
    for own_name in ([], ["--account", USERS["executor"][0]]):
        assert "Permission denied" in lab.run(*request, *own_name, **dropped).stderr
    lab.fails("refused", "reserve", "--container", "c1", "--user", "tenant2", **dropped)
    done = lab.run("run", "--board", lab.nodes[0], "--", TENANT, f"write {lab.nodes[0]}", **dropped)
    assert done.stdout.split() == ["ENXIO"], done.stderr
    lab.ok(*request, **gained)
    lab.ok("reserve", "--container", "c1", "--user", "tenant2", **gained)


def test_a_caller_may_name_itself_by_uid_and_stays_one_user(lab):
    lease = lab.ok("reserve", "--container", "c0", "--user", USERS["tenant1"][0], **ONE)
    assert lease["user"] == "tenant1"
    lab.fails("refused", "reserve", "--container", "c1", "--user", USERS["tenant2"][0], **ONE)


def test_an_executor_fences_only_a_cgroup_that_is_its_own_or_its_users(lab):
    request = ["pre-start", "--container", "c0", "--cgroup"]
    job, link, plain = lab.cgroup("job"), lab.dir / "link", lab.dir / "plain"
    link.symlink_to(job)
    plain.mkdir()
    os.chown(plain, USERS["executor"][0], -1)
    for path in (job, link, plain, lab.dir / "absent"):
        lab.fails("refused", *request, path, **EXECUTOR)
    os.chown(job, USERS["tenant2"][0], -1)
    lab.fails("refused", *request, job, **EXECUTOR)
    lab.fails("refused", *request, job, **TWO)
    assert lab.ok(*request, link, "--user", "tenant2", **EXECUTOR)["cgroup"] == str(job)


def test_the_cgroup_that_was_checked_is_the_one_that_is_fenced(lab):
    lab.configure(lab.types + "program_ms = 600000\n", executor_group="executors")
    own, roots, link = lab.cgroup("own"), lab.cgroup("roots"), lab.dir / "link"
    os.chown(own, USERS["executor"][0], -1)
    link.symlink_to(own)
    first = lab.spawn("pre-start", "--container", "c0", "--request", "MCP=1:GEMM", **EXECUTOR)
    wait_until(lambda: lab.leases().get("c0", {}).get("state") == "programming")
    second = lab.spawn("--json", "pre-start", "--container", "c0", "--cgroup", link, **EXECUTOR)
    wait_until(lambda: has_opened_the_store(second), "the second call to await its turn")
    link.unlink()
    link.symlink_to(roots)
    first.terminate()
    assert json.loads(second.communicate(timeout=60)[0])["cgroup"] == str(own)


def test_only_executors_act_for_others_and_never_for_root(lab):
    request = ["pre-start", "--container", "c0", "--request", "MCP=1"]
    for flag in ("--user", "--account"):
        lab.fails("refused", *request, flag, "tenant2", **ONE)
        for root in ("root", "0"):
            lab.fails("refused", *request, flag, root, **EXECUTOR)
    job = lab.tenant(**TWO)
    lease = lab.ok(*request, "--user", "tenant2", "--pid", job.pid, **EXECUTOR)
    assert lease["user"] == "tenant2" and Path(lease["cgroup"]).is_dir()
    done = lab.run("run", "--user", "tenant2", "--", "id", **EXECUTOR)
    assert (done.returncode, done.stdout) == (125, "")


@pytest.mark.parametrize("command", [["teardown", "--force"], ["drain", "120:0"],
                                     ["resume", "120:0"], ["ip", "prefetch", "GEMM"]])
def test_an_operators_commands_need_root(lab, command):
    assert "needs root" in lab.fails("refused", *command, **EXECUTOR)["message"]


def test_the_entry_point_itself_refuses_an_operators_command(lab):
    tenant = lab.start("c0", "--request", "MCP=1")
    subprocess.run([HELPER, "teardown", "force=true"], stdin=subprocess.PIPE, timeout=60, **ONE)
    assert list(lab.leases()) == ["c0"] and tenant.process.poll() is None


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_caller_that_gives_up_leaves_nothing(lab, number):
    lab.configure(lab.types + "program_ms = 600000\n")
    # A shell's background job inherits SIGINT as ignored, and the command leaves it so.
    caller = lab.spawn("pre-start", "--container", "c0", "--request", "MCP=1:GEMM",
                       preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL), **ONE)
    wait_until(lambda: lab.leases().get("c0", {}).get("state") == "programming")
    caller.send_signal(number)
    wait_until(lambda: lab.leases() == {})
    assert {board["state"] for board in lab.boards().values()} == {"free"}


def test_anyone_may_look(lab):
    lab.start("c0", "--request", "MCP=1:GEMM", "--user", "tenant1")
    assert lab.ok("status", **OUTSIDER) == lab.ok("status") == lab.ok("status", **ONE)
    assert lab.ok("history", **OUTSIDER) == lab.ok("history")
    assert (lab.state / "store.db-shm").stat().st_mode & 0o077 == 0
