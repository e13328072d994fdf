"""When the wrapper takes boards, and that they come back however a container ends."""

import json
import os
import signal

import pytest
from runtimes.bundles import call, holders, kill, output
from support.node import TWO_TYPES, wait_until
from support.processes import is_alive

SLOW = "[type.MCP]\nplugin = sim\nallowed = 120:0\nprogram_ms = 600000\n"


def is_programming(node):
    return any(lease["state"] == "programming" for lease in node.leases().values())


def test_created_container_keeps_its_lease_until_deleted(runtime, node):
    output(runtime.create("a", request="MCP=2"))
    assert runtime.state("a")["status"] == "created"
    node.ok("bootstrap")
    assert runtime.create("b", request="MCP=1").returncode == 75
    runtime.ok("delete", "--force", "a")
    assert not node.leases()
    runtime.ok("delete", "--force", "a")


@pytest.mark.parametrize("started", [False, True], ids=["created", "running"])
def test_killed_container_strands_nothing_without_delete(runtime, node, started):
    (runtime.start if started else runtime.create)("a", request="MCP=2")
    kill(runtime.state("a")["pid"])
    runtime.start("b", request="MCP=2", annotations={"fpgalease.wait": "60"})
    runtime.ok("delete", "a")
    assert holders(node) == {"120:0": "b", "121:1": "b"}
    assert runtime.opens("b") == ["120:0", "121:1"]


def test_refused_delete_and_second_create_leave_the_lease(runtime, node):
    runtime.start("a", request="MCP=1")
    assert runtime.call("delete", "a").returncode != 0
    assert runtime.create("a", request="MCP=1").returncode != 0
    assert runtime.create("a").returncode != 0
    assert holders(node) == {"120:0": "a"}
    assert runtime.opens("a") == ["120:0"]


