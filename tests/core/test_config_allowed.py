"""`allowed` fences the nodes that its writer meant, or says why it cannot."""

import os
import subprocess

import pytest

XDMA = ["control", "h2c_0", "c2h_0", *(f"events_{number}" for number in range(16))]


def make_nodes(node, names, major=120):
    return [node.device(f"{major}:{minor}").rename(node.dir / name)
            for minor, name in enumerate(names)]


def allow(node, allowed):
    """An @ stands for the directory of the nodes."""
    return node.configure(
        f"[type.T]\nplugin = sim\nallowed = {allowed.replace('@', f'{node.dir}/')}\n")


def opened(tenant, paths):
    return [path for path in paths if tenant.can_open(path)]


def warnings(node):
    return [f["message"] for f in node.ok("doctor")["findings"]
            if (f["check"], f["level"]) == ("fences", "warning")]


@pytest.fixture
def cards(node):
    """The nodes of two XDMA cards, with a sysfs that shows which card each belongs to."""
    sysfs = node.dir / "sys"
    for card in range(2):
        (sysfs / f"pci{card}").mkdir(parents=True)
        for minor in range(len(XDMA)):
            (sysfs / f"char/{120 + card}:{minor}").mkdir(parents=True)
            (sysfs / f"char/{120 + card}:{minor}/device").symlink_to(sysfs / f"pci{card}")
    subprocess.run(["mount", "--bind", sysfs / "char", "/sys/dev/char"], check=True)
    yield [make_nodes(node, [f"xdma{card}_{name}" for name in XDMA], 120 + card)
           for card in range(2)]
    subprocess.run(["umount", "/sys/dev/char"], check=True)


@pytest.mark.parametrize("name, written", [
    ("usb-JTAG+3Serial", r"@usb-JTAG\+3Serial"), (r"my\x20board", r"@my\x20board"),
    ("my board", "@my?board"), ("größe#1", "@größe#1"), ("a+b", "@a*"),
])
def test_an_odd_name_can_be_fenced_and_leased(node, name, written):
    [path] = make_nodes(node, [name])
    allow(node, written)
    assert not node.start("c0").can_open(node.device("120:0"))
    tenant = node.start("c1", "--request", "T=1")
    assert tenant.can_open(node.device("120:0"))
    assert tenant.lease["env"]["FPGALEASE_DEVICES"] == str(path)


@pytest.mark.parametrize("written, said", [
    ("@usb-JTAG+3Serial", "the +"), ('"@usb-JTAG+3Serial"', "the +"), ("@fpga[0-11]", "[0-11]"),
    ("@fpga{0..11}", "{0..11}"), ("@fp\u200bga0", "invisible"), ("@fpga\u00a00", "no-break"),
])
def test_text_that_would_fence_too_little_starts_no_container(node, written, said):
    message = allow(node, written).fails("config", "pre-start", "--container", "c0")["message"]
    assert ":8: allowed: " in message and said in message


def test_the_advice_on_ranges_works(node):
    paths = make_nodes(node, [f"fpga{number}" for number in range(12)])
    assert len(allow(node, "@fpga[0-9], @fpga1[01]").boards()) == 12
    assert opened(node.start("c0"), paths) == []


@pytest.mark.parametrize("written", [
    "@xdma*", "@xdma0_*, @xdma1_*", "@xdma*_control, @xdma*_events_*, @xdma*_?2?_0",
    ", ".join(" + ".join(f"@xdma{card}_{name}" for name in XDMA) for card in range(2)),
], ids=["one glob", "by card", "by kind", "joined"])
def test_the_nodes_of_a_card_are_one_board(node, cards, written):
    allow(node, written)
    for container, card in enumerate(cards):
        assert opened(node.start(container, "--request", "T=1"), sum(cards, [])) == card
    node.fails("busy", "pre-start", "--container", "c2", "--request", "T=1")
    assert warnings(node) == []


def test_one_node_of_each_card_is_a_board_and_doctor_names_the_rest(node, cards):
    assert list(allow(node, "@xdma*_control").boards()) == [str(card[0]) for card in cards]
    assert ["no fence covers" in message for message in warnings(node)] == [True, True]


@pytest.mark.parametrize("written", ["120:0, @fgpa*", "120:0, @repo*"])
def test_doctor_names_a_glob_that_matches_no_device(node, written):
    allow(node, written).ok("bootstrap")
    assert ["matches no device node" in message for message in warnings(node)] == [True]


@pytest.mark.parametrize("theirs", ["by-id", "by-id/board"])
def test_a_link_that_a_user_could_redirect_is_refused(node, theirs):
    (node.dir / "by-id").mkdir()
    (node.dir / "by-id/board").symlink_to(node.device("120:0"))
    allow(node, "@by-id/board").ok("bootstrap")
    os.lchown(node.dir / theirs, 65534, 0)
    assert "by-id" in node.fails("config", "bootstrap")["message"]
