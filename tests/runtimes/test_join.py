"""Containers that join a held lease with the annotation fpgalease.lease."""

import pytest
from runtimes.bundles import ALLOW_ALL, DENY_ALL, holders, output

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
