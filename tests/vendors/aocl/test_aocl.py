"""The aocl plugin through the command, with a stand-in that replays what aocl prints."""

import os
import shutil
import stat
from pathlib import Path

import pytest
from support.paths import sample
from support.plugin_check import assert_passes, check
from vendors.aocl.images import aocx, identity
from vendors.dfl.images import OTHER_SHELL, SHELL, gbs
from vendors.dfl.trees import unpack

A, B = "0000:10:00.0", "0000:11:00.0"


class Sdk:
    def __init__(self, node):
        self.node = node
        self.dir, self.dev, self.package = node.dir / "sdk", node.dir / "dev", node.dir / "bsp"
        self.sys = node.dir / "sys"
        for path in (self.dir / "bin", self.dir / "answers", self.dev):
            path.mkdir(parents=True)
        shutil.copy(Path(__file__).parent / "aocl", self.dir / "bin")
        for variant in ("a10gx", "a10gx_hostch"):
            (self.package / "hardware" / variant).mkdir(parents=True)
            (self.package / "hardware" / variant / "board_spec.xml").write_text(
                f'<?xml version="1.0"?>\n<board version="18.1" name="{variant}">\n</board>\n')
        self.answer("diagnose-any", "FPGA temperature = 51.5 degrees C.\n\nDIAGNOSTIC_PASSED\n")
        self.answer("program-any", "Start to program the device ...\nProgram succeed. \n")
        for ip in ("GEMM", "LZO"):
            node.add_ip(ip, content=aocx(ip), extension="aocx")

    def answer(self, name, text, status=0):
        (self.dir / "answers" / name).write_text(text)
        (self.dir / "answers" / f"{name}.status").write_text(str(status))

    def add_node(self, name, minor):
        os.mknod(self.dev / name, stat.S_IFCHR | 0o666, os.makedev(120, minor))
        return self.dev / name

    def block(self, number, row):
        return (f"{'-' * 68}\nDevice Name:\nacl{number}\n \nBSP Install Location:\n{self.package}\n"
                f"\nVendor: Intel Corp\n\nPhysical Dev Name   Status   Information\n\n{row}\n\n"
                f"DIAGNOSTIC_PASSED\n{'-' * 68}\n")

    def add_boards(self, count):
        self.answer("diagnose", "".join(
            self.block(n, f"acla10_ref{n}   Passed   Arria 10 (acla10_ref{n})\n"
                          f"    PCIe dev_id = 2494, bus:slot.func = {16 + n:02x}:00.00, Gen3 x8")
            for n in range(count)))
        return [self.add_node(f"acla10_ref{n}", n) for n in range(count)]

    def section(self, name="CL", plugin="aocl"):
        return (f"[type.{name}]\nplugin = {plugin}\nsysfs_root = {self.sys}\n"
                f"dev_root = {self.dev}\n" + f"sdk_root = {self.dir}\n" * (plugin == "aocl"))

    def start(self, keys=""):
        self.node.configure(self.section() + keys).ok("bootstrap")

    def calls(self):
        """Verb and alias of each call since the last look."""
        log = self.dir / "calls"
        lines = log.read_text().splitlines() if log.exists() else []
        log.write_text("")
        return [" ".join(line.split()[:2]) for line in lines]

    def loaded(self, alias):
        return (self.dir / f"loaded-{alias}").read_bytes()


@pytest.fixture
def sdk(node):
    return Sdk(node)


@pytest.mark.parametrize("output, name, address, model, package", [
    ("diagnose_17.0_nallatech.txt", "aclnalla_pcie0", "0000:02:00.0", "nalla_pcie",
     "/home/fpga/intelFPGA_pro/17.0/hld/board/nalla_pcie"),
    ("list-devices_18_a10ref.txt", "acla10_ref0", "0000:3b:00.0", "Arria 10 Reference Platform",
     "/opt/intelFPGA_pro/18/hld/board/a10_ref"),
])
def test_published_outputs(node, sdk, output, name, address, model, package):
    sdk.answer("diagnose", sample(f"aocl/{output}").read_text(), status=1)
    path = sdk.add_node(name, 0)
    sdk.start()
    assert node.boards()[address]["model"] == model

    tenant = node.start("c", "--request", "CL=1:GEMM")
    assert tenant.can_open(path)
    assert sdk.loaded("acl0") == aocx("GEMM")
    assert tenant.lease["env"]["AOCL_BOARD_PACKAGE_ROOT"] == package
    assert tenant.lease["env"]["INTELFPGAOCLSDKROOT"] == str(sdk.dir)


