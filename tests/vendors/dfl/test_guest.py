"""The whole cycle against Linux's own DFL and VFIO drivers, with emulated cards in QEMU."""

import platform
import shutil
import tempfile
from pathlib import Path

import pytest
from support.paths import DEFAULT_CONFIG, SANITIZED, SOURCE
from support.plugin_check import assert_passes
from vendors.aocl.images import aocx
from vendors.dfl.card import FATAL_ERRORS, PORT_ERROR, Card, Function
from vendors.dfl.guest import Guest
from vendors.dfl.images import OTHER_SHELL, SHELL, accelerator_id, bitstream, gbs

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64",
                                reason="the guest runs this build, and is an x86-64 machine")
plain_only = pytest.mark.skipif(SANITIZED, reason="sanitizers take minutes in an emulated machine")

A, B, OFS = "0000:00:05.0", "0000:00:06.0", "0000:00:07.0"
DRIVERS = "/sys/bus/pci/drivers"
IMAGES = {
    "GEMM": gbs("GEMM"), "LZO": gbs("LZO"), "ALIEN": gbs("ALIEN", OTHER_SHELL),
    "CORRUPT": gbs("CORRUPT", payload=bitstream("CORRUPT", corrupt=True)),
    "CLOCKED": gbs("CLOCKED", clocks=(312, 156)),
}


@pytest.fixture(scope="module")
def cards():
    return {A: Card("05.0"), B: Card("06.0"), OFS: Card("07.0", ofs=True)}


@pytest.fixture(scope="module")
def booted(cards):
    directory = Path(tempfile.mkdtemp(dir="/run"))
    accelerator = Function("07.1", 0xbccf)
    guest = Guest(directory, [*cards.values(), accelerator])
    try:
        guest.wait()
        guest.sh(f"echo vfio-pci >/sys/bus/pci/devices/{accelerator.address}/driver_override && "
                 f"echo {accelerator.address} >{DRIVERS}/vfio-pci/bind")
        guest.vfio = guest.sh("ls /dev/vfio/*[0-9]")
        for ip, content in IMAGES.items():
            guest.write(f"/images/{ip}.gbs", content)
        yield guest
    finally:
        guest.close()
        shutil.rmtree(directory)


def configure(guest, keys="", plugin="dfl"):
    guest.write(DEFAULT_CONFIG, "[fpga]\nenabled = true\nip_repository = /images\n"
                                f"[type.PAC]\nplugin = {plugin}\n{keys}")


@pytest.fixture
def guest(booted, cards):
    for card in cards.values():
        card.renew()
    configure(booted)
    yield booted
    booted.sh("[ ! -e /tmp/holder ] || kill $(cat /tmp/holder); rm -f /tmp/holder; "
              "fpgalease teardown --force; rm -rf /var/lib/fpgalease")
    assert booted.sh("dmesg | grep -E 'BUG|Oops|WARNING: CPU' || true") == ""


def start(guest, container, board, *arguments):
    return guest.ok("pre-start", "--container", container, "--board", board, *arguments)


def refused(guest, code, board, ip):
    return guest.fails(code, "pre-start", "--container", "refused", "--board", board, "--ip", ip)


def port_of(guest, board):
    return "/dev/" + guest.sh(f"basename /sys/bus/pci/devices/{board}/fpga_region/*/dfl-port.*")


def hold_open(guest, node):
    """From outside any lease, as an administrator's forgotten tool would."""
    guest.sh(f"exec 5<>{node}; sleep 3600 >/dev/null 2>&1 & echo $! >/tmp/holder")


def let_go(guest):
    guest.sh("pid=$(cat /tmp/holder); rm /tmp/holder; kill $pid; "
             "while [ -e /proc/$pid/fd/5 ]; do sleep 0.1; done")


def paths(devices):
    return {device["path"] for device in devices}


