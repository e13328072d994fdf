"""The wrapper under Podman, containerd and Docker."""

import pytest
from runtimes.bundles import kill, output
from runtimes.engines import manual
from support.node import wait_until
from support.paths import VIEW


def only(*names):
    return pytest.mark.parametrize("engine", names, indirect=True)


def held(node):
    return [board for board, it in node.boards().items() if it["state"] != "free"]


def await_release(node):
    wait_until(lambda: not node.leases(), "the release")


@pytest.mark.parametrize("engine, section, block", [
    ("docker", "Docker", 1), ("podman", "Podman", 1), ("containerd", "containerd", 0),
], indirect=["engine"], ids=["docker", "podman", "containerd"])
def test_the_manuals_command(engine, node, section, block):
    assert {"FPGALEASE_BOARDS=120:0", "FPGALEASE_IP=GEMM"} <= {
        *engine.shell(manual(section)[block]).split()}
    await_release(node)


def test_side_by_side_and_one_too_many(engine, node):
    engine.start("one", "MCP=1:GEMM")
    engine.start("two", "MCP=1")
    done = engine.once("true", request="MCP=1")
    assert done.returncode != 0
    assert "no free board" in done.stderr and "FPGALEASE_WAIT" in done.stderr
    assert (engine.opens("one"), engine.opens("two")) == (["120:0"], ["121:1"])
    engine.remove("one")
    wait_until(lambda: held(node) == ["121:1"], "the release")


def test_restart_and_pause(engine, node):
    engine.start("one", "MCP=2")
    engine.restart("one")
    engine.pause_and_resume("one")
    assert engine.opens("one") == held(node) == ["120:0", "121:1"]


def test_failed_create_holds_nothing(engine, node):
    assert engine.once("/missing", request="MCP=2").returncode != 0
    assert node.ok("history", "--board", "120:0")["events"]
    await_release(node)


def test_killed_container(engine, node):
    engine.start("one", "MCP=2")
    kill(engine.pid("one"))
    wait_until(lambda: node.ok("bootstrap") and not node.leases(), "the release")


def test_killed_engine(engine, node):
    engine.start("one", "MCP=2")
    pid = engine.pid("one")
    engine.crash("one")
    node.ok("bootstrap")
    # dockerd ends its containers when it comes back; the others let them run.
    if engine.client != "docker":
        assert held(node) == ["120:0", "121:1"]
        kill(pid)
    wait_until(lambda: node.ok("bootstrap") and not node.leases(), "the release")
    assert output(engine.once("probe", request="MCP=2")).split() == ["120:0", "121:1"]


def test_privileged_container_is_fenced(engine, node):
    done = engine.once("probe", request="DCP=1", options=["--privileged"])
    if "unable to apply caps" in done.stderr:
        pytest.skip("the engine asks for every capability, and this host lacks some")
    assert output(done).split() == ["122:0"]


def test_container_that_asks_for_nothing_but_a_device(engine, node):
    options = ["--device", node.device("120:0"), "--device", node.device("120:7")]
    done = engine.once("sh", "-c", "probe /probe/*", options=options)
    assert output(done).split() == ["120:7"]


@only("docker", "podman")
def test_wildcard_rule_update_and_user(engine, node):
    engine.start("one", "DCP=1", ["--device-cgroup-rule", "c 122:* rwm", "--user", "1234"])
    done = engine.call("update", "--cpu-shares", "512", "one")
    assert done.returncode == 0 or VIEW == "v2", done.stderr  # that view has no cpu controller
    assert engine.opens("one") == ["122:0"]
    assert engine.ok("exec", "one", "probe", "/dev/fpga-122-0").split() == ["fpga-122-0"]


@only("containerd")
def test_one_id_in_two_namespaces(engine, node):
    engine.start("one", "MCP=1")
    engine.env["CONTAINERD_NAMESPACE"] = "other"
    engine.start("one", "MCP=1")
    assert engine.opens("one") == ["121:1"]
    engine.remove("one")
    assert held(node) == ["120:0"]


@only("podman")
def test_podman_over_crun(engine, node, require):
    require("crun")
    node.config.write_text(node.config.read_text() + "[oci]\nruntime = crun\n")
    assert output(engine.once("probe", request="MCP=1")).split() == ["120:0"]
    await_release(node)