FAULTS = {
    "no program": lambda spec: spec["process"].update(args=["/missing"]),
    "no root": lambda spec: spec["root"].update(path="/missing"),
    "earlier hook": lambda spec: spec.update(hooks={"prestart": [{"path": "/bin/false"}]}),
    "later hook": lambda spec: spec.update(hooks={"createContainer": [{"path": "/bin/false"}]}),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_failed_create_holds_nothing(runtime, node, fault):
    assert runtime.create("a", request="MCP=1:GEMM", change=FAULTS[fault]).returncode != 0
    wait_until(lambda: not node.leases(), "the release")


@pytest.mark.parametrize("asked", ["MCP=1", None])
def test_run_gives_the_containers_status_and_releases(runtime, node, asked):
    assert runtime.run("sh", "-c", "exit 42", request=asked).returncode == 42
    assert not node.leases()


def test_detached_run_keeps_its_lease(runtime, node):
    runtime.ok("run", "-d", "a", cwd=runtime.bundle(request="MCP=1"))
    assert runtime.opens("a") == ["120:0"]


def test_run_passes_signals_on(runtime, node):
    script = 'trap "exit 7" TERM; echo ready; while :; do sleep 0.05; done'
    process = runtime.spawn("run", "-b", runtime.bundle("sh", "-c", script, request="MCP=1"), "a")
    assert process.stdout.readline() == "ready\n"
    process.terminate()
    assert process.wait(60) == 7
    assert not node.leases()


def test_killed_wrapper_leaves_the_boards_with_the_container(runc, node):
    bundle = runc.bundle("sh", "-c", "echo ready; sleep 600", request="MCP=2")
    process = runc.spawn("run", "-b", bundle, "a")
    assert process.stdout.readline() == "ready\n"
    pid = runc.state("a")["pid"]
    kill(process.pid)
    assert is_alive(pid)
    assert runc.create("b", request="MCP=1").returncode == 75
    kill(pid)
    output(runc.create("b", request="MCP=2", annotations={"fpgalease.wait": "60"}))


@pytest.mark.parametrize("number, reason", [
    (signal.SIGTERM, "stopped by SIGTERM while programming 120:0"),
    (signal.SIGALRM, "gave up while programming 120:0, since the engine allows 240 s"),
], ids=["engine", "own limit"])
def test_interrupted_load_is_explained(runc, node, number, reason):
    runc.configure(SLOW)
    process = runc.spawn("create", "-b", runc.bundle(request="MCP=1:GEMM"), "a")
    wait_until(lambda: any(lease["progress"] for lease in node.leases().values()), "progress")
    process.send_signal(number)
    assert reason in process.communicate(timeout=60)[1]
    assert process.returncode == 75 and not node.leases()


@pytest.mark.parametrize("killed", [False, True], ids=["alive", "killed"])
def test_delete_ends_a_create_that_is_loading(runc, node, killed):
    runc.configure(SLOW)
    process = runc.spawn("create", "-b", runc.bundle(request="MCP=1:GEMM"), "a")
    wait_until(lambda: is_programming(node), "the load")
    if killed:
        process.kill()
    runc.ok("delete", "--force", "a")
    assert process.wait(60) != 0
    assert not node.leases()


def test_wait_queues(runc, node):
    runc.start("a", request="MCP=2")
    bundle = runc.bundle("probe", env=["FPGALEASE_REQUEST=MCP=1", "FPGALEASE_WAIT=120"])
    process = runc.spawn("run", "-b", bundle, "b")
    wait_until(lambda: node.ok("status")["waiters"], "the waiter")
    runc.ok("delete", "--force", "a")
    assert len(process.communicate(timeout=60)[0].split()) == 1 and process.returncode == 0


def test_one_id_in_two_roots(runtime, node):
    other = node.dir / "other"
    runtime.start("a", request="MCP=1")
    runtime.start("a", root=other, request="MCP=1")
    runtime.ok("delete", "--force", "a")
    assert runtime.opens("a", root=other) == ["121:1"]
    (node.dir / "link").symlink_to(node.dir)
    runtime.ok("delete", "--force", "a", root=f"{node.dir}/link/./other/")
    assert not node.leases()


def test_delete_leaves_a_lease_of_the_same_name_alone(runc, node):
    node.start("a", "--request", "MCP=1")
    runc.ok("delete", "--force", "a")
    assert node.boards()["120:0"]["container"] == "a"


@pytest.mark.parametrize("ids", [("_a", "+a"), (".a", "c.a"), ("x" * 254 + "1", "x" * 254 + "2")],
                         ids=["signs", "prefix", "long"])
def test_ids_that_only_the_runtime_accepts(runc, node, ids):
    for container in ids:
        runc.start(container, request="MCP=1")
    assert [runc.opens(container) for container in ids] == [["120:0"], ["121:1"]]
    for container in ids:
        runc.ok("delete", "--force", container)
    assert not node.leases()


def test_bundle_used_again_carries_nothing_over(runtime, node):
    bundle = runtime.bundle("sh", "-c", "ls /dev/fpga-*; echo $FPGALEASE_BOARDS", request="MCP=1")
    assert runtime.ok("run", "-b", bundle, "a").split() == ["/dev/fpga-120-0", "120:0"]
    size = (bundle / "config.json").stat().st_size
    node.start("other", "--board", "120:0")
    assert runtime.ok("run", "-b", bundle, "a").split() == ["/dev/fpga-121-1", "121:1"]
    assert (bundle / "config.json").stat().st_size == size

    # The edited file is no key to a board for whoever goes round the wrapper.
    done = call(runtime.program, "--root", runtime.root, "run", "-b", bundle, "a")
    assert done.returncode != 0 and done.stdout == ""

    spec = json.loads((bundle / "config.json").read_text())
    (bundle / "config.json").write_text(json.dumps({**spec, "annotations": {}}))
    assert runtime.ok("run", "-b", bundle, "a").split() == []
    assert os.listdir(bundle) == ["config.json"]


def test_containers_that_share_a_bundle_start_at_once(runtime, node):
    runtime.configure("[type.MCP]\nplugin = sim\nallowed = 120:0, 121:1, 122:0, 122:1\n")
    bundle = runtime.bundle("sh", "-c", "echo $FPGALEASE_BOARDS $(probe); read line",
                            request="MCP=1", change=lambda spec: spec["linux"].pop("cgroupsPath"))
    reader, writer = os.pipe()
    processes = [runtime.spawn("run", "-b", bundle, f"c{i}", stdin=reader) for i in range(4)]
    said = sorted(process.stdout.readline() for process in processes)
    os.close(reader)
    os.close(writer)
    assert said == [f"{it} {it}\n" for it in ("120:0", "121:1", "122:0", "122:1")]
    for process in processes:
        process.wait(60)
    assert not node.leases()


@pytest.mark.parametrize("rule", ["allow_users = root, 0", "allow_groups = root"])
def test_uid_in_a_container_is_not_that_host_user(runc, rule):
    runc.configure(f"{TWO_TYPES}{rule}\n")
    done = runc.run("true", request="DCP=1", uid=0, env=["USER=root"])
    assert done.returncode == 77 and rule.split()[0] in done.stderr
    output(runc.run("true", request="MCP=1"))


def test_all_containers_share_one_quota_and_no_board_state(runc, node):
    runc.configure(TWO_TYPES + "max_boards_per_user = 1\n")
    runc.start("a", request="DCP=1", uid=1000)
    done = runc.create("b", request="DCP=1", uid=2000)
    assert done.returncode == 75 and "max_boards_per_user" in done.stderr
    assert [lease["user"] for lease in node.leases().values()] == [None]
    runc.ok("delete", "--force", "a")
    node.ok("drain", "122:1")
    output(runc.run("true", request="DCP=1", uid=1000))
    assert "scrub" in [it["event"] for it in node.ok("history", "--board", "122:0")["events"]]
