"""The plugin xrt, with a sysfs tree for the drivers and the real libxrt behind driver.c."""

import errno
import json
import shutil
import struct
import subprocess
import threading
from pathlib import Path

import pytest
from support.paths import PROGRAMS, SANITIZED, TENANT, sample
from support.plugin_check import assert_passes, check
from vendors.xrt.alveo import INTERFACE, PLATFORM, SHELL, Alveos, identity, xclbin

A, B = "0000:3b:00.1", "0000:d8:00.1"
GPU = "dri/renderD128"
OF_A = {"dri/renderD129", "xfpga/dma.qdma.u0.0"}
OF_B = {"dri/renderD130", "xfpga/dma.qdma.u1.0"}
OTHER_INTERFACE = "aaaaaaaa-0632-499d-b1c0-c6676271b8a6"


class Machine(Alveos):
    """Two cards and a GPU."""

    def __init__(self, node):
        super().__init__(node.dir)
        self.host, self.root = node, node.dir / "xrt"
        self.gpu("0000:01:00.0", 128)
        self.cards = {A: self.card(A[:-2], 0, 0), B: self.card(B[:-2], 1, 1)}
        (self.root / "lib").mkdir(parents=True)
        shutil.copy(PROGRAMS / "xrt-driver.so", self.root / "lib/libxrt_coreutil.so.2")
        (self.root / "lib/libxrt_core.so.2").symlink_to("libxrt_coreutil.so.2")
        (self.root / "lib/libxrt_noop.so.2").symlink_to(
            next(Path("/usr/lib").glob("*/libxrt_noop.so.2")))
        for ip in ("GEMM", "FFT"):
            self.add(ip, xclbin(ip))
        self.configure()

    def configure(self, more=""):
        self.host.configure(f"[type.U250]\nplugin = xrt\nxrt_root = {self.root}\n{self.keys}{more}")

    def add(self, ip, content, extension="xclbin"):
        self.host.add_ip(ip, content=content, extension=extension)

    def events(self, board):
        return (self.cards[board] / "events").read_text().splitlines()

    def loaded(self, board):
        return (self.cards[board] / "xclbinuuid").read_text().strip()

    def refuses(self, code, ip, *more):
        message = self.host.fails(code, "pre-start", "--container", "refused", "--board", A,
                                  "--ip", ip, *more)["message"]
        assert not self.events(A)
        return message


@pytest.fixture
def machine(node, monkeypatch):
    if SANITIZED:  # it must meet the C++ library at start-up to pass libxrt's exceptions on
        monkeypatch.setenv("LD_PRELOAD", "libstdc++.so.6")
    return Machine(node)


def finish(node, tenant, container):
    tenant.end()
    node.ok("post-complete", "--container", container)


def test_cards_are_found_with_their_nodes(node, machine):
    boards = node.boards()
    assert [(id, it["model"], it["numa_node"], it["state"]) for id, it in boards.items()] == [
        (A, SHELL, 0, "free"), (B, SHELL, 1, "free")]
    assert boards[A]["temperature_c"] == 47

    def names(devices):
        return {str(Path(it["path"]).relative_to(machine.dev)) for it in devices}
    assert names(boards[A]["devices"]) == OF_A
    assert names(boards[A]["management_devices"]) == {
        "xclmgmt0", "dri/card1", "xfpga/flash.m0.0", "xfpga/mailbox.u0.0"}


def test_the_plugins_name_is_enough(node, machine):
    node.configure("[type.U250]\nplugin = xrt\n")
    done = subprocess.run(
        ["unshare", "--mount", "sh", "-c", 'mount --bind "$0" /sys/bus && exec "$@"',
         machine.sys / "bus", *node.argv("--json", "bootstrap")], capture_output=True, check=True)
    assert [(it["id"], it["devices"][0]["path"]) for it in json.loads(done.stdout)["boards"]] == [
        (A, "/dev/dri/renderD129"), (B, "/dev/dri/renderD130")]


@pytest.mark.parametrize("more", ["", "tenant_programs = true\n"])
def test_a_container_opens_its_own_card_and_the_gpu(node, machine, more):
    machine.configure(more)
    tenants = [node.start("a", "--board", A), node.start("b", "--board", B), node.start("none")]
    assert [machine.open_to(it) for it in tenants] == [OF_A | {GPU}, OF_B | {GPU}, {GPU}]
    assert tenants[0].lease["env"]["XILINX_XRT"] == str(machine.root)
    assert tenants[0].lease["env"]["FPGALEASE_BOARDS"] == A


def test_cards_that_are_not_offered_stay_fenced(node, machine):
    machine.manager("0000:af:00", 2)  # its user function is a virtual machine's
    machine.configure(f"allowed = {A}\n")
    assert machine.open_to(node.start("a", "--request", "U250=1")) == OF_A | {GPU}


