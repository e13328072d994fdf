"""Bundles whose own nodes, rules, mounts or annotations bear on boards."""

import json
import os
from pathlib import Path

import pytest
from runtimes.bundles import ALLOW_ALL, DENY_ALL, call, holders, numbers, output

GIVEN = {"rules": [DENY_ALL, numbers("121:1", allow=True, access="rwm")],
         "nodes": [numbers("121:1", path="/dev/given")]}


def test_a_node_that_is_left_out_is_named_with_how_to_ask(runc, node):
    done = runc.run("probe", **GIVEN)
    assert output(done) == "" and "/dev/given" in done.stderr and "fpgalease.request" in done.stderr
    runc.ok("--log", node.dir / "log", "run", "-b", runc.bundle("true", **GIVEN), "a")
    assert "/dev/given" in (node.dir / "log").read_text()
    done = runc.run("probe", rules=[ALLOW_ALL], nodes=GIVEN["nodes"])
    assert (output(done), done.stderr) == ("", "")


def denying(major, access="rwm"):
    return [ALLOW_ALL, {"allow": False, "type": "c", "major": major, "access": access}]


@pytest.mark.parametrize("access", ["rwm", "m"])
def test_a_wildcard_that_denies_the_board_is_named_before_programming(runc, node, access):
    done = runc.run("true", request="DCP=1:GEMM", rules=denying(122, access))
    assert done.returncode == 77 and '"major":122' in done.stderr
    assert not node.leases() and "GEMM" not in [it["ip"] for it in node.boards().values()]


@pytest.mark.parametrize("rules", [denying(120), [DENY_ALL, denying(122)[1]]],
                         ids=["other major", "after a denial of all"])
def test_other_wildcards_do_not_hinder(runtime, node, rules):
    runtime.start("a", request="DCP=1:GEMM", rules=rules)
    assert runtime.create("a", request="DCP=1:GEMM", rules=rules).returncode != 0
    assert runtime.opens("a") == ["122:0"] and holders(node) == {"122:0": "a"}


@pytest.mark.parametrize("types", [None, "\n"], ids=["boards listed", "boards forgotten"])
def test_a_bundle_used_again_on_a_disabled_node_has_nothing_of_its_lease(runtime, types):
    bundle = runtime.bundle("sh", "-c", "probe; ls /dev; env", request="MCP=1:GEMM")
    assert "fpga-120-0" in runtime.ok("run", "-b", bundle, "a")
    spec = json.loads((bundle / "config.json").read_text())
    (bundle / "config.json").write_text(json.dumps({**spec, "annotations": {}}))
    runtime.configure(types, enabled="false")
    said = runtime.ok("run", "-b", bundle, "a") + (bundle / "config.json").read_text()
    assert "120:0" not in said and "fpga-120" not in said and "FPGALEASE" not in said


@pytest.mark.parametrize("flags", [["--force", "--regex"], ["-fr"]], ids=" ".join)
def test_delete_by_a_pattern_releases_each_container(runc, node, require, flags):
    require("crun")
    runc.program = "/usr/bin/crun"
    runc.configure()
    for container, request in (("job1", "MCP=1"), ("job2", "MCP=1"), ("other", "DCP=1")):
        runc.start(container, request=request)
    runc.ok("delete", *flags, "job.*")
    assert holders(node) == {"122:0": "other"} and len(node.leases()) == 1


@pytest.mark.parametrize("key", ["io.kubernetes.cri.container-type",
                                 "io.kubernetes.cri-o.ContainerType"])
def test_a_pods_sandbox_gets_no_board_and_is_fenced(runc, key):
    for kind, opens in (("sandbox", []), ("container", ["120:0"])):
        done = runc.run("probe", request="MCP=1", rules=[ALLOW_ALL], annotations={key: kind})
        assert output(done).split() == opens


def test_text_beyond_ascii_reaches_the_container_unchanged(runtime):
    config = runtime.bundle("sh", "-c", "echo $WORD; probe", request="MCP=1",
                            env=["WORD=größe✓"]) / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()), ensure_ascii=False))
    assert runtime.ok("run", "-b", config.parent, "a").split() == ["größe✓", "120:0"]


def mounting(source, destination, groups=()):
    def change(spec):
        spec["mounts"].append({"destination": destination, "source": str(source),
                               "options": ["rbind"]})
        spec["process"]["user"]["additionalGids"] = list(groups)
    return change


@pytest.fixture
def dev():
    """A /dev of the test's own, so that a runtime which mounts it cannot change the host's."""
    output(call("mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", "/dev"))
    for name, minor in (("null", 3), ("zero", 5), ("urandom", 9)):
        output(call("mknod", "-m", "666", f"/dev/{name}", "c", 1, minor, input=""))
    yield Path("/dev")
    output(call("umount", "--lazy", "/dev"))


@pytest.fixture
def folder(runtime, dev):
    """Two boards that only root and the group 44 can open."""
    path = dev / "dri"
    path.mkdir()
    for minor in range(2):
        output(call("mknod", "-m", "660", path / f"card{minor}", "c", 120, minor))
        os.chown(path / f"card{minor}", 0, 44)
    runtime.configure(f"[type.MCP]\nplugin = sim\nallowed = {path}/card*\n")
    return path


@pytest.mark.parametrize("whole", [True, False], ids=["/dev", "a folder"])
def test_a_mounted_node_opens_or_is_named(runtime, node, folder, whole):
    place = "/dev" if whole else str(folder)
    probe = ("sh", "-c", "probe /dev/dri/*; echo ${FPGALEASE_DEVICES##*/}")
    done = runtime.run(*probe, request="MCP=1", uid=1000, change=mounting(place, place))
    assert done.returncode == 69 and f"{folder}/card0, which is closed" in done.stderr
    assert not node.leases()
    done = runtime.run(*probe, request="MCP=1", uid=1000, change=mounting(place, place, [44]))
    opened, held = output(done).split()
    assert opened == held
    st = (folder / "card0").stat()
    assert (st.st_uid, st.st_gid, st.st_mode & 0o777) == (0, 44, 0o660)


def test_a_node_that_the_mounted_dev_lacks_is_named(runtime, node, dev):
    done = runtime.run("true", request="MCP=1", change=mounting("/dev", "/dev"))
    assert done.returncode == 69 and "/dev/fpga-120-0, which is missing" in done.stderr
    assert not node.leases()
