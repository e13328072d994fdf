"""The real openFPGALoader loads simulated chips, which compare what they get."""

import pytest
from support.plugin_check import assert_passes, check
from vendors.openfpgaloader.bitstreams import (
    ECP5_25, GW1N_1, PARTIAL, REAL, XC7A35T, XC7Z020, cyclone_v_rbf, gowin_fs, gowin_lines,
    lattice_bit, real, swap_words, unpacked, xilinx_bin, xilinx_bit)
from vendors.openfpgaloader.jtag import Chip, Gowin, Intel, Lattice, Xilinx

CYCLONE_V, CYCLONE_IV, MAX_10, XCF_PROM = 0x02B050DD, 0x020F20DD, 0x031050DD, 0x05045093
ARM_DAP, ZU9EG = 0x4BA00477, 0x04738093
BLANK = b"\xff" * 256


def configure(node, *chains, more=""):
    node.configure("[type.JTAG]\nplugin = openfpgaloader\n"
                   f"xvc = {', '.join(it.id for it in chains)}\n{more}")


def load(node, content, extension, ip="IP", *more):
    node.add_ip(ip, content=content, extension=extension)
    return node.start("c", "--request", "JTAG=1", "--ip", ip, *more)


def refusal(node, content, extension, code="bad-image"):
    node.add_ip("IP", content=content, extension=extension)
    return node.fails(code, "pre-start", "--container", "c", "--request", "JTAG=1:IP")["message"]


def test_a_real_bit_file_arrives_exactly_and_on_the_leased_board_alone(node, chain):
    other, leased = Xilinx(XC7A35T), Xilinx(XC7A35T)
    chains = chain(other), chain(leased)
    configure(node, *chains)
    image = real("xc7a35tcpg236.bit")
    node.add_ip("IP", content=image, extension="bit")
    node.start("c", "--board", chains[1].id, "--ip", "IP")
    assert leased.loads == [image[130:]]
    assert leased.instructions == Xilinx.SRAM_INSTRUCTIONS
    assert not other.instructions


def test_a_real_rbf_arrives_exactly(node, chain):
    chip, image = Intel(CYCLONE_IV), real("ep4ce1523.rbf")
    configure(node, chain(chip))
    load(node, image, "rbf")
    assert chip.loads == [image]


@pytest.mark.parametrize("chip, content, extension, expected", [
    (Xilinx(XC7A35T), xilinx_bin("x"), "bin", xilinx_bin("x")),
    (Xilinx(XC7A35T | 1 << 28), swap_words(xilinx_bin("x")), "bin", xilinx_bin("x")),
    (Xilinx(XC7A35T), xilinx_bit("x"), "bin", xilinx_bin("x")),
    (Xilinx(XC7A35T), xilinx_bin("x"), "rbf", xilinx_bin("x")),
    (Intel(CYCLONE_V), cyclone_v_rbf("x"), "rbf", cyclone_v_rbf("x")),
    (Lattice(ECP5_25), lattice_bit("x"), "bit", lattice_bit("x")[28:]),
    (Gowin(GW1N_1), gowin_fs(), "fs", b"".join(gowin_lines())),
], ids=["bin", "swapped bin", "bit named bin", "bin named rbf", "rbf", "lattice", "gowin"])
def test_formats_are_told_by_content(node, chain, chip, content, extension, expected):
    configure(node, chain(chip))
    load(node, content, extension)
    assert chip.loads == [expected]


def test_svf_in_a_name_does_not_make_it_raw_jtag(node, chain):
    chip = Xilinx(XC7A35T)
    configure(node, chain(chip))
    load(node, xilinx_bit("x"), "bit", "flash.svf")
    assert chip.loads == [xilinx_bin("x")] and chip.instructions == Xilinx.SRAM_INSTRUCTIONS


@pytest.mark.parametrize("chip, content, extension, words", [
    (Xilinx(0x03631093), xilinx_bit("x"), "bit",
     ["7a35tcpg236", "0x0362d093", "xc7a100", "0x03631093"]),
    (Xilinx(XC7A35T), cyclone_v_rbf("x"), "rbf", ["Cyclone V", "xc7a35"]),
    (Intel(CYCLONE_IV), cyclone_v_rbf("x"), "rbf", ["Cyclone V", "EP4CE15"]),
    (Lattice(0x41113043), lattice_bit("x"), "bit", ["LFE5U-25F", "-85"]),
    (Xilinx(XC7A35T), xilinx_bin("x", commands=PARTIAL), "bin", ["partial"]),
    (Xilinx(ZU9EG), xilinx_bit("x", 0x04A42093, "xczu3eg-sbva484"), "bit", ["xczu3eg", "xczu9eg"]),
    (Intel(MAX_10), cyclone_v_rbf("x"), "rbf", ["flash"]),
    (Xilinx(XCF_PROM), xilinx_bin("x", XCF_PROM), "bin", ["flash"]),
    (Xilinx(XC7A35T), xilinx_bit("x", options=";PARTIAL=TRUE"), "bit", ["partial"]),
    (Xilinx(XC7A35T), xilinx_bit("x")[:-1], "bit", ["cut off"]),
    (Xilinx(XC7A35T), xilinx_bin("x")[:300], "bin", ["cut off"]),
    (Xilinx(XC7A35T), b":020000040000FA\n" * 20, "bit", ["bitstream"]),
    (Xilinx(XC7A35T), b"SIR 6 TDI (02);\n" * 20, "bin", ["SVF"]),
], ids=["part", "maker", "generation", "lattice", "partial bin", "zynqmp", "max 10",
        "prom", "partial", "cut bit", "cut bin", "mcs", "svf"])