def test_an_image_is_loaded_read_back_and_not_loaded_twice(node, machine):
    for container, reprogrammed in (("first", True), ("second", False)):
        tenant = node.start(container, "--board", B, "--ip", "GEMM", "--user", "ann")
        assert tenant.lease["boards"][0]["reprogrammed"] == reprogrammed
        finish(node, tenant, container)
    assert machine.loaded(B) == identity("GEMM")
    assert (machine.events(A), machine.events(B)) == ([], ["load"])


def test_a_design_that_the_holder_loaded_is_replaced(node, machine):
    tenant = node.start("first", "--board", A, "--ip", "GEMM", "--user", "ann")
    machine.write(machine.cards[A], xclbinuuid=identity("her own"))
    finish(node, tenant, "first")
    node.start("second", "--board", A, "--ip", "GEMM", "--user", "ann")
    assert machine.loaded(A) == identity("GEMM")


def test_another_user_gets_a_reset_and_a_real_load(node, machine):
    """The last holder may have loaded anything under that UUID."""
    finish(node, node.start("first", "--board", A, "--ip", "GEMM", "--user", "ann"), "first")
    node.start("second", "--board", A, "--ip", "GEMM", "--user", "bob")
    assert machine.events(A) == ["load", "reset", "load"]


def test_an_xrt_ini_in_the_working_directory_is_not_read(node, machine):
    (node.dir / "xrt.ini").write_text("[Runtime]\nforce_program_xclbin=false\n")
    node.ok("pre-start", "--container", "a", "--board", A, "--ip", "GEMM", cwd=node.dir)
    assert machine.events(A) == ["load"]


def test_a_load_is_forced_where_xrt_ignores_the_path_of_its_settings(node, machine):
    machine.write(machine.cards[A], ignore_ini_path="")
    node.start("a", "--board", A, "--ip", "GEMM")
    assert machine.events(A) == ["load"]


def test_the_management_function_of_an_f2_is_no_board_and_no_tenants(node, machine):
    for function, device, minor in ((0, "0x9048", 141), (1, "0x9248", 142)):
        directory = machine.function(f"0000:34:00.{function}", "xocl", vendor="0x1d0f",
                                     device=device, user_pf="", dev_offline=0)
        machine.render_node(directory / "drm", minor)
    assert set(node.boards()) == {A, B, "0000:34:00.0"}
    assert machine.open_to(node.start("a", "--board", "0000:34:00.0")) == {"dri/renderD141", GPU}


def test_running_fences_follow_a_render_node_that_a_scrub_renumbers(node, machine):
    machine.configure("scrub = always\n")
    neighbour, holder = node.start("b", "--board", B), node.start("a", "--board", A)
    machine.render_node(machine.cards[A] / "next-drm", 140)
    (machine.dev / "dri/renderD129").unlink()
    (machine.dev / "dri/card1").unlink()
    finish(node, holder, "a")
    assert machine.events(A)[-1] == "reset"
    assert machine.open_to(neighbour) == OF_B | {GPU}
    assert "dri/renderD140" in machine.open_to(node.start("next", "--board", A))


def test_running_fences_follow_cards_that_swap_minors(node, machine):
    a, b = node.start("a", "--board", A), node.start("b", "--board", B)
    for board, old, new in ((A, 129, 130), (B, 130, 129)):
        shutil.rmtree(machine.cards[board] / f"drm/renderD{old}")
        machine.render_node(machine.cards[board] / "drm", new)
    node.ok("bootstrap")
    assert machine.open_to(a) == {"dri/renderD130", "xfpga/dma.qdma.u0.0", GPU}
    assert machine.open_to(b) == {"dri/renderD129", "xfpga/dma.qdma.u1.0", GPU}


def test_a_minor_that_passes_to_a_gpu_is_no_longer_fenced(node, machine):
    bystander = node.start("none")
    shutil.rmtree(machine.cards[A] / "drm/renderD129")
    machine.render_node(machine.cards[A] / "drm", 140)
    machine.gpu("0000:02:00.0", 129)
    node.ok("bootstrap")
    assert machine.open_to(bystander) == {GPU, "dri/renderD129"}


def test_running_fences_follow_a_reset_by_the_health_check(node, machine):
    bystander = node.start("none")
    machine.write(machine.cards[A], device_bad_state=1)
    machine.render_node(machine.cards[A] / "next-drm", 140)
    node.ok("bootstrap")
    assert machine.events(A) == ["reset"]
    assert not bystander.can_open(machine.dev / "dri/renderD140")


