"""The dfl plugin through the command, on OPAE's sysfs trees and Intel's image headers."""

import uuid

import pytest
from support.paths import sample
from vendors.dfl.images import OTHER_SHELL
from vendors.dfl.trees import unpack

TREES = {
    # address, model, shell, degrees, the holder's nodes, the other nodes
    "d5005": ("0000:05:00.0", "Intel PAC D5005", "9346116da52d5ca8b06aa9a389ef7c8d", 43.5,
              {"244:0"}, {"245:0"}),
    "a10_dfl": ("0000:05:00.0", "Intel PAC with Arria 10 GX", "f64e598bea11517fa28e7bc65d885104",
                None, {"244:0"}, {"245:0"}),
    "a10_legacy": ("0000:05:00.0", "Intel PAC with Arria 10 GX",
                   "f64e598bea11517fa28e7bc65d885104", 38, {"244:0"},
                   {"245:0", "90:0", "90:1", "10:56"}),
    "n6000": ("0000:01:00.0", "Intel N6000", "98b4d5bc98ba5f4b98d9a2841ccf11b0", 61,
              {"239:0"}, {"240:0", "238:0", "237:0"}),
}
NLB0, NLB3 = "d8424dc4-a4a3-c413-f89e-433683f9040b", "f7df405c-bd7a-cf72-22f1-44b0b93acd18"
LOADED = {"d5005": NLB3, "a10_dfl": NLB0, "a10_legacy": NLB0, "n6000": None}


def numbers(devices):
    return {f"{device['major']}:{device['minor']}" for device in devices}


@pytest.mark.parametrize("name", TREES)
def test_tree(node, name):
    address, model, shell, degrees, tenant_nodes, other_nodes = TREES[name]
    root = unpack(name, node.dir)
    node.add_ip("NLB", content=sample("dfl/nlb0_header.gbs").read_bytes(), extension="gbs")
    node.configure(f"[type.PAC]\nplugin = dfl\nsysfs_root = {root}/sys\ndev_root = {root}/dev\n"
                   "scrub = never\n")

    [board] = node.ok("bootstrap")["boards"]
    assert (board["id"], board["model"], board["state"]) == (address, model, "free")
    assert (board["temperature_c"], board["ip"]) == (degrees, LOADED[name])
    assert numbers(board["devices"]) == tenant_nodes
    assert numbers(board["management_devices"]) == other_nodes

    error = node.fails("bad-image", "pre-start", "--container", "c", "--request", "PAC=1:NLB",
                       "--reprogram")
    assert OTHER_SHELL in error["message"] and str(uuid.UUID(shell)) in error["message"]
    assert node.boards()[address]["state"] == "free"


@pytest.mark.parametrize("name, identity, target", [
    ("nlb0", NLB0, "69528db6-eb31-577a-8c36-68f9faa081f6"),
    ("nlb3", NLB3, "ce489693-98f0-5f33-946d-560708be108a"),
])
def test_inspect(node, name, identity, target):
    file = sample(f"dfl/{name}_header.gbs")
    facts = node.configure("").ok("ip", "inspect", file)
    assert (facts["format"], facts["identity"], facts["target"]) == ("gbs", identity, target)

    cut = node.dir / "cut.gbs"
    for size in (10, 18, 200, file.stat().st_size - 1):
        cut.write_bytes(file.read_bytes()[:size])
        assert "cut off" in node.fails("bad-image", "ip", "inspect", cut)["message"]
