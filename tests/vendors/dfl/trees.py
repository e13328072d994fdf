"""The sysfs trees that OPAE tests itself with. Their device nodes are plain files."""

import subprocess

from support.paths import sample
from vendors.xrt.kernel_tree import KernelTree


def unpack(name, directory):
    """Returns the directory that holds sys and dev."""
    subprocess.run(["tar", "-x", "--no-same-owner", "-C", directory, "-f",
                    sample(f"dfl/sysfs_{name}.tar.gz")], check=True)
    return directory / "tmp"


def dfl_cards(node):
    """Makes a sysfs tree with two cards, and returns the section of their type."""
    tree = KernelTree(node.dir)
    for index in range(2):
        function = tree.write(f"devices/pci0000:00/0000:0{index + 1}:00.0", vendor="0x8086",
                              device="0x0b2b")
        region = function / f"fpga_region/region{index}"
        tree.link(f"class/fpga_region/region{index}", region)
        tree.link(f"bus/pci/devices/{function.name}", function)
        tree.node(f"dfl-port.{index}", f"120:{index}", region / f"dfl-port.{index}")
        tree.write(region / f"dfl-port.{index}", id=0, afu_id="d8" * 16)
        tree.node(f"dfl-fme.{index}", f"121:{index}", region / f"dfl-fme.{index}")
    return f"[type.PAC]\nplugin = dfl\nsysfs_root = {tree.sys}\nscrub = never\n"