def test_run_hides_the_other_card_but_not_the_gpu(node, machine):
    """XRT numbers the cards whose nodes exist. The tree stands at the real /dev for this."""
    node.configure(f"[type.U250]\nplugin = xrt\nsysfs_root = {machine.sys}\n")
    machine.node("null", "1:3")
    done = subprocess.run(
        ["unshare", "--mount", "sh", "-c", 'mount --bind "$0" /dev && exec "$@"', machine.dev,
         *node.argv("run", "--board", B, "--", TENANT,
                    *(f"read /dev/dri/renderD{minor}" for minor in (128, 129, 130)))],
        capture_output=True, text=True)
    assert done.stdout.split() == ["ENXIO", "ENOENT", "ENXIO"], done.stderr


def test_a_fresh_load_serves_where_resets_are_switched_off(node, machine):
    machine.write(machine.cards[A], refuse_reset=errno.EOPNOTSUPP)
    finish(node, node.start("a", "--board", A, "--ip", "GEMM", "--user", "ann"), "a")
    node.start("b", "--board", A, "--user", "bob")
    assert machine.events(A) == ["load", "load"]


def test_scrub_ip_serves_where_resets_are_switched_off(node, machine):
    machine.configure("scrub = always\nscrub_ip = FFT\n")
    machine.write(machine.cards[A], refuse_reset=errno.EOPNOTSUPP)
    finish(node, node.start("a", "--board", A, "--ip", "GEMM"), "a")
    assert machine.events(A) == ["load", "load"]
    assert (machine.loaded(A), node.boards()[A]["state"]) == (identity("FFT"), "free")


@pytest.mark.parametrize("options, ids", [
    ({"interface": OTHER_INTERFACE}, [OTHER_INTERFACE, INTERFACE]),
    ({"interface": None, "platform": "xilinx_u200_xdma_201830_2"}, ["u200_xdma_201830_2", SHELL]),
    ({"mode": 4}, ["emulation"]),
    ({"interface": None, "design": b"agfi-0123456789abcdef0"}, ["awsxclbin", SHELL]),
])
def test_an_image_for_another_shell_is_refused_untouched(node, machine, options, ids):
    machine.add("OTHER", xclbin("OTHER", **options))
    message = machine.refuses("bad-image", "OTHER")
    assert all(id in message for id in ids), message
    assert node.boards()[A]["state"] == "free"


def test_older_shells_are_known_by_their_timestamp(node, machine):
    (machine.cards[A] / "interface_uuids").unlink()
    machine.write(machine.cards[A] / "rom.u.0", uuid="", timestamp=1561465320)
    machine.add("OLDER", xclbin("OLDER", interface=None, timestamp=1542252769))
    machine.add("RIGHT", xclbin("RIGHT", interface=None, timestamp=1561465320))
    message = machine.refuses("bad-image", "OLDER")
    assert "1542252769" in message and "1561465320" in message
    node.start("a", "--board", A, "--ip", "RIGHT")


@pytest.mark.parametrize("spoil", [
    lambda image: b"just text", lambda image: image[:-1],
    lambda image: image.replace(struct.pack(">2i", 3, 33), struct.pack(">2i", 3, -12)),
], ids=["text", "cut", "a property of negative length"])
def test_a_file_that_is_no_whole_xclbin_is_refused(machine, spoil):
    machine.add("BAD", spoil(xclbin("BAD")))
    machine.refuses("bad-image", "BAD")


@pytest.mark.parametrize("refusal, code, words", [
    (errno.EBUSY, "vendor", "have the board open"),
    (errno.EKEYREJECTED, "bad-image", "sign it"),
    (0, "vendor", identity("GEMM")),  # success, with nothing loaded
])
def test_a_load_that_fails_holds_no_board(node, machine, refusal, code, words):
    machine.write(machine.cards[A], refuse_load=refusal)
    assert words in machine.refuses(code, "GEMM")
    said = node.run("pre-start", "--container", "a", "--board", A, "--ip", "GEMM").stderr
    assert not refusal or f"err = -{refusal}" in said
    assert node.boards()[A]["container"] is None
    assert "err = " not in json.dumps(node.ok("history"))


def test_a_reset_that_fails_quarantines(node, machine):
    machine.configure("scrub = always\n")
    tenant = node.start("a", "--board", A, "--ip", "GEMM")
    machine.write(machine.cards[A], refuse_reset=0)
    tenant.end()
    node.run("post-complete", "--container", "a")
    board = node.boards()[A]
    assert board["state"] == "quarantined" and "after a reset" in board["reason"]


def test_a_card_that_a_design_hung_is_reset_and_one_that_is_not_ready_quarantined(node, machine):
    machine.write(machine.cards[A], device_bad_state=1)
    machine.write(machine.cards[B], ready="0x0")
    assert [it["state"] for it in node.ok("bootstrap")["boards"]] == ["free", "quarantined"]
    assert machine.events(A) == ["reset"]