def test_a_wrong_image_is_refused_untouched(node, chain, chip, content, extension, words):
    configure(node, chain(chip))
    message = refusal(node, content, extension)
    assert all(word in message for word in words), message
    assert not chip.instructions
    assert [it["state"] for it in node.boards().values()] == ["free"]


def test_the_key_part_tells_packages_apart(node, chain):
    chip = Xilinx(XC7A35T)
    configure(node, chain(chip), more="part = XC7A35T-CSG324-1\n")
    message = refusal(node, xilinx_bit("x"), "bit")
    assert "7a35tcpg236" in message and "XC7A35T-CSG324-1" in message
    load(node, xilinx_bit("x", part="7a35tcsg324"), "bit", "RIGHT")
    assert len(chip.loads) == 1


@pytest.mark.parametrize("configured, built", [
    ("xc7a35tcsg324", "7a35ticsg324"), ("xc7a35ticsg324-1L", "7a35tcsg324"),
    ("xc7a35tlcsg324", "7a35ticsg324")])
def test_the_key_part_ignores_the_grade(node, chain, configured, built):
    chip = Xilinx(XC7A35T)
    configure(node, chain(chip), more=f"part = {configured}\n")
    assert "cpg236" in refusal(node, xilinx_bit("x", part="7a35ticpg236"), "bit")
    load(node, xilinx_bit("x", part=built), "bit", "RIGHT")
    assert len(chip.loads) == 1


@pytest.mark.parametrize("unmasked", [False, True], ids=["0.10", "later releases"])
def test_an_image_for_another_ecp5_variant_is_the_images_fault(node, chain, unmasked):
    """The --detect of later releases shows the top four bits of the IDCODE, as the wrapper does."""
    chip, tool = Lattice(0x81112043), node.dir / "loader"
    tool.write_text('#!/bin/sh\nopenFPGALoader "$@" | sed "s/idcode 0x1/idcode 0x81/"\n')
    tool.chmod(0o755)
    configure(node, chain(chip), more=f"tool = {tool}\n" if unmasked else "")
    message = refusal(node, lattice_bit("x", 0x41112043), "bit")
    assert "0x41112043" in message and "0x81112043" in message
    assert chip.instructions == (set() if unmasked else {Lattice.read_id})
    load(node, lattice_bit("x", 0x81112043), "bit", "RIGHT")


def test_a_stratix_v_image_does_not_reach_a_cyclone_v(node, chain):
    chip, image = Intel(CYCLONE_V), unpacked("spiOverJtag_5sgsd5.rbf")
    configure(node, chain(chip))
    assert "for the Intel Arria V or Stratix V" in refusal(node, image, "rbf")
    assert not chip.instructions


@pytest.mark.parametrize("complaint", [
    "printf 'CRC check : FAIL\\nRead: 0x%08x checksum: 0x1a2b\\n\\n' {} >&2",
    "echo 'SRAM Flash: FAIL' >&2; printf '1a2b %04x\\n' {}"], ids=["1.1", "0.10"])
def test_a_gowin_part_that_reads_back_the_images_user_code_is_loaded(node, chain, complaint):
    """Debian's build skips this comparison, so a wrapper adds what the tool prints about it."""
    tool = node.dir / "loader"
    configure(node, chain(Gowin(GW1N_1)), more=f"tool = {tool}\n")
    tool.write_text('#!/bin/sh\nopenFPGALoader "$@" || exit\n'
                    f'case "$*" in *--write-sram*) {complaint.format(0xC0FFEE)} ;; esac\n')
    tool.chmod(0o755)
    refusal(node, gowin_fs(user_code=0xBEEF), "fs", "vendor")
    tenant = load(node, gowin_fs(user_code=0xC0FFEE), "fs", "RIGHT")
    assert tenant.lease["boards"][0]["reprogrammed"]


def test_a_board_that_cannot_be_read_back_is_always_loaded(node, chain):
    chip = Xilinx(XC7A35T)
    configure(node, chain(chip))
    for _ in range(2):
        load(node, xilinx_bit("x"), "bit", "IP", "--user", "ann").end()
        node.ok("post-complete", "--container", "c")
    assert chip.loads == [xilinx_bin("x")] * 2


def test_a_scrubbed_board_is_loaded_again_even_if_assumed_unchanged(node, chain):
    chip = Xilinx(XC7A35T)
    configure(node, chain(chip), more="scrub = always\nassume_unchanged = true\n")
    load(node, xilinx_bit("x"), "bit").end()
    node.ok("post-complete", "--container", "c")
    load(node, xilinx_bit("x"), "bit")
    assert chip.loads == [xilinx_bin("x"), BLANK, xilinx_bin("x")]