def test_each_of_32_boards_has_its_own_alias_and_fence(node, sdk):
    paths = sdk.add_boards(32)
    sdk.start()
    assert len(node.boards()) == 32
    for number in (4, 10, 31):
        sdk.calls()
        tenant = node.start(f"c{number}", "--board", f"0000:{16 + number:02x}:00.0", "--ip", "GEMM")
        assert [call for call in sdk.calls() if "program" in call] == [f"program acl{number}"]
        assert [path for path in paths if tenant.can_open(path)] == [paths[number]]


def test_nodes_that_are_not_offered_or_not_listed_are_fenced(node, sdk):
    paths = sdk.add_boards(2)
    sdk.start(f"allowed = {A}\n")
    paths.append(sdk.add_node("acls10_ref0", 9))
    tenant = node.start("c", "--request", "CL=1")
    assert [tenant.can_open(path) for path in paths] == [True, False, False]


def test_a_leased_board_is_never_diagnosed(node, sdk):
    sdk.add_boards(2)
    sdk.start()
    node.start("c", "--board", A, "--ip", "GEMM")
    sdk.calls()
    node.ok("bootstrap")
    node.run("doctor")
    node.start("d", "--board", B, "--ip", "LZO")
    node.ok("reacquire", "--container", "c")
    node.ok("post-complete", "--container", "d")
    assert set(sdk.calls()) <= {"diagnose acl1", "program acl1"}


def test_a_board_of_another_type_is_not_diagnosed_either(node, sdk):
    sdk.add_boards(2)
    sdk.start(f"allowed = {A}\n{sdk.section('OTHER')}allowed = {B}\n")
    node.start("c", "--request", "OTHER=1")
    sdk.calls()
    node.ok("bootstrap")
    assert set(sdk.calls()) <= {"diagnose acl0"}


def test_an_alias_is_not_used_once_a_board_has_gone(node, sdk):
    paths = sdk.add_boards(3)
    sdk.start()
    node.start("busy", "--board", "0000:12:00.0")
    paths[0].unlink()
    sdk.calls()
    node.ok("bootstrap")
    assert [board["state"] for board in node.boards().values()] == ["missing", "free", "leased"]
    error = node.fails("vendor", "pre-start", "--container", "c", "--board", B, "--ip", "GEMM")
    assert "come or gone" in error["message"]
    assert sdk.calls() == []


def test_a_board_is_of_use_once_aocl_lists_it(node, sdk):
    sdk.add_boards(1)
    listing = (sdk.dir / "answers/diagnose").read_text()
    sdk.answer("diagnose", "No devices attached for package\n", status=1)
    sdk.start()
    assert "did not list acla10_ref0" in node.boards()["acla10_ref0"]["reason"]

    sdk.answer("diagnose", listing)
    node.ok("bootstrap")
    assert node.start("c", "--request", "CL=1:GEMM").lease["boards"][0]["id"] == A


def test_a_missing_sdk_is_named(node, sdk):
    shutil.rmtree(sdk.dir)
    assert f"{sdk.dir}/bin/aocl" in node.configure(sdk.section()).run("bootstrap").stderr


@pytest.mark.parametrize("said, status", [("Error programming device.\n", 1),
                                          ("Program failed. \n", 0), ("", 0)])
def test_a_failed_load_is_believed_whatever_the_exit_status(node, sdk, said, status):
    sdk.add_boards(1)
    sdk.answer("program-any", said, status)
    sdk.start()
    error = node.fails("vendor", "pre-start", "--container", "c", "--request", "CL=1:GEMM")
    assert said.strip() in error["message"]
    assert node.boards()[A]["ip"] is None


@pytest.mark.parametrize("keys, image, words", [
    ("", aocx("X", "s10gx"), ["s10gx", "a10gx or a10gx_hostch"]),
    ("variant = a10gx\n", aocx("X", "a10gx_hostch"), ["a10gx_hostch", "takes a10gx;"]),
    ("", aocx("X", "EmulatorDevice", hardware=False), ["EmulatorDevice", "no bitstream"]),
    ("", aocx("X")[:-1], ["cut off"]),
    ("", gbs("X"), ["X"]),
], ids=["package", "variant", "emulator", "cut", "gbs"])
def test_an_unfit_image_never_reaches_aocl(node, sdk, keys, image, words):
    sdk.add_boards(1)
    node.add_ip("X", content=image, extension="aocx")
    sdk.start(keys)
    error = node.fails("bad-image", "pre-start", "--container", "c", "--request", "CL=1:X")
    assert all(word in error["message"] for word in words), error
    assert "program acl0" not in sdk.calls()


