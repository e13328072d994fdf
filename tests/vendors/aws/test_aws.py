"""The plugin aws, with a sysfs tree and a stand-in for the SDK's tool."""

import shutil
from pathlib import Path

import pytest
from support.node import wait_until
from support.plugin_check import assert_passes, check
from vendors.xrt.kernel_tree import KernelTree

# In the SDK's order. Sorted as version numbers, 3a would come before 34.
A, B = "0000:34:00.0", "0000:3a:00.0"
GEMM, FFT = "agfi-0123456789abcdef0", "agfi-0fedcba9876543210"


class Instance(KernelTree):
    def __init__(self, node):
        super().__init__(node.dir)
        self.host, self.tool = node, shutil.copy(Path(__file__).parent / "fpga-local-cmd", node.dir)
        self.function("0000:00:05.1", device="0xec20")  # Amazon's network card
        self.managers = {}
        for index, board in enumerate((A, B)):
            application = self.function(board, device="0x9048", numa_node=index)
            self.node(f"xdma{index}_h2c_0", f"120:{index}", application / f"xdma/xdma{index}_h2c_0")
            self.managers[board] = self.function(board[:-1] + "1", device="0x9248",
                                                 numa_node=index, events=b"")
            self.node(f"uio{index}", f"121:{index}", self.managers[board] / f"uio/uio{index}")
        for ip, agfi in (("GEMM", GEMM), ("FFT", FFT)):
            node.add_ip(ip, content=f"{agfi}\n".encode(), extension="agfi")
        self.configure()

    def function(self, address, **attributes):
        directory = self.write(f"devices/pci0000:00/{address}", vendor="0x1d0f", **attributes)
        self.link(f"bus/pci/devices/{address}", directory)
        return directory

    def configure(self, more=""):
        self.host.configure(f"[type.F2]\nplugin = aws\ntool = {self.tool}\n{self.keys}{more}")

    def set(self, board, **state):
        self.write(self.managers[board], **state)

    def events(self, board):
        return (self.managers[board] / "events").read_text().splitlines()

    def use(self, board, *request):
        tenant = self.host.start("c", "--board", board, *request)
        tenant.end()
        self.host.run("post-complete", "--container", "c")
        return tenant.lease

    def refuses(self, code, ip="GEMM"):
        return self.host.fails(code, "pre-start", "--container", "refused", "--board", A,
                               "--ip", ip)["message"]


@pytest.fixture
def instance(node):
    return Instance(node)


def test_slots_are_boards_with_the_image_that_they_carry(node, instance):
    instance.set(A, empty_name="No AFI")
    instance.set(B, state=f"{FFT} 0 0")
    assert [(it["id"], it["model"], it["numa_node"], it["state"], it["ip"])
            for it in node.ok("bootstrap")["boards"]] == [
        (A, "AWS F2", 0, "free", None), (B, "AWS F2", 1, "free", FFT)]


def test_the_leased_slot_is_loaded_and_named_to_the_holder(instance):
    assert instance.use(B, "--ip", "GEMM")["env"]["FPGALEASE_AWS_SLOTS"] == "1"
    assert (instance.events(A), instance.events(B)) == ([], [f"load {GEMM}"])


def test_a_lease_of_two_slots(node, instance):
    env = node.start("c", "--request", "F2=2:GEMM").lease["env"]
    assert dict(zip(env["FPGALEASE_BOARDS"].split(","), env["FPGALEASE_AWS_SLOTS"].split(","),
                    strict=True)) == {A: "0", B: "1"}
    assert instance.events(A) == instance.events(B) == [f"load {GEMM}"]


def test_a_load_is_skipped_for_the_same_user_only_while_the_slot_reads_it_back(instance):
    for _ in range(2):
        instance.use(A, "--ip", "GEMM", "--user", "ann")
    assert instance.events(A) == [f"load {GEMM}"]
    instance.set(A, state=f"{FFT} 0 0")
    instance.use(A, "--ip", "GEMM", "--user", "ann")
    assert instance.events(A)[-1] == f"load {GEMM}" and len(instance.events(A)) > 1


