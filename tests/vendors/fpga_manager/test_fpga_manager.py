"""The plugin fpga-manager, with soc_kernel.py for the kernel."""

import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from support.node import wait_until
from support.plugin_check import assert_passes, check
from vendors.openfpgaloader.bitstreams import (
    XC7Z020, cyclone_v_rbf, real, swap_words, xilinx_bin, xilinx_bit)
from vendors.xrt.kernel_tree import KernelTree, compile_tree

ZYNQ = ("f8007000.devcfg", "Xilinx Zynq FPGA Manager", "firmware")
KRIA = ("firmware:zynqmp-firmware:pcap", "Xilinx ZynqMP FPGA Manager", "firmware")
CYCLONE = ("ff706000.fpgamgr", "Altera SOCFPGA FPGA Manager")
K26 = 0x04A49093
REGION = "/soc/base_fpga_region"


def zynq_bit(name):
    return xilinx_bit(name, XC7Z020, "7z020clg400")


def load_of(content):
    return {"event": "load", "sha256": hashlib.sha256(content).hexdigest(), "partial": False}


def zynq_load(name):
    return load_of(swap_words(xilinx_bin(name, XC7Z020)))


def applied(device=""):
    return {"event": "apply", "target": REGION, "device": device}


class Soc(KernelTree):
    def __init__(self, node, id, name, *direct):
        super().__init__(node.dir)
        self.host, self.id, self.record = node, id, node.dir / "record"
        self.firmware, self.overlays, self.mount = (
            node.dir / it for it in ("firmware", "overlays", "kernel"))
        self.overlays.mkdir()
        self.mount.mkdir()
        self.record.touch()
        self.server = subprocess.Popen([sys.executable, Path(__file__).with_name("soc_kernel.py"),
                                        self.mount, self.firmware, self.record, name, *direct])
        wait_until(lambda: self.server.poll() is not None or (self.mount / "manager").exists())

        self.write("class/fpga_manager/fpga0", name="DFL FME FPGA Manager")
        for attribute in (self.mount / "manager").iterdir():
            self.link(f"class/fpga_manager/fpga1/{attribute.name}", attribute)
        self.link("class/fpga_manager/fpga1/device", self.write(f"devices/platform/{id}"))
        self.link("class/fpga_manager/fpga1/of_node",
                  self.write("firmware/devicetree/base/soc/manager", phandle=b"\0\0\0\x09"))
        self.region = self.write(f"firmware/devicetree/base{REGION}", **{"fpga-mgr": b"\0\0\0\x09"})
        self.link("class/fpga_region/region0/of_node", self.region)
        self.link("kernel/config/device-tree/overlays", self.mount / "overlays")
        self.write("devices/soc0", soc_id="0x7")
        if direct:
            self.node("fpga1", "120:60", "class/misc/fpga1")
        self.node("uio0", "121:0")
        self.node("uio1", "121:1")
        self.node("watchdog", "122:0")
        self.configure()

    def configure(self, more="", **fpga):
        self.host.configure(
            f"[type.PL]\nplugin = fpga-manager\nallowed = {self.id}+{self.dev}/uio*\n{self.keys}"
            f"firmware_dir = {self.firmware}\noverlay_dir = {self.overlays}\n{more}", **fpga)

    def overlay(self, name, properties='firmware-name = "any.bit.bin";'):
        (self.overlays / f"{name}.dtbo").write_bytes(compile_tree(
            '/dts-v1/; /plugin/; &{%s} { %s core { compatible = "%s"; }; };'
            % (REGION, properties, name)))

    def events(self):
        return [json.loads(line) for line in self.record.read_text().splitlines()]

    def load(self, ip, content, extension="bit"):
        self.host.add_ip(ip, content=content, extension=extension)
        return self.host.start("c", "--request", f"PL=1:{ip}")

    def release(self, tenant):
        tenant.end()
        self.host.ok("post-complete", "--container", "c")

    def refuses(self, code, content, extension="bit"):
        self.host.add_ip("IP", content=content, extension=extension)
        return self.host.fails(code, "pre-start", "--container", "c", "--request",
                               "PL=1:IP")["message"]