def test_discover_program_fence_and_release(guest, cards):
    boards = {board["id"]: board for board in guest.ok("bootstrap")["boards"]}
    assert {name: (board["model"], board["state"], board["temperature_c"])
            for name, board in boards.items()} == {
        A: ("Intel PAC D5005", "free", 47), B: ("Intel PAC D5005", "free", 47),
        OFS: ("Intel N6001", "free", 47)}
    assert paths(boards[B]["devices"]) == {"/dev/dfl-port.1"}
    assert paths(boards[B]["management_devices"]) == {"/dev/dfl-fme.1", "/dev/uio1"}

    first = start(guest, "first", B, "--ip", "GEMM", "--user", "one")
    assert (cards[A].loads, cards[B].loads) == ([], [bitstream("GEMM")])
    second = start(guest, "second", A, "--ip", "LZO")
    assert guest.openable(first) == {"/dev/dfl-port.1"}
    assert guest.openable(second) == {"/dev/dfl-port.0"}
    assert guest.openable(guest.ok("pre-start", "--container", "none")) == set()

    # Its user finds the image in place. The next one gets it afresh, without the last one's errors.
    for container, user, reprogrammed in (("again", "one", False), ("third", "two", True)):
        guest.ok("post-complete", "--container", guest.boards()[B]["container"])
        cards[B].registers[PORT_ERROR] = 0x10
        lease = guest.ok("pre-start", "--container", container, "--request", "PAC=1:GEMM",
                         "--user", user)
        assert [(it["id"], it["reprogrammed"]) for it in lease["boards"]] == [(B, reprogrammed)]
    assert cards[B].loads == [bitstream("GEMM")] * 2 and cards[B].read(PORT_ERROR) == 0

    guest.ok("load", "--container", "third", "--ip", "LZO")
    assert cards[B].accelerator == accelerator_id("LZO")


@plain_only
def test_a_user_who_names_no_ip_gets_a_fresh_load_or_no_card(guest, cards):
    configure(guest, "user_images = true\n")
    guest.write("/tmp/own.gbs", gbs("OWN"))
    for board, image in ((A, ["--ip", "GEMM"]), (B, ["--image", "/tmp/own.gbs"])):
        start(guest, "c", board, "--user", "one", "--account", "root", *image)
        guest.ok("post-complete", "--container", "c")
    start(guest, "c", A, "--user", "two")
    assert cards[A].loads == [bitstream("GEMM")] * 2
    guest.fails("refused", "pre-start", "--container", "d", "--board", B, "--user", "two")


@plain_only
def test_an_image_for_another_shell_never_reaches_the_card(guest, cards):
    message = refused(guest, "bad-image", A, "ALIEN")
    assert SHELL in message and OTHER_SHELL in message
    assert cards[A].loads == []


def test_a_failed_load_is_recovered_from_and_not_remembered(guest, cards):
    neighbour = start(guest, "neighbour", B, "--ip", "LZO")
    start(guest, "c", A, "--ip", "GEMM")
    guest.ok("post-complete", "--container", "c")

    assert "CRC error" in refused(guest, "vendor", A, "CORRUPT")
    assert not cards[A].in_reset
    assert cards[A].accelerator == accelerator_id("GEMM")
    board = next(board for board in guest.ok("bootstrap")["boards"] if board["id"] == A)
    assert (board["state"], board["ip"]) == ("free", None)

    lease = start(guest, "c", A, "--ip", "GEMM")
    assert cards[A].loads[-1] == bitstream("GEMM")
    assert guest.openable(lease) == {port_of(guest, A)}
    assert guest.openable(neighbour) == {port_of(guest, B)}
    assert len(cards[B].loads) == 1


@plain_only
def test_a_request_moves_on_from_a_card_that_fails(guest, cards):
    configure(guest, f"allowed = {A}, {B}\n")
    start(guest, "c", B, "--ip", "LZO")
    guest.ok("post-complete", "--container", "c")
    cards[A].broken = True
    lease = guest.ok("pre-start", "--container", "c", "--request", "PAC=1:GEMM")
    assert len(cards[A].loads) == 1
    assert cards[B].accelerator == accelerator_id("GEMM")
    assert guest.openable(lease) == {port_of(guest, B)}


@plain_only
def test_a_port_stuck_in_reset_is_freed_once_nobody_has_the_card_open(guest, cards):
    hold_open(guest, "/dev/dfl-fme.0")
    assert "in use" in refused(guest, "vendor", A, "CORRUPT")
    assert cards[A].in_reset
    assert "busy" in guest.attempt("cat /sys/bus/platform/devices/dfl-port.0/afu_id")[1]

    let_go(guest)
    if guest.boards()[A]["state"] == "quarantined":
        guest.ok("resume", A)
    start(guest, "c", A, "--ip", "GEMM")
    assert not cards[A].in_reset and cards[A].accelerator == accelerator_id("GEMM")


@plain_only
def test_a_rebind_that_was_killed_half_way_loses_no_card(guest):
    refused(guest, "vendor", A, "CORRUPT")
    # What a call leaves that is killed between its unbind and its bind.
    guest.sh(f"echo dfl-pci >$(dirname $(find /var/lib/fpgalease -name doubtful-{A}))/rebinding-{A}"
             f" && echo {A} >{DRIVERS}/dfl-pci/unbind")
    lease = start(guest, "c", A, "--ip", "GEMM")
    assert guest.openable(lease) == {port_of(guest, A)}


