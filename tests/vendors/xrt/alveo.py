"""Alveo cards as xocl and xclmgmt show them, and images for them."""

import shutil
import struct
import uuid

from vendors.xrt.kernel_tree import KernelTree, compile_tree

SHELL = "xilinx_u250_gen3x16_xdma_shell_4_1"
PLATFORM = "xilinx_u250_gen3x16_xdma_4_1_202210_1"
INTERFACE = "12c8fafb-0632-499d-b1c0-c6676271b8a6"
BITSTREAM, METADATA = 0, 20


def identity(name):
    return str(uuid.uuid5(uuid.NAMESPACE_OID, name))


def xclbin(name, interface=INTERFACE, platform=PLATFORM, timestamp=0, mode=1, design=b"design"):
    sections = [(BITSTREAM, design)]
    if interface:
        sections.append((METADATA, compile_tree(
            '/dts-v1/; / { interfaces { i0 { interface_uuid = "%s"; }; }; };'
            % interface.replace("-", ""))))
    table, body = b"", b""
    start = 456 + 40 * len(sections)
    for kind, content in sections:
        table += struct.pack("<I16s4xQQ", kind, b"", start + len(body), len(content))
        body += content
    return struct.pack(
        "<8si292xQQQHBBH2x16x64s16s16xI4x", b"xclbin2", -1, start + len(body), 0, timestamp,
        0, 2, 13, mode, platform.encode(), uuid.UUID(identity(name)).bytes, len(sections),
    ) + table + body


class Alveos(KernelTree):
    def function(self, address, driver, **attributes):
        directory = self.write(f"devices/pci0000:00/{address}", **attributes)
        self.link(f"bus/pci/devices/{address}", directory)
        self.link(f"bus/pci/drivers/{driver}/{address}", directory)
        self.write(f"bus/pci/drivers/{driver}", bind="", module="")
        return directory

    def gpu(self, address, minor):
        directory = self.function(address, "amdgpu", vendor="0x1002")
        self.node(f"dri/renderD{minor}", f"120:{minor}", directory / f"drm/renderD{minor}")

    def manager(self, slot, index):
        directory = self.function(f"{slot}.0", "xclmgmt", vendor="0x10ee", mgmt_pf="")
        self.node(f"xclmgmt{index}", f"121:{index}", directory / f"xrt_mgmt/xclmgmt{index}")
        self.subdevice(directory, f"flash.m{index}.0", f"122:{index}")

    def subdevice(self, directory, name, number):
        kind, side = name.rsplit(".", 2)[0], name.rsplit(".", 2)[1][0]
        group = {"u": "xrt_user", "m": "xrt_mgmt"}[side]
        self.node(f"xfpga/{name}", number, directory / f"{kind}.{side}.0/{group}/xfpga!{name}")

    def card(self, slot, index, numa_node=-1):
        """Its render node is renderD(129 + index). Returns the user function's directory."""
        self.manager(slot, index)
        user = self.function(
            f"{slot}.1", "xocl", vendor="0x10ee", user_pf="", numa_node=numa_node, ready="0x1",
            dev_offline=0, device_bad_state=0, xclbinuuid=uuid.UUID(int=0), events=b"",
            interface_uuids="0" * 31 + "1\n" + INTERFACE.replace("-", ""))
        self.write(user / "rom.u.0", VBNV=SHELL, timestamp=0, uuid="f8" * 16)
        self.write(user / "xmc.u.0", xmc_fpga_temp=47)
        self.write(user / "firewall.u.0", status=0)
        self.render_node(user / "drm", 129 + index)
        self.node(f"dri/card{1 + index}", f"120:{1 + index}", user / f"drm/card{1 + index}")
        (user / f"drm/controlD{65 + index}").symlink_to(f"card{1 + index}")
        self.subdevice(user, f"dma.qdma.u{index}.0", f"123:{index}")
        self.subdevice(user, f"mailbox.u{index}.0", f"124:{index}")
        return user

    def begin_reset(self, user):
        """As xocl_reset_notify: of the driver's files, user_pf stays. Returns what ends it."""
        aside = self.write("aside")
        names = ["dev_offline", "ready", "xclbinuuid", "interface_uuids", "device_bad_state", "drm"]
        for name in names:
            (user / name).rename(aside / name)
        return lambda: [(aside / name).rename(user / name) for name in reversed(names)]

    def leave_base_only(self, user, name):
        """The DMA engine and the second interface id of a two-stage card come with its shell."""
        shutil.rmtree(user / "dma.qdma.u.0")
        self.write(user, interface_uuids="0" * 31 + "1")
        self.write(user / "rom.u.0", VBNV=name)

    def render_node(self, drm, minor):
        return self.node(f"dri/renderD{minor}", f"120:{minor}", drm / f"renderD{minor}")
