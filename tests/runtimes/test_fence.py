"""What a container can open under the wrapper, with real runc and crun."""

import hashlib
import json

import pytest
from runtimes.bundles import ALLOW_ALL, DENY_ALL, call, holders, numbers, output
from runtimes.rootfs import BOARDS, BYSTANDER
from support.node import TWO_TYPES

WILDCARDS = [DENY_ALL, *({"allow": True, "type": "c", "major": major, "access": "rwm"}
                         for major in (120, 121, 122))]
GENEROUS = {
    "privileged": {"rules": [ALLOW_ALL]},
    "wildcard": {"rules": WILDCARDS},
    "device": {"rules": [DENY_ALL, *(numbers(it, allow=True, access="rwm")
                                     for it in (*BOARDS, BYSTANDER))],
               "nodes": [numbers(it, path=f"/dev/given-{it}") for it in (*BOARDS, BYSTANDER)]},
}


def test_board_is_programmed_present_and_usable_by_the_containers_user(runtime, node):
    said = output(runtime.run("sh", "-c", "probe /dev/fpga-*; probe; env", uid=1234,
                              request="MCP=1:GEMM", env=["FPGALEASE_IP=forged"])).split()
    assert said[:2] == ["fpga-120-0", "120:0"]
    assert {it.split(".")[0] for it in said if it.startswith("FPGALEASE")} == {
        "FPGALEASE_LEASE=once",
        "FPGALEASE_BOARDS=120:0", "FPGALEASE_DEVICES=120:0", "FPGALEASE_IP=GEMM",
        "FPGALEASE_CONSOLE=", f"FPGALEASE_IP_SHA256={hashlib.sha256(b'GEMM bits').hexdigest()}"}
    assert node.boards()["120:0"]["ip"] == "GEMM"
    assert not node.leases()


def test_named_node_keeps_its_path_and_is_really_written(runtime, node):
    runtime.configure("[type.SIM]\nplugin = sim\nboards = 1\n")
    script = 'echo hello >"$FPGALEASE_DEVICES" && cat "$FPGALEASE_DEVICES"'
    assert output(runtime.run("sh", "-c", script, request="SIM=1", uid=1234)).startswith("hello")


def test_containers_side_by_side_and_one_too_many(runtime, node):
    runtime.start("a", request="MCP=1:GEMM")
    runtime.start("b", request="MCP=1,DCP=1")
    assert runtime.opens("a") == ["120:0"]
    assert runtime.opens("b") == ["121:1", "122:0"]
    assert runtime.create("c", request="MCP=1").returncode == 75
    assert holders(node) == {"120:0": "a", "121:1": "b", "122:0": "b"}
    runtime.ok("delete", "--force", "a")
    runtime.start("c", request="MCP=1")
    assert runtime.opens("c") == ["120:0"]


@pytest.mark.parametrize("held", [[], ["120:0"]], ids=["nothing", "one"])
@pytest.mark.parametrize("kind", GENEROUS)
def test_generous_spec_opens_no_other_board(runtime, kind, held):
    done = runtime.run("sh", "-c", "probe /probe/*; ls /dev/given-* >&2; true",
                       request="MCP=1" if held else None, **GENEROUS[kind])
    assert output(done).split() == [*held, BYSTANDER]
    if kind == "device":
        assert done.stderr.splitlines()[1:] == [f"/dev/given-{it}" for it in (*held, BYSTANDER)]


@pytest.mark.parametrize("held", [[], ["120:0"]], ids=["nothing", "one"])
def test_privileged_under_crun(runc, held):
    """Even a crun that cannot load a device program starts these, so this also runs on v2."""
    runc.program = "/usr/bin/crun"
    runc.configure()
    done = runc.run("probe", request="MCP=1" if held else None, rules=[ALLOW_ALL])
    assert output(done).split() == held


def test_another_board_cannot_be_made_with_mknod(runtime):
    script = "mknod /dev/own c 120 0 && echo own; mknod /dev/other c 121 1 && echo other; true"
    done = runtime.run("sh", "-c", script, request="MCP=1", rules=[ALLOW_ALL])
    assert output(done).split() == ["own"]


def test_withheld_board_is_closed(runc):
    runc.configure(TWO_TYPES + "count = 1\n")
    assert output(runc.run("probe", request="DCP=1", **GENEROUS["device"])).split() == ["122:0"]


def test_fence_is_there_before_the_containers_own_hooks(runtime, node):
    def add_hook(spec):
        spec["mounts"].append({"destination": "/tmp", "source": str(node.dir), "type": "bind",
                               "options": ["bind"]})
        spec["hooks"] = {"startContainer": [
            {"path": "/bin/sh", "args": ["sh", "-c", "cat >/dev/null; probe >/tmp/seen"],
             "env": ["PATH=/bin"]}]}

    output(runtime.run("true", request="MCP=1", rules=[ALLOW_ALL], change=add_hook))
    assert (node.dir / "seen").read_text().split() == ["120:0"]


@pytest.mark.parametrize("piped", [False, True], ids=["file", "piped"])
def test_fence_holds_through_an_update_of_device_rules(runtime, node, piped):
    runtime.start("a", request="MCP=1", rules=[ALLOW_ALL])
    text = json.dumps({"devices": [ALLOW_ALL]})
    (node.dir / "resources").write_text(text)
    runtime.ok("update", f"--resources={'-' if piped else node.dir / 'resources'}", "a", input=text)
    assert runtime.opens("a") == ["120:0"]