@pytest.mark.parametrize("step", ["scrub", "load", "bootstrap"])
def test_a_card_in_the_middle_of_a_reset_is_waited_for(node, machine, step):
    machine.configure("scrub = always\n")
    tenant = node.start("a", "--board", A, "--ip", "GEMM")
    if step != "scrub":
        finish(node, tenant, "a")
    reset = threading.Timer(2, machine.begin_reset(machine.cards[A]))
    reset.start()
    if step == "scrub":
        finish(node, tenant, "a")
    elif step == "load":
        finish(node, node.start("b", "--board", A, "--ip", "FFT"), "b")
    else:
        node.ok("bootstrap")
    reset.join()
    assert node.boards()[A]["state"] == "free"


def test_a_card_with_only_its_base_is_out_of_service(node, machine):
    machine.leave_base_only(machine.cards[A], "xilinx_u250_gen3x16_base_3")
    board = node.ok("bootstrap")["boards"][0]
    assert board["state"] == "quarantined" and "xbmgmt program --shell" in board["reason"]


def test_an_image_is_not_blamed_for_a_shell_that_is_gone(node, machine):
    node.ok("bootstrap")
    machine.leave_base_only(machine.cards[A], "xilinx_u250_gen3x16_base_3")
    assert "xbmgmt program --shell" in machine.refuses("vendor", "GEMM")


def test_one_stage_cards_with_base_in_their_names_are_in_service(node, machine):
    machine.write(machine.cards[A] / "rom.u.0", VBNV="xilinx_u2_gen3x4_xdma_gc_base_2")
    machine.leave_base_only(machine.cards[B], "xilinx_u50_gen3x16_nodma_base_1")
    machine.write(machine.cards[B] / "m2m.u.0")
    assert [it["state"] for it in node.ok("bootstrap")["boards"]] == ["free", "free"]


def test_a_hung_card_is_reset_before_a_load(node, machine):
    node.start("a", "--board", A, "--ip", "GEMM")
    machine.write(machine.cards[A], device_bad_state=1)
    node.ok("load", "--container", "a", "--ip", "FFT")
    assert machine.events(A) == ["load", "reset", "load"]


def test_a_library_that_others_can_replace_is_not_loaded(machine):
    (machine.root / "lib").chmod(0o777)
    assert "others than root" in machine.refuses("vendor", "GEMM")


def test_debians_own_library_is_found_and_gives_its_reason(node, machine):
    """With the real shim, which looks for the card in the real /sys."""
    nowhere = "fffe:fe:1e.1"
    machine.card(nowhere[:-2], 2)
    node.configure(f"[type.U250]\nplugin = xrt\n{machine.keys}")
    done = node.run("pre-start", "--container", "a", "--board", nowhere, "--ip", "FFT")
    assert done.returncode == 70 and f"No such device '{nowhere}'" in done.stderr


SAMPLES = [
    ("xrt/pynq_default.xclbin", "5fc9fd7e-642c-4b41-a762-5ee6f5f7ac29", None),
    ("xrt/xrt_valid.xclbin", "6c41dbdb-206e-a151-629a-9ed6a37c9061",
     "xilinx.com_xd_xilinx_vck190_base_202410_1_202410_1"),
    ("aws/vector_addition_f1.awsxclbin", "c1087066-d39e-48c8-917a-719a3e2e28aa", None),
]


@pytest.mark.parametrize("name, uuid, target", SAMPLES)
def test_real_images_are_inspected_and_loaded(node, machine, name, uuid, target):
    path, extension = sample(name), name.split(".")[1]
    facts = node.ok("ip", "inspect", path)
    assert (facts["format"], facts["identity"], facts["target"]) == (extension, uuid, target)

    if extension == "awsxclbin":
        machine.write(machine.cards[A], vendor="0x1d0f")
    machine.add("REAL", path.read_bytes(), extension)
    node.start("a", "--board", A, "--ip", "REAL")
    assert machine.loaded(A) == uuid


def test_inspection_needs_no_board(node):
    node.configure("")
    path = node.dir / "image.xclbin"
    for platform, target in ((PLATFORM, PLATFORM), ("", INTERFACE)):
        path.write_bytes(xclbin("X", platform=platform))
        assert node.ok("ip", "inspect", path)["target"] == target
    path.write_bytes(xclbin("X")[:-1])
    assert "cut off" in node.fails("bad-image", "ip", "inspect", path)["message"]


def test_plugin_check_passes(node, machine):
    assert_passes(check(node, "U250", "--ip", "GEMM"), "health", "read-back", "fence")
