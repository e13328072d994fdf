"""What an OCI container sees of a DFL card. OPAE drops a card whose FME has no node."""

import pytest
from runtimes.bundles import ALLOW_ALL, DENY_ALL, Runtime, output
from runtimes.rootfs import make_rootfs
from vendors.xrt.kernel_tree import KernelTree


@pytest.mark.parametrize("rule", [DENY_ALL, ALLOW_ALL], ids=["plain", "privileged"])
def test_the_holder_sees_its_fme_and_cannot_open_it(shared_node, rule):
    node, tree = shared_node, KernelTree(shared_node.dir)
    for index in range(2):
        function = tree.write(f"devices/pci0000:00/0000:0{index + 1}:00.0", vendor="0x8086",
                              device="0x0b2b")
        region = function / f"fpga_region/region{index}"
        tree.link(f"class/fpga_region/region{index}", region)
        tree.link(f"bus/pci/devices/{function.name}", function)
        tree.node(f"dfl-port.{index}", f"120:{index}", region / f"dfl-port.{index}")
        tree.write(region / f"dfl-port.{index}", id=0, afu_id="d8" * 16)
        tree.node(f"dfl-fme.{index}", f"121:{index}", region / f"dfl-fme.{index}")
    runtime = Runtime("runc", node, make_rootfs(node.dir / "rootfs"))
    runtime.configure(f"[type.PAC]\nplugin = dfl\nsysfs_root = {tree.sys}\nscrub = never\n")
    script = "stat -c '%n %F' /dev/dfl-*; cat /dev/dfl-* 2>&1; true"
    try:
        said = output(runtime.run("sh", "-c", script, request="PAC=1", rules=[rule])).splitlines()
    finally:
        runtime.close()
    assert said[:2] == [f"/dev/dfl-{it}.0 character special file" for it in ("fme", "port")]
    assert [line.rpartition(": ")[2] for line in said[2:]] == [
        "Operation not permitted", "No such device or address"]