@plain_only
def test_a_port_in_use_is_not_programmed(guest, cards):
    hold_open(guest, port_of(guest, A))
    assert "in use" in refused(guest, "vendor", A, "GEMM")
    assert cards[A].loads == []


@plain_only
def test_fences_follow_numbers_that_move(guest, cards):
    lease = start(guest, "c", A, "--ip", "GEMM")
    rebind = f"cd {DRIVERS}/dfl-pci; echo {A} >unbind; echo {B} >unbind; "
    guest.sh(rebind + f"echo {B} >bind; echo {A} >bind")
    try:
        guest.ok("bootstrap")
        assert guest.openable(lease) == {port_of(guest, A)} == {"/dev/dfl-port.1"}
    finally:
        guest.sh(rebind + f"echo {A} >bind; echo {B} >bind")


@plain_only
def test_an_ofs_card_is_reached_through_vfio_and_always_programmed(guest, cards):
    lease = start(guest, "c", OFS, "--ip", "GEMM")
    assert guest.openable(lease) == {"/dev/dfl-port.2", guest.vfio}
    guest.ok("post-complete", "--container", "c")

    assert "CRC error" in refused(guest, "vendor", OFS, "CORRUPT")
    assert not cards[OFS].in_reset
    hold_open(guest, guest.vfio)
    configure(guest, "scrub = never\n")
    assert guest.vfio in refused(guest, "vendor", OFS, "GEMM")
    assert len(cards[OFS].loads) == 2


@plain_only
def test_a_tenant_who_programs_gets_the_engine_and_no_more(guest):
    configure(guest, "tenant_programs = true\n")
    assert guest.openable(start(guest, "c", A)) == {"/dev/dfl-port.0", "/dev/dfl-fme.0"}


@plain_only
def test_clocks_are_set_while_the_port_is_closed(guest, cards):
    assert "user_clocks = off" in refused(guest, "vendor", B, "CLOCKED")
    assert cards[B].loads == []
    assert "userclk" in guest.attempt("fpgalease doctor")[1]

    configure(guest, "user_clocks = off\n")
    start(guest, "c", A, "--ip", "CLOCKED")
    assert "userclk" not in guest.attempt("fpgalease doctor")[1]

    guest.write("/opae/userclk", '#!/bin/sh\nexec 5<>/dev/dfl-port.1 && echo "$*" >/tmp/clocks\n',
                "755")
    configure(guest, "userclk = /opae/userclk\n")
    start(guest, "d", B, "--ip", "CLOCKED")
    assert guest.sh("cat /tmp/clocks") == f"{B} -H 312 -L 156"


@plain_only
def test_a_card_with_a_fatal_error_is_quarantined(guest, cards):
    cards[B].registers[FATAL_ERRORS] = 0x100
    boards = {board["id"]: board for board in guest.ok("bootstrap")["boards"]}
    assert (boards[A]["state"], boards[B]["state"]) == ("free", "quarantined")
    assert "0x100" in boards[B]["reason"]


@plain_only
def test_aocl_leases_a_dfl_card(guest, cards):
    major = int(guest.sh("cut -d: -f1 /sys/bus/platform/devices/dfl-port.2/dev"))
    guest.write("/sdk/bin/aocl", (SOURCE / "tests/vendors/aocl/aocl").read_text(), "755")
    guest.write("/sdk/answers/diagnose",
                f"Device Name:\nacl0\n\nofs_{major << 20 | 2:x}   Uninitialized   ASP not loaded\n")
    guest.write("/sdk/answers/program-acl0", "Program succeed. \n")
    guest.write("/images/FFT.aocx", aocx("FFT", "ofs_n6001", gbs("FFT")))
    configure(guest, "sdk_root = /sdk\ntenant_programs = true\nscrub = always\n", plugin="aocl")

    lease = guest.ok("pre-start", "--container", "c", "--request", "PAC=1:FFT")
    guest.sh("cmp /images/FFT.aocx /sdk/loaded-acl0")
    assert guest.openable(lease) >= {"/dev/dfl-port.2", "/dev/dfl-fme.2", guest.vfio}
    assert "/dev/uio2" not in guest.openable(lease)
    guest.sh("rm /sdk/loaded-acl0")
    guest.ok("post-complete", "--container", "c")
    guest.sh("cmp /images/FFT.aocx /sdk/loaded-acl0")


@plain_only
def test_plugin_check_passes(guest):
    report = guest.ok("plugin", "check", "PAC", "--board", A, "--ip", "GEMM")
    assert_passes(report, "health", "read-back", "fence")
    assert "for the holder; inside: opened; outside: closed" in str(report)
