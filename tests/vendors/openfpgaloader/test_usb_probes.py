"""Probes in a sysfs tree. A wrapper turns a USB address into the port of that board's chain."""

import shutil

import pytest
from vendors.openfpgaloader.bitstreams import XC7A35T, xilinx_bin, xilinx_bit
from vendors.openfpgaloader.jtag import Xilinx
from vendors.xrt.kernel_tree import KernelTree

WRAPPER = """#!/bin/sh
echo "$*" >>"$0.log"
while [ $# -gt 0 ]; do
    case $1 in --list-*) exec openFPGALoader "$1" ;; --busdev-num) break ;; esac
    shift
done
port=$(cat "$0.$2") && shift 2 &&
    exec openFPGALoader --cable xvc-client --ip 127.0.0.1 --port "$port" "$@"
"""
CONSOLE = {"bus/usb/001/002", "ttyUSB0", "ttyUSB1"}


class Bench(KernelTree):
    """The Digilent boards A and B, and a serial console with the same FTDI chip."""

    def __init__(self, node, chain):
        super().__init__(node.dir)
        self.host, self.tool = node, node.dir / "loader"
        self.tool.write_text(WRAPPER)
        self.tool.chmod(0o755)
        self.chips = {name: Xilinx(XC7A35T) for name in "AB"}
        self.ports = {name: chain(chip).port for name, chip in self.chips.items()}
        self.nodes = {}
        self.write("devices/0000:00:14.0", numa_node=1)
        self.plug("1-1", "CONSOLE", 2, 0, "FTDI", "Dual RS232-HS")
        self.plug("1-2", "A", 8, 2)
        self.plug("1-3.1", "B", 10, 4)
        node.add_ip("IP", content=xilinx_bit("x"), extension="bit")
        self.configure()

    def configure(self, more=""):
        self.host.configure(
            f"[type.ARTY]\nplugin = openfpgaloader\ntool = {self.tool}\n{self.keys}{more}")

    def plug(self, port, serial, address, tty, maker="Digilent", product="Digilent USB Device"):
        device = self.write(f"devices/0000:00:14.0/usb1/{port}", idVendor="0403", idProduct="6010",
                            serial=serial, manufacturer=maker, product=product, busnum=1,
                            devnum=address)
        self.link(f"bus/usb/devices/{port}", device)
        self.nodes[port] = [self.node(f"bus/usb/001/{address:03}", f"120:{address - 1}", device)]
        for channel in (0, 1):
            name = f"ttyUSB{tty + channel}"
            self.nodes[port].append(self.node(name, f"121:{tty + channel}",
                                              device / f"{port}:1.{channel}/{name}/tty/{name}"))
        self.tool.with_suffix(f".1:{address}").write_text(str(self.ports.get(serial, 0)))

    def unplug(self, port):
        link = self.sys / f"bus/usb/devices/{port}"
        shutil.rmtree(link.resolve())
        for path in (link, *self.nodes.pop(port)):
            path.unlink()

    def runs(self):
        return self.tool.with_suffix(".log").read_text().splitlines()


@pytest.fixture
def bench(node, chain):
    return Bench(node, chain)


@pytest.mark.parametrize("keys", ["", "board = arty\nusb_product = Digilent*\n"])
def test_boards_are_found_and_the_console_is_not(node, bench, keys):
    bench.configure(keys)
    boards = node.boards()
    assert [(id, it["model"], it["numa_node"], it["state"]) for id, it in boards.items()] == [
        ("A", "Digilent USB Device", 1, "free"), ("B", "Digilent USB Device", 1, "free")]
    runs = len(bench.runs())
    assert bench.open_to(node.start("none")) == CONSOLE
    assert len(bench.runs()) == runs


@pytest.mark.parametrize("keys, more", [
    ("", set()), ("tenant_programs = true\n", {"bus/usb/001/008", "ttyUSB2"})])