def test_another_user_gets_a_cleared_slot(instance):
    instance.use(A, "--ip", "GEMM", "--user", "ann")
    instance.use(A, "--ip", "GEMM", "--user", "bob")
    assert instance.events(A)[-3:] == [f"load {GEMM}", "clear", f"load {GEMM}"]


@pytest.mark.parametrize("ending", ["3 0", "7 25"], ids=["exit 0", "an error"])
def test_a_clear_that_fails_quarantines(node, instance, ending):
    instance.configure("scrub = always\n")
    tenant = node.start("c", "--board", A, "--ip", "GEMM")
    instance.set(A, ends_in=ending)
    tenant.end()
    node.run("post-complete", "--container", "c")
    assert node.boards()[A]["state"] == "quarantined"


@pytest.mark.parametrize("ending, code, words", [
    ("7 5", "bad-image", "knows no image"), ("7 16", "bad-image", "shell"),
    ("7 25", "vendor", "unresponsive"), ("3 0", "vendor", "not loaded")])
def test_a_load_that_fails_leaves_the_slot_in_service(node, instance, ending, code, words):
    node.ok("bootstrap")
    instance.set(A, ends_in=ending)
    assert words in instance.refuses(code)
    assert node.ok("bootstrap")["boards"][0]["state"] == "free"


def test_a_busy_slot_is_waited_for(node, instance):
    node.ok("bootstrap")
    instance.set(A, busy_for=3)
    instance.use(A, "--ip", "GEMM")
    assert instance.events(A) == [f"load {GEMM}"]


def test_a_slot_that_does_not_answer_is_quarantined(node, instance):
    instance.set(B, unresponsive=1)
    assert [it["state"] for it in node.ok("bootstrap")["boards"]] == ["free", "quarantined"]


def test_a_slot_that_the_sdk_takes_for_another_board_is_not_touched(node, instance):
    node.ok("bootstrap")
    instance.set(A, other_address=B)
    assert B in instance.refuses("vendor")
    assert not instance.events(A)


def test_a_slot_keeps_its_number_while_another_is_rescanned(node, instance):
    node.ok("bootstrap")
    instance.set(A, hold="")
    first = node.spawn("pre-start", "--container", "a", "--board", A, "--ip", "GEMM")
    wait_until((instance.managers[A] / "removed").exists)
    second = node.start("b", "--board", B, "--ip", "FFT")
    (instance.managers[A] / "hold").unlink()
    assert first.wait() == 0
    assert (instance.events(A), instance.events(B)) == ([f"load {GEMM}"], [f"load {FFT}"])
    assert instance.open_to(second) == {"xdma1_h2c_0"}


def test_a_holder_opens_only_its_own_application_functions_nodes(node, instance):
    tenants = [node.start("a", "--board", A, "--ip", "GEMM"), node.start("none")]
    assert [instance.open_to(it) for it in tenants] == [{"xdma0_h2c_0"}, set()]


@pytest.mark.parametrize("content", [
    GEMM.encode(), f'"{GEMM}"\r\n'.encode("utf-8-sig"), f"{GEMM}\r\n".encode("utf-16"),
    f"\n  {GEMM.upper()}  \n".encode()], ids=["bare", "quoted", "utf-16", "upper case"])
def test_an_id_as_people_save_it(node, instance, content):
    node.add_ip("IP", content=content, extension="agfi")
    facts = node.ok("ip", "inspect", node.repository / "IP.agfi")
    assert (facts["format"], facts["identity"]) == ("agfi", GEMM)
    instance.use(A, "--ip", "IP")
    assert instance.events(A) == [f"load {GEMM}"]


@pytest.mark.parametrize("content, words", [
    ("afi-0123456789abcdef0", "FpgaImageGlobalId"), (GEMM[:-1], "cut off"),
    (f"{GEMM} -D", "other text"), (f"{GEMM}\n{FFT}", "other text"), ("-D", "not an AWS image")])
def test_anything_else_is_refused_untouched(node, instance, content, words):
    node.add_ip("BAD", content=content.encode(), extension="agfi")
    assert words in instance.refuses("bad-image", "BAD")
    assert not instance.events(A)


def test_plugin_check_passes(node, instance):
    assert_passes(check(node, "F2", "--ip", "GEMM"), "read-back", "fence", "scrub")