def test_a_zynq_behind_its_processor_is_loaded_and_scrubbed(node, chain):
    chip = Xilinx(XC7Z020)
    configure(node, chain(chip, Chip(ARM_DAP)), more="scrub = always\n")
    load(node, xilinx_bit("x", XC7Z020, "7z020clg400"), "bit").end()
    node.ok("post-complete", "--container", "c")
    assert chip.loads == [xilinx_bin("x", XC7Z020), BLANK]
    assert [it["state"] for it in node.boards().values()] == ["free"]


def test_an_intel_part_is_scrubbed_by_a_reset(node, chain):
    chip = Intel(CYCLONE_V)
    configure(node, chain(chip), more="scrub = always\n")
    load(node, cyclone_v_rbf("x"), "rbf").end()
    assert Intel.PULSE_NCONFIG not in chip.instructions
    node.ok("post-complete", "--container", "c")
    assert Intel.PULSE_NCONFIG in chip.instructions


def test_a_lattice_part_is_loaded_afresh_in_place_of_a_scrub(node, chain):
    chip = Lattice(ECP5_25)
    configure(node, chain(chip))
    load(node, lattice_bit("x"), "bit", "IP", "--user", "ann").end()
    node.ok("post-complete", "--container", "c")
    node.start("c", "--request", "JTAG=1", "--user", "bob")
    assert chip.loads == [lattice_bit("x")[28:]] * 2


def test_one_of_several_fpgas_must_be_chosen(node, chain):
    first, second = Xilinx(XC7A35T), Xilinx(XC7A35T)
    both = chain(second, first)
    configure(node, both)
    assert "chain_index" in node.ok("bootstrap")["boards"][0]["reason"]
    configure(node, both, more="chain_index = 1\n")
    node.ok("resume", both.id)
    load(node, xilinx_bit("x"), "bit")
    assert (len(first.loads), len(second.loads)) == (0, 1)


def test_an_empty_chain_quarantines(node, chain):
    configure(node, chain())
    board, = node.ok("bootstrap")["boards"]
    assert board["state"] == "quarantined" and "no FPGA answers" in board["reason"]


def test_a_chip_that_never_gets_ready_is_given_up(node, chain):
    chip = Xilinx(XC7A35T)
    chip.ir_capture = 0
    configure(node, chain(chip), more="program_timeout = 5\n")
    refusal(node, xilinx_bit("x"), "bit", "vendor")
    assert [it["container"] for it in node.boards().values()] == [None]


def test_a_fence_does_not_touch_the_chain(node, chain):
    board = chain(Xilinx(XC7A35T))
    configure(node, board)
    node.ok("bootstrap")
    before = board.sessions
    node.start("none")
    assert board.sessions == before


@pytest.mark.parametrize("name, content, identity, target", [
    ("x.bit", xilinx_bit("top"), "top 2024/01/02 03:04:05", "7a35tcpg236"),
    ("x.bin", xilinx_bin("x"), None, "0x0362d093"),
    ("x.rbf", cyclone_v_rbf("x"), None, "Cyclone V, Arria V or Stratix V"),
    ("x.bit", lattice_bit("x"), None, "LFE5U-25F-6CABGA381"),
    ("x.fs", gowin_fs(), None, "0x0900281b"),
], ids=["bit", "bin", "rbf", "lattice", "gowin"])
def test_inspection(node, name, content, identity, target):
    node.configure("")
    path = node.dir / name
    path.write_bytes(content)
    facts = node.ok("ip", "inspect", path)
    assert (facts["format"], facts["identity"], facts["target"]) == (name[2:], identity, target)
    path.write_bytes(content[:len(content) * 2 // 3])
    assert "cut off" in node.fails("bad-image", "ip", "inspect", path)["message"]


def test_every_real_image_is_whole_and_no_half_of_one_is(node):
    node.configure("")
    names = [it.name[len("spiOverJtag_"):-len(".gz")] for it in REAL.glob("spiOverJtag_*.gz")]
    assert names
    for name in names:
        content, path = real(name), node.dir / name
        path.write_bytes(content)
        target = node.ok("ip", "inspect", path)["target"]
        if name.endswith(".bit"):
            assert target.removeprefix("xc").startswith(name[2:7])
            # Without its header only the packets show that it is cut.
            content, path = content[content.index(b"\xff" * 4):], path.with_suffix(".bin")
            path.write_bytes(content)
            assert node.ok("ip", "inspect", path)["target"].endswith("093"), name
        else:
            assert target.startswith("Cyclone V,") == name.startswith("5ce")
        path.write_bytes(content[:len(content) // 2])
        node.fails("bad-image", "ip", "inspect", path)
        for it in (path, node.dir / name):
            it.unlink(missing_ok=True)


def test_plugin_check_passes(node, chain):
    configure(node, chain(Xilinx(XC7A35T)))
    node.add_ip("IP", content=xilinx_bit("x"), extension="bit")
    assert_passes(check(node, "JTAG", "--ip", "IP"))
