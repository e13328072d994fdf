"""A Kria's slots as regions, with a stand-in for dfx-mgr."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from support.plugin_check import assert_passes, check
from vendors.xrt.kernel_tree import KernelTree

FIRST, SECOND = "k26_2rp-slot0", "k26_2rp-slot1"


class Kria(KernelTree):
    def __init__(self, node):
        super().__init__(node.dir)
        self.base, self.daemon = node.dir / "firmware/k26_2rp", node.dir / "daemon.json"
        self.base.mkdir(parents=True)
        (self.base / "shell.json").write_text(json.dumps(
            {"shell_type": "PL_DFX", "num_pl_slots": 2, "device_name": "a0010000.dfx_manager"}))
        (self.base / "pl.dtbo").write_text("a0010000.dfx_manager")
        for name in ("AES", "FFT"):
            self.install(name, 0, 1)
        self.daemon.write_text(json.dumps({"known": ["AES", "FFT"], "base": None, "slots": {},
                                           "loads": []}))
        self.tool = shutil.copy(Path(__file__).with_name("dfx-mgr-client"), node.dir)
        node.configure(f"[type.KV]\nplugin = dfx-mgr\nbase = {self.base}\ntool = {self.tool}\n"
                       f"{self.keys}")

    def install(self, name, *slots, bits=None, listed=True):
        for slot in slots:
            directory, device = self.base / name / f"{name}_slot{slot}", f"8{slot}000000.{name}"
            directory.mkdir(parents=True, exist_ok=True)
            (directory / f"{name}.bit.bin").write_text(bits or f"{name} for {slot}")
            (directory / f"{name}.dtbo").write_text(device)
            (directory / "accel.json").write_text(json.dumps(
                {"accel_type": "SIHA_PL_DFX", "accel_devices": [{"dev_name": device}] * listed}))

    def loads(self):
        return json.loads(self.daemon.read_text())["loads"]

    def devices_open_to(self, tenant):
        nodes = self.open_to(tenant)
        return {path.parent.parent.name for path in self.sys.glob("bus/platform/devices/*/uio/*")
                if path.name in nodes}


@pytest.fixture
def kria(node):
    return Kria(node)


def test_each_slot_is_loaded_and_fenced_by_itself(node, kria):
    second = node.start("second", "--board", SECOND, "--ip", "AES")
    first = node.start("first", "--request", "KV=1:AES")
    assert kria.loads() == ["1: AES for 1", "0: AES for 0"]
    assert [(it["card"], it["ip"]) for it in node.boards().values()] == [("k26_2rp", "AES")] * 2
    node.ok("load", "--container", "second", "--ip", "FFT")
    assert kria.loads()[2:] == ["1: FFT for 1"]
    assert kria.devices_open_to(first) == {"80000000.AES"}
    assert kria.devices_open_to(second) == {"81000000.FFT"}
    assert kria.devices_open_to(node.start("none")) == set()


def test_a_slot_is_loaded_again_for_another_user_or_build(node, kria):
    def reprogrammed(user):
        lease = node.ok("pre-start", "--container", "c", "--user", user, "--board", FIRST,
                        "--ip", "AES")
        node.ok("post-complete", "--container", "c")
        return lease["boards"][0]["reprogrammed"]

    assert [reprogrammed(user) for user in ("ann", "ann", "bob")] == [True, False, True]
    kria.install("AES", 0, bits="a later build")
    assert reprogrammed("bob") and kria.loads()[-1] == "0: a later build"


def test_the_whole_card(node, kria):
    tenant = node.start("c", "--request", "KV=1:FFT", "--whole-card")
    assert kria.devices_open_to(tenant) == {"80000000.FFT", "81000000.FFT"}


def test_an_accelerator_goes_to_a_slot_that_it_was_built_for(node, kria):
    kria.install("FIR", 1)
    assert node.start("c", "--request", "KV=1:FIR").lease["boards"][0]["id"] == SECOND


@pytest.mark.parametrize("ip, code, words", [
    ("NONE", "unavailable", "NONE"), ("fpgalease-0", "unavailable", "fpgalease-0"),
    ("BARE", "bad-image", "accel_devices"), ("BROKEN", "vendor", "Unable to load"),
    ("LOOSE", "vendor", "LOOSE.dtbo"),
])
def test_accelerators_that_are_not_loaded(node, kria, ip, code, words):
    kria.install("BARE", 0, listed=False)
    kria.install("BROKEN", 0, bits="broken")
    kria.install("LOOSE", 0)
    (kria.base / "LOOSE/LOOSE_slot0/LOOSE.dtbo").chmod(0o666)
    request = ("pre-start", "--container", "c", "--board", FIRST, "--ip")
    assert words in node.fails(code, *request, ip)["message"]
    node.ok(*request, "AES")
    assert kria.loads() == ["0: AES for 0"]


def test_a_slot_that_another_program_has_loaded_is_fenced_and_left_alone(node, kria):
    subprocess.run([kria.tool, "-loadByName", "FFT"], check=True)
    tenant = node.start("c", "--request", "KV=1:AES")
    assert kria.devices_open_to(tenant) == {"81000000.AES"}
    assert kria.loads() == ["0: FFT for 0", "1: AES for 1"]


@pytest.mark.parametrize("shell", ["", "[1]", '{"shell_type": "XRT_FLAT", "num_pl_slots": 1}'])
def test_a_base_without_slots_is_a_mistake_in_the_file(node, kria, shell):
    (kria.base / "shell.json").write_text(shell)
    assert "base: " in node.fails("config", "bootstrap")["message"]


def test_plugin_check_passes(node, kria):
    assert_passes(check(node, "KV", "--ip", "AES"), "read-back", "fence")