def test_a_holder_gets_the_uart_and_jtag_only_if_configured(node, bench, keys, more):
    bench.configure(keys)
    assert bench.open_to(node.start("a", "--board", "A")) == CONSOLE | {"ttyUSB3"} | more


def test_the_tool_is_given_the_leased_probe_and_sram(node, bench):
    node.start("b", "--board", "B", "--ip", "IP")
    assert (bench.chips["A"].loads, bench.chips["B"].loads) == ([], [xilinx_bin("x")])
    assert bench.runs()[-1].startswith(
        "--cable digilent --busdev-num 1:10 --write-sram --file-type bin /proc/")


@pytest.mark.parametrize("board", ["ice40_generic", "ft2232_spi", "fireant", "xyloni_spi",
                                   "trion_t120_bga576", "gatemate_evb_spi"])
def test_a_board_without_jtag_is_a_configuration_error(node, bench, board):
    bench.configure(f"board = {board}\n")
    message = node.fails("config", "bootstrap")["message"]
    assert "SPI" in message and "`command`" in message


def test_a_boards_name_is_not_given_to_the_tool(node, bench):
    bench.configure("board = arty\nallowed = A\n")
    node.start("a", "--board", "A", "--ip", "IP")
    assert not any("arty" in run for run in bench.runs())


@pytest.mark.parametrize("key, value", [("board", "orangeCrab"), ("board", "arty9"),
                                        ("cable", "dfu"), ("cable", "--write-flash")])
def test_a_bad_board_or_cable_is_a_configuration_error(node, bench, key, value):
    bench.configure(f"{key} = {value}\n")
    assert key in node.fails("config", "bootstrap")["message"]


def test_a_replugged_board_keeps_its_lease_and_fences_follow(node, bench):
    a, b = node.start("a", "--board", "A"), node.start("b", "--board", "B")
    bench.unplug("1-2")
    bench.unplug("1-3.1")
    bench.plug("1-2", "B", 11, 2)
    bench.plug("1-4", "A", 12, 6)
    node.ok("bootstrap")
    assert {id: it["container"] for id, it in node.boards().items()} == {"A": "a", "B": "b"}
    assert (bench.open_to(a), bench.open_to(b)) == (CONSOLE | {"ttyUSB7"}, CONSOLE | {"ttyUSB3"})
    node.ok("load", "--container", "a", "--ip", "IP")
    assert (bench.chips["A"].loads, bench.chips["B"].loads) == ([xilinx_bin("x")], [])


def test_an_unplugged_board_is_missing_until_it_is_back(node, bench):
    node.ok("bootstrap")
    bench.unplug("1-2")
    node.ok("bootstrap")
    assert node.boards()["A"]["state"] == "missing"
    bench.plug("1-2", "A", 20, 2)
    node.ok("bootstrap")
    node.start("a", "--board", "A", "--ip", "IP")
    assert bench.chips["A"].loads == [xilinx_bin("x")]


def test_a_twin_does_not_free_a_leased_board(node, bench):
    holder = node.start("a", "--board", "A")
    bench.plug("1-5", "A", 30, 8)
    node.ok("bootstrap")
    assert {id: it["container"] for id, it in node.boards().items()} == {
        "A": "a", "B": None, "1-5": None}
    assert bench.open_to(holder) == CONSOLE | {"ttyUSB3"}


def test_the_console_is_the_probes_other_interface(node, bench):
    link = bench.dev / "serial/by-id/usb-Digilent_A-if01-port0"
    link.parent.mkdir(parents=True)
    link.symlink_to("../../ttyUSB3")
    bench.configure("part = xc7a35tcsg324\n")
    lease = node.ok("pre-start", "--container", "c0", "--request", "ARTY=2",
                    "--where", "part=xc7a35tcsg324")
    assert lease["env"]["FPGALEASE_CONSOLE"] == f"{link},{bench.dev}/ttyUSB5"