def test_a_board_that_fails_its_diagnostic_is_quarantined(node, sdk):
    sdk.add_boards(2)
    sdk.answer("diagnose-acl1", "Memory test: 3 errors\nDIAGNOSTIC_FAILED\n")
    sdk.start()
    boards = node.boards()
    assert (boards[A]["state"], boards[A]["temperature_c"]) == ("free", 51.5)
    assert boards[B]["state"] == "quarantined" and "3 errors" in boards[B]["reason"]


def test_a_scrub_loads_the_packages_own_image(node, sdk):
    sdk.add_boards(1)
    (sdk.package / "board_env.xml").write_text(
        '<board_env name="a10">\n<hardware dir="hardware" default="a10gx"></hardware>')
    (sdk.package / "bringup/aocxs").mkdir(parents=True)
    (sdk.package / "bringup/aocxs/a10gx.aocx").write_bytes(aocx("default"))
    sdk.start("scrub = always\n")
    node.start("c", "--request", "CL=1:GEMM")
    node.ok("post-complete", "--container", "c")
    assert sdk.loaded("acl0") == aocx("default")
    assert (node.boards()[A]["state"], node.boards()[A]["ip"]) == ("free", None)


@pytest.mark.parametrize("keys", ["", "assume_unchanged = true\n"])
def test_without_the_packages_image_another_user_gets_a_fresh_load_or_no_board(node, sdk, keys):
    sdk.add_boards(1)
    sdk.start(f"user_images = true\n{keys}")
    (node.dir / "own.aocx").write_bytes(aocx("own"))
    for user, image in (("ann", ["--ip", "GEMM"]), ("bob", []),
                        ("bob", ["--image", node.dir / "own.aocx"])):
        sdk.calls()
        node.start("c", "--board", A, "--user", user, "--account", "root", *image)
        node.ok("post-complete", "--container", "c")
        assert sdk.calls().count("program acl0") == 1
    node.fails("refused", "pre-start", "--container", "c", "--board", A, "--user", "ann")


@pytest.fixture
def pac(sdk):
    sdk.sys = unpack("d5005", sdk.node.dir) / "sys"
    sdk.answer("diagnose", sdk.block(0, "pac_f400000   Passed   Intel PAC Platform (pac_f400000)\n"
                                        "     PCIe 05:00.0\n     USM not supported"))


def test_an_image_for_another_shell_of_a_dfl_card_is_refused(node, sdk, pac):
    node.add_ip("X", content=aocx("X", gbs=gbs("X", OTHER_SHELL)), extension="aocx")
    sdk.start()
    error = node.fails("bad-image", "pre-start", "--container", "c", "--request", "CL=1:X")
    assert OTHER_SHELL in error["message"] and SHELL in error["message"]


@pytest.mark.parametrize("first, second", [("aocl", "dfl"), ("dfl", "aocl")])
def test_a_card_that_both_plugins_see_is_one_board(node, sdk, pac, first, second):
    node.configure(sdk.section("FIRST", first) + sdk.section("SECOND", second)).ok("bootstrap")
    assert [(board["id"], board["type"]) for board in node.ok("status")["boards"]] == [
        ("0000:05:00.0", "FIRST")]


@pytest.mark.parametrize("bits", [32, 64])
def test_inspect(node, bits):
    file = node.dir / "x.aocx"
    image = aocx("GEMM", "ofs_n6001", gbs("GEMM"), bits=bits)
    file.write_bytes(image)
    facts = node.configure("").ok("ip", "inspect", file)
    assert (facts["format"], facts["identity"], facts["target"]) == (
        "aocx", identity("GEMM"), "ofs_n6001")
    for size in (5, 60, len(image) // 2, len(image) - 1):
        file.write_bytes(image[:size])
        assert "cut off" in node.fails("bad-image", "ip", "inspect", file)["message"]


def test_plugin_check_passes(node, sdk):
    sdk.add_boards(1)
    sdk.start()
    assert_passes(check(node, "CL", "--ip", "GEMM"), "health", "fence")