def test_update_passes_limits_on(runtime, node):
    if not (node.cgroups.parents[1] / "pids").is_dir():
        pytest.skip("the sandbox has the pids controller only in its v1 view")
    runtime.start("a", request="MCP=1")
    runtime.ok("update", "-r", "-", "a", input='{"pids": {"limit": 77}, "devices": []}')
    cgroup = next(iter(node.leases().values()))["cgroup"].replace("/devices/", "/pids/")
    with open(f"{cgroup}/pids.max") as limit:
        assert limit.read() == "77\n"


def test_update_restores_rules_that_were_lost(runtime, node):
    """On v1, crun called directly rewrites them as systemd would."""
    runtime.start("a", request="MCP=1", rules=[ALLOW_ALL])
    (node.dir / "resources").write_text(json.dumps({"devices": [ALLOW_ALL]}))
    output(call(runtime.program, "--root", runtime.root, "update", "-r", node.dir / "resources",
                "a"))
    runtime.ok("update", "-r", "-", "a", input="{}")
    assert runtime.opens("a") == ["120:0"]


def test_fence_and_lease_hold_through_a_pause(runtime, node):
    runtime.start("a", request="MCP=2", rules=[ALLOW_ALL])
    runtime.ok("pause", "a")
    node.ok("bootstrap")
    node.fails("busy", "reserve", "--container", "rival", "--request", "MCP=1")
    runtime.ok("resume", "a")
    assert runtime.opens("a") == ["120:0", "121:1"]


def test_container_does_not_start_if_the_fence_fails(runtime, node):
    def break_configuration(spec):
        spec["hooks"] = {"createRuntime": [{"path": "/bin/sh", "args": [
            "sh", "-c", f"cat >/dev/null; echo nonsense >>{node.config}"]}]}

    done = runtime.run("probe", request="MCP=1", rules=[ALLOW_ALL], change=break_configuration)
    assert done.returncode != 0 and done.stdout == ""
    runtime.configure()
    runtime.ok("delete", "--force", "once")
    assert not node.leases()


def test_container_does_not_start_if_its_lease_has_ended(runtime, node):
    def end_leases(spec):
        spec["hooks"] = {"createRuntime": [{"path": "/bin/sh", "args": [
            "sh", "-c", "cat >/dev/null; " + " ".join(node.argv("teardown", "--force"))]}]}

    done = runtime.run("sh", "-c", "echo ran", request="MCP=1", change=end_leases)
    assert done.returncode != 0 and "ran" not in done.stdout
    assert not node.leases()


def test_container_without_a_cgroup_is_refused(runc, node):
    done = runc.call("--cgroup-manager", "disabled", "run", "-b", runc.bundle("true"), "a")
    assert done.returncode == 70 and "no cgroup of its own" in done.stderr


def test_restore_is_refused(runc):
    done = runc.call("restore", "--bundle", runc.bundle(), "a")
    assert done.returncode == 77 and "cannot be fenced" in done.stderr


def test_checkpoint_is_refused_while_the_container_still_runs(runc):
    runc.start("a")
    done = runc.call("checkpoint", "a")
    assert done.returncode == 77 and "--leave-running" in done.stderr
    assert runc.state("a")["status"] == "running"


def in_user_namespace(spec):
    spec["linux"]["namespaces"].append({"type": "user"})
    mapping = [{"containerID": 0, "hostID": 100000, "size": 65536}]
    spec["linux"].update(uidMappings=mapping, gidMappings=mapping)


def test_user_namespace_gets_the_hosts_node_or_a_reason(runc, node):
    done = runc.run("true", request="MCP=1", change=in_user_namespace)
    assert done.returncode == 69 and "user namespace" in done.stderr
    assert not node.leases()
    runc.configure("[type.SIM]\nplugin = sim\nboards = 1\n")
    script = 'echo hello >"$FPGALEASE_DEVICES"'
    output(runc.run("sh", "-c", script, request="SIM=1", change=in_user_namespace))


def test_guard_on_the_callers_cgroup_does_not_hinder(runtime, node):
    guarded = node.cgroup("sessions")
    runtime.configure(guard=guarded)
    node.ok("bootstrap")
    done = runtime.call("run", "-b", runtime.bundle("probe", request="MCP=1:GEMM"), "a",
                        preexec_fn=lambda: (guarded / "cgroup.procs").write_text("0"))
    assert output(done).split() == ["120:0"]


def test_guard_above_the_container_fails_closed(runc, node):
    runc.configure(guard=node.cgroup("engine"))
    node.ok("bootstrap")
    done = runc.run("probe", request="MCP=1", change=lambda spec: spec["linux"].update(
        cgroupsPath=f"/{node.dir.name}/engine/a"))
    assert done.returncode != 0 and done.stdout == ""
    assert not node.leases()


def test_a_disabled_node_goes_on_fencing_while_a_board_is_held(runtime, node):
    runtime.start("holder", request="MCP=1", rules=[ALLOW_ALL])
    runtime.configure(enabled="false")
    assert runtime.run("true", request="MCP=1").returncode == 69
    assert runtime.call("restore", "--bundle", runtime.bundle(), "a").returncode == 77
    runtime.start("plain", rules=[ALLOW_ALL])
    for container in ("holder", "plain"):
        runtime.ok("update", "-r", "-", container, input=json.dumps({"devices": [ALLOW_ALL]}))
    assert (runtime.opens("holder"), runtime.opens("plain")) == (["120:0"], [])

    for container in ("holder", "plain"):
        runtime.ok("delete", "--force", container)
    assert not node.leases()
    assert "120:0" in output(runtime.run("probe", rules=[ALLOW_ALL])).split()