@pytest.fixture
def boot(node):
    if not os.path.exists("/dev/fuse"):
        pytest.skip("the stand-in for the kernel needs /dev/fuse")
    booted = []

    def start(kind):
        booted.append(Soc(node, *kind))
        return booted[0]
    yield start
    for soc in booted:
        subprocess.run(["umount", "--lazy", soc.mount], check=True)
        soc.server.wait()


def test_the_manager_is_a_board_with_the_nodes_that_allowed_gives(node, boot):
    soc = boot(ZYNQ)
    assert [(id, it["model"]) for id, it in node.boards().items()] == [ZYNQ[:2]]
    assert soc.open_to(node.start("c", "--request", "PL=1")) == {"uio0", "uio1", "watchdog"}
    assert soc.open_to(node.start("none")) == {"watchdog"}


def test_tenant_programs_does_not_open_the_manager(node, boot):
    soc = boot(ZYNQ)
    soc.configure("tenant_programs = true\n")
    assert "fpga1" not in soc.open_to(node.start("c", "--request", "PL=1"))


def test_running_fences_follow_a_designs_new_nodes(node, boot):
    soc = boot(ZYNQ)
    bystander, holder = node.start("none"), soc.load("A", zynq_bit("a"))
    soc.node("uio2", "121:2")
    node.add_ip("B", content=zynq_bit("b"), extension="bit")
    node.ok("load", "--container", "c", "--ip", "B")
    assert soc.open_to(holder) == {"uio0", "uio1", "uio2", "watchdog"}
    assert soc.open_to(bystander) == {"watchdog"}


@pytest.mark.parametrize("content, extension", [
    (zynq_bit("a"), "bit"), (xilinx_bin("a", XC7Z020), "bin"),
    (swap_words(xilinx_bin("a", XC7Z020)), "bin"),
], ids=["bit", "bin", "bootgen's bin"])
def test_a_zynq_gets_the_same_swapped_words_from_any_form(boot, content, extension):
    soc = boot(ZYNQ)
    soc.load("A", content, extension)
    assert soc.events() == [zynq_load("a")]
    assert [it.stat().st_mode & 0o777 for it in soc.firmware.iterdir()] == [0o600]


def test_a_cyclone_v_needs_no_overlay_from_the_site(boot):
    soc, image = boot(CYCLONE), real("5ce423.rbf")
    soc.load("A", image, "rbf")
    assert soc.events() == [load_of(image), applied()]


def test_each_ip_gets_its_overlay_after_the_last_is_removed(boot):
    soc = boot(KRIA)
    soc.configure("scrub = never\n")
    soc.overlay("A")
    soc.overlay("default", properties="")
    for ip in "AB":
        soc.release(soc.load(ip, xilinx_bit(ip, K26, "xck26-sfvc784-2LV-c")))
    a, b = (load_of(swap_words(xilinx_bin(ip, K26))) for ip in "AB")
    assert soc.events() == [a, applied("A"), {"event": "remove"}, b, applied("default")]


@pytest.mark.parametrize("kind, content, extension, words", [
    (ZYNQ, xilinx_bit("x", 0x03722093, "7z010clg400"), "bit",
     ["7z010", "0x03722093", "0x03727093"]),
    (ZYNQ, xilinx_bin("x"), "bin", ["0x0362d093", "Zynq-7000"]),
    (ZYNQ, zynq_bit("x")[:-8], "bit", ["cut off"]),
    (KRIA, zynq_bit("x"), "bit", ["7z020", "UltraScale+"]),
    (KRIA, xilinx_bin("x", XC7Z020), "bin", ["0x03727093", "UltraScale+"]),
    (CYCLONE, zynq_bit("x"), "bit", ["7z020", "Cyclone V"]),
    (CYCLONE, b"text", "rbf", ["bitstream"]),
], ids=["other zynq", "artix", "cut", "zynq on kria", "bin on kria", "maker", "text"])
def test_a_wrong_image_is_refused_untouched(boot, kind, content, extension, words):
    soc = boot(kind)
    message = soc.refuses("bad-image", content, extension)
    assert all(word in message for word in words), message
    assert not soc.events() and not soc.firmware.exists()


