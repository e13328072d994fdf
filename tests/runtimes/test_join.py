"""Containers that join a held lease with the annotation fpgalease.lease."""

import pytest
from runtimes.bundles import ALLOW_ALL, DENY_ALL, WRAPPER, call, holders, numbers, output
from support.paths import CGROUPS, VIEW

JOIN = {"fpgalease.lease": "shared"}


@pytest.fixture
def held(runc, node):
    return node.ok("acquire", "--lease", "shared", "--board", "120:0", "--ip", "GEMM")


def test_containers_share_it_and_it_outlives_them(runc, node, held):
    for name in "ab":
        runc.start(name, annotations=JOIN)
    runc.start("other")
    node.ok("bootstrap")
    assert [runc.opens(name) for name in ("a", "b", "other")] == [["120:0"], ["120:0"], []]
    runc.ok("delete", "--force", "a")
    assert runc.opens("b") == ["120:0"]
    for name in ("b", "other"):
        runc.ok("delete", "--force", name)
    assert list(node.ok("bootstrap")["leases"][0]["boards"]) == ["120:0"]
    assert "FPGALEASE_IP=GEMM\n" in output(runc.run("env", annotations=JOIN))
    assert output(runc.run("probe", annotations=JOIN)).split() == ["120:0"]
    assert list(node.leases()) == ["shared"]


@pytest.mark.parametrize("rule", [DENY_ALL, ALLOW_ALL], ids=["ordinary", "privileged"])
def test_its_release_closes_the_board_to_a_container_that_runs_on(runc, node, held, rule):
    runc.start("a", annotations=JOIN, rules=[rule])
    assert runc.opens("a") == ["120:0"]
    assert node.ok("release", "--lease", "shared")["state"] == "released"
    runc.start("b", request="MCP=2")
    assert runc.opens("a") == []


def test_a_failed_start_ends_no_lease(runc, node, held):
    runc.start("a", request="MCP=1")
    assert runc.create("a", annotations=JOIN).returncode != 0
    assert runc.run("/missing", annotations=JOIN).returncode != 0
    assert holders(node)["121:1"] == "a" and node.leases()["shared"]["state"] == "running"
    assert runc.opens("a") == ["121:1"]


def test_a_bundle_that_no_longer_asks_does_not_join(runc, held):
    bundle = runc.bundle("probe", annotations=JOIN)
    assert runc.ok("run", "--bundle", bundle, "a").split() == ["120:0"]
    spec = bundle / "config.json"
    spec.write_text(spec.read_text().replace("fpgalease.lease", "other"))
    assert runc.ok("run", "--bundle", bundle, "a").split() == []


@pytest.mark.parametrize("lease, request_too, status", [
    ("anns", None, 77), ("job", None, 77), ("unknown", None, 69), ("shared", "MCP=1", 64),
])
def test_only_a_held_lease_without_a_user_can_be_joined(runc, node, held, lease, request_too,
                                                        status):
    node.ok("acquire", "--lease", "anns", "--user", "daemon", "--request", "DCP")
    node.start("job", "--request", "DCP")
    done = runc.run("probe", request=request_too, annotations={"fpgalease.lease": lease})
    assert (done.returncode, done.stdout) == (status, "")
    assert set(node.leases()) == {"shared", "anns", "job"}


class Claims:
    """Starts containers as an engine does with the CDI files that the Kubernetes driver writes."""

    def __init__(self, runtime, wrapped):
        self.runtime, self.wrapped = runtime, wrapped
        for lease, board in (("one", "120:0"), ("two", "122:1")):
            runtime.node.ok("acquire", "--lease", lease, "--board", board, "--user", "team")
        self.boards = {"one": "120:0", "two": "122:1", "gone": "121:1"}

    def run(self, *leases, rule=DENY_ALL, args=("probe",), parent=None, **spec):
        def add_hooks(config):
            config["hooks"] = {"createRuntime": [
                {"path": str(WRAPPER), "args": ["fpgalease-runtime", "hook", "join", lease]}
                for lease in leases]}
            if parent:
                config["linux"]["cgroupsPath"] = f"/{parent.name}/pod"

        boards = [self.boards[lease] for lease in leases]
        bundle = self.runtime.bundle(
            *args, change=add_hooks, env=["FPGALEASE_BOARDS=" + ",".join(boards)],
            rules=[rule, *(numbers(it, allow=True, access="rwm") for it in boards)],
            nodes=[numbers(it, path=f"/dev/board-{it}") for it in boards], **spec)
        return call(WRAPPER if self.wrapped else self.runtime.program, "--root", self.runtime.root,
                    "run", "--bundle", bundle, "pod")


