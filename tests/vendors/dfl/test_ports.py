"""The ports of one card as regions, against Linux's own DFL drivers in QEMU."""

import shutil
import tempfile
from pathlib import Path

import pytest
from vendors.dfl import test_guest
from vendors.dfl.card import Card
from vendors.dfl.guest import Guest
from vendors.dfl.images import accelerator_id, bitstream
from vendors.dfl.test_guest import IMAGES, configure, hold_open, let_go, paths, refused, start

pytestmark = [test_guest.pytestmark, test_guest.plain_only]
guest = test_guest.guest

CARD = "0000:00:05.0"
FIRST, SECOND = f"{CARD}-port0", f"{CARD}-port1"


@pytest.fixture(scope="module")
def cards():
    return {CARD: Card("05.0", two_ports=True)}


@pytest.fixture(scope="module")
def booted(cards):
    directory = Path(tempfile.mkdtemp(dir="/run"))
    machine = Guest(directory, list(cards.values()))
    try:
        machine.wait()
        for ip, content in IMAGES.items():
            machine.write(f"/images/{ip}.gbs", content)
        yield machine
    finally:
        machine.close()
        shutil.rmtree(directory)


def loaded(guest):
    ids = guest.sh("cat /sys/class/fpga_region/*/dfl-port.*/afu_id").split()
    names = {accelerator_id(ip).replace("-", ""): ip for ip in IMAGES}
    return [names.get(afu_id) for afu_id in ids]


def test_one_port_is_loaded_and_fenced_while_the_other_runs(guest, cards):
    configure(guest, f"allowed = {CARD}\ntenant_programs = true\n")
    first = start(guest, "first", FIRST, "--ip", "GEMM")
    hold_open(guest, "/dev/dfl-port.0")
    resets = cards[CARD].resets
    second = guest.ok("pre-start", "--container", "second", "--request", "PAC=1:LZO")
    guest.ok("reset", "--container", "second")
    assert (loaded(guest), cards[CARD].resets) == (["GEMM", "LZO"], resets)
    let_go(guest)
    [board] = second["boards"]
    assert (board["id"], board["card"]) == (SECOND, CARD)
    assert "/dev/dfl-fme.0" in paths(board["management_devices"])
    assert guest.openable(first) == {"/dev/dfl-port.0"}
    assert guest.openable(second) == {"/dev/dfl-port.1"}


def test_a_stuck_port_is_recovered_only_once_the_card_is_idle(guest, cards):
    start(guest, "first", FIRST, "--ip", "GEMM")
    refused(guest, "vendor", SECOND, "CORRUPT")
    guest.ok("load", "--container", "first", "--ip", "LZO")
    assert "whole card" in refused(guest, "busy", SECOND, "GEMM")
    assert cards[CARD].loads[-1] == bitstream("LZO") and not cards[CARD].in_reset
    guest.ok("post-complete", "--container", "first")
    lease = start(guest, "second", SECOND, "--ip", "GEMM")
    assert loaded(guest) == ["LZO", "GEMM"] and guest.openable(lease) == {"/dev/dfl-port.1"}
    assert guest.boards()[FIRST]["state"] == "free"


def test_the_whole_card(guest):
    configure(guest, "allowed = /dev/dfl-port.0, /dev/dfl-port.1\n")
    assert "userclk" in refused(guest, "bad-image", FIRST, "CLOCKED")
    lease = start(guest, "both", CARD, "--ip", "GEMM")
    assert loaded(guest) == ["GEMM", "GEMM"]
    assert guest.openable(lease) == {"/dev/dfl-port.0", "/dev/dfl-port.1"}
    guest.ok("post-complete", "--container", "both")
    configure(guest, "regions = off\n")
    assert [board["id"] for board in start(guest, "one", CARD, "--ip", "LZO")["boards"]] == [CARD]
    assert loaded(guest) == ["LZO", "LZO"]