def test_the_key_part_tells_ultrascale_parts_apart(boot):
    soc = boot(KRIA)
    soc.configure("part = xck26\n")
    message = soc.refuses("bad-image", xilinx_bit("x", 0x04A42093, "xczu3eg-sbva484-1-e"))
    assert "xczu3eg" in message and "xck26" in message


@pytest.mark.parametrize("kind, image, extension", [
    (ZYNQ, zynq_bit, "bit"), (CYCLONE, cyclone_v_rbf, "rbf")], ids=["firmware", "overlay"])
def test_an_image_that_does_not_start_fails_and_the_next_loads(node, boot, kind, image, extension):
    soc = boot(kind)
    assert "write complete error" in soc.refuses("vendor", image("corrupt"), extension)
    assert not list((soc.mount / "overlays").iterdir())
    assert node.ok("bootstrap")["boards"][0]["state"] == "free"
    soc.load("GOOD", image("good"), extension)


@pytest.mark.parametrize("spoil, code, words", [
    (lambda path: path.chmod(0o666), "vendor", "others than root"),
    (lambda path: path.write_bytes(path.read_bytes()[:-9]), "bad-image", "damaged"),
], ids=["writable", "cut"])
def test_an_overlay_that_cannot_be_trusted_is_not_applied(boot, spoil, code, words):
    soc = boot(ZYNQ)
    soc.overlay("IP")
    spoil(soc.overlays / "IP.dtbo")
    assert words in soc.refuses(code, zynq_bit("x"))
    assert not soc.events()


def test_another_programs_design_is_not_pulled_from_under_its_drivers(boot):
    soc = boot(ZYNQ)
    (soc.mount / "overlays/starter-kit").mkdir()
    soc.write(soc.region, **{"firmware-name": b"starter.bit.bin\0"})
    assert "starter.bit.bin" in soc.refuses("vendor", zynq_bit("x"))
    assert not soc.events()


def test_a_scrub_loads_the_repositorys_image_afresh(boot):
    soc = boot(ZYNQ)
    soc.configure("scrub = always\n")
    soc.overlay("A")
    soc.release(soc.load("A", zynq_bit("a")))
    once = [zynq_load("a"), applied("A")]
    assert soc.events() == [*once, {"event": "remove"}, *once]


def test_a_tenants_design_goes_to_no_other_user(node, boot):
    soc = boot(ZYNQ)
    soc.configure("user_images = true\n")
    (node.dir / "own.bit").write_bytes(zynq_bit("own"))
    soc.release(node.start("c", "--request", "PL=1", "--user", "ann", "--account", "root",
                           "--image", node.dir / "own.bit"))
    node.fails("refused", "pre-start", "--container", "c", "--request", "PL=1", "--user", "bob")
    soc.load("A", zynq_bit("a"))
    assert soc.events() == [zynq_load("own"), zynq_load("a")]


def test_scrub_ip_replaces_the_design(node, boot):
    soc = boot(ZYNQ)
    soc.configure("scrub = always\nscrub_ip = BLANK\n")
    node.add_ip("BLANK", content=zynq_bit("blank"), extension="bit")
    soc.release(soc.load("A", zynq_bit("a")))
    assert soc.events()[-1] == zynq_load("blank")


def test_plugin_check_passes(node, boot):
    boot(ZYNQ)
    node.add_ip("GEMM", content=zynq_bit("GEMM"), extension="bit")
    assert_passes(check(node, "PL", "--ip", "GEMM"), "fence")