@pytest.fixture(params=[False, True], ids=["bare", "wrapped"])
def claims(request, runtime):
    return Claims(runtime, request.param)


@pytest.mark.parametrize("rule", [DENY_ALL, ALLOW_ALL], ids=["ordinary", "privileged"])
def test_the_join_hook_opens_the_boards_of_its_leases_and_no_other(claims, node, rule):
    assert output(claims.run("one", rule=rule)).split() == ["120:0"]
    assert output(claims.run("two", "one", rule=rule)).split() == ["120:0", "122:1"]
    seen = claims.run("one", rule=rule, args=("sh", "-c", "ls /dev/board*; echo $FPGALEASE_BOARDS"))
    assert (output(seen).split(), seen.stderr) == (["/dev/board-120:0", "120:0"], "")
    node.ok("bootstrap")
    assert list(node.leases()) == ["one", "two"]


def test_the_join_hook_makes_no_lease(claims, node):
    done = claims.run("one", "gone")
    assert done.returncode != 0 and done.stdout == ""
    node.ok("bootstrap")
    assert list(node.leases()) == ["one", "two"]


def test_a_container_that_a_hook_joins_can_ask_the_wrapper_for_more(runc):
    assert output(Claims(runc, True).run("two", request="MCP=1")).split() == ["121:1", "122:1"]


@pytest.fixture(params=["kubepods", "kubepods.slice"])
def pods(request, node):
    """The kubelet's cgroup, which the test makes."""
    yield CGROUPS / request.param
    node.run("teardown", "--force")
    (CGROUPS / request.param).rmdir()


@pytest.mark.skipif(VIEW != "v2", reason="a v1 guard cannot close a held board to later pods")
def test_by_default_only_a_pod_with_a_lease_opens_a_board(runc, node, pods):
    claims = Claims(runc, wrapped=False)
    node.ok("drain", "122:0")
    pods.mkdir()
    assert node.ok("status")["guards"] == []
    assert len(output(claims.run(rule=ALLOW_ALL, parent=pods)).split()) == 4
    assert node.ok("bootstrap")["guards"] == [str(pods)]
    assert output(claims.run(rule=ALLOW_ALL, parent=pods)) == ""
    for rule in (DENY_ALL, ALLOW_ALL):
        opened = output(claims.run("one", "two", rule=rule, parent=pods))
        assert opened.split() == ["120:0", "122:1"]
    claims.wrapped = True
    assert output(claims.run(request="MCP=1", parent=pods)).split() == ["121:1"]
    assert [it["level"] for it in node.ok("doctor")["findings"] if pods.name in it["message"]] == [
        "ok", "ok"]
    pods.rmdir()
    pods.mkdir()
    assert node.ok("status")["guards"] == []


@pytest.mark.skipif(VIEW != "v1", reason="on v2 the pods are guarded")
def test_on_v1_pods_are_not_guarded_but_the_wrapper_fences_them(runc, node, pods):
    pods.mkdir()
    claims = Claims(runc, wrapped=True)
    assert node.ok("bootstrap")["guards"] == []
    assert output(claims.run("one", parent=pods)).split() == ["120:0"]
    assert output(claims.run(rule=ALLOW_ALL, parent=pods)) == ""
    runc.configure(guard=pods.name)
    assert "fails to start" in node.run("doctor").stdout
