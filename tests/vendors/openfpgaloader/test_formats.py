"""What `ip inspect` says of images from the makers' tools, and which of them never reach a chip."""

import struct
import subprocess

import pytest
from support.paths import CACHE
from vendors.openfpgaloader.bitstreams import (
    XC7A35T, bit_file, lattice_bit, real, unpacked, xilinx_bin)
from vendors.openfpgaloader.jtag import Lattice, Xilinx
from vendors.openfpgaloader.test_jtag_loading import configure, load, refusal

ECPPACK = CACHE / "ecppack/bin/yowasp-ecppack"
JEDEC = (b"Programmer Jedec Bit Map\r\n\x02QF46656*\r\nQP44*\r\nN DEVICE XC9572XL-10-VQ44*\r\n"
         + b"L0000000 00000000 00000000*\r\n" * 20 + b"C0000*\r\n\x030000\r\n")


@pytest.fixture
def inspect(node):
    """Gives an image's format and target, after checking that copies cut at `cuts` are refused."""
    node.configure("")
    path = node.dir / "image"

    def run(content, cuts=()):
        for size in cuts:
            path.write_bytes(content[:size])
            assert "cut off" in node.fails("bad-image", "ip", "inspect", path)["message"], size
        path.write_bytes(content)
        facts = node.ok("ip", "inspect", path)
        return facts["format"], facts["target"]
    return run


def make(directory, output, *argv, **inputs):
    for name, content in inputs.items():
        (directory / name).write_text(content)
    subprocess.run(argv, cwd=directory, check=True, capture_output=True,
                   env={"PATH": "/usr/bin", "XDG_CACHE_HOME": str(CACHE / "ecppack/cache")})
    return (directory / output).read_bytes()


def icepack(directory, die):
    return make(directory, "out", "icepack", "design", "out",
                design=f".device {die}\n.logic_tile 1 1\n" + ("0" * 54 + "\n") * 16)


def bootgen(directory, full, width=32):
    boot = "image { name = pmc_subsys, id = 0x1c000001 { type = bootloader, file = plm.bin } }"
    return make(directory, "out.pdi", "bootgen", "-arch", "versal", "-image", "a.bif", "-o",
                "out.pdi", "-w", **{
                    "a.cdo": "version 2.0\nwrite 0xf1260000 0x1\n", "plm.bin": "firmware" * 512,
                    "a.bif": f"all: {{ id_code = 0x14ca8093\n id = 0x2\n"
                             f"boot_config {{ smap_width = {width} }}\n{boot if full else ''}\n"
                             "image { name = gemm, id = 0x18700000\n"
                             "{ type = cdo, file = a.cdo } } }\n"})


def boot_header(checksum_at, length):
    """A .pdi whose firmware ends at `length`, laid out as in bootgen's boot header structures."""
    header = struct.pack("<I4s4xI16xI", 0xAA995566, b"XNLX", checksum_at + 4,
                         length - checksum_at - 4).ljust(checksum_at - 16, b"\0")
    checksum = ~sum(word for word, in struct.iter_unpack("<I", header)) & 0xFFFFFFFF
    return (struct.pack("<4I", 0xDD, 0x11223344, 0x55667788, 0x99AABBCC) + header
            + struct.pack("<I", checksum)).ljust(length, b"x")


@pytest.mark.parametrize("name, facts, cuts", [
    ("bscan_spi_xc3s50a.bit", ("bit", "3s50aft256"), [50, 9000, -1]),
    ("bscan_spi_xc3s200an.bit", ("bit", "3s200anftg256"), [9000]),
    ("diamond_impl.bit", ("bit", "LFE5U-45F-6CSFBGA285"), [200, 90000]),
    ("pvt-top.bin", ("bin", "iCE40 5K"), [10, 50000, -3]),
    ("pvt-top-multiboot.bin", ("bin", "iCE40 5K (multi-boot flash layout)"), [40, 160, 50000]),
    ("spiOverJtag_5sgsd5.rbf", ("rbf", "Arria V or Stratix V"), [1000, 20000001]),
    ("spiOverJtag_efinix_t8f81.bit", ("hex", "T8F81"), [300, 30001]),
    ("spiOverJtag_efinix_ti60f225.bit", ("hex", "Ti60F225"), [30001]),
    ("bscan_spi_lfe5um45f.svf", ("svf", "0x01112043"), [50000]),
    ("blink_flash.svf", ("svf", "0x41111043"), [50000]),
], ids=lambda it: it if isinstance(it, str) else "")
def test_published_images(inspect, name, facts, cuts):
    assert inspect(unpacked(name), cuts) == facts


def test_a_spartan_3a_image_without_its_header(inspect):
    content = unpacked("bscan_spi_xc3s50a.bit")
    assert inspect(content[content.index(b"\xff" * 8):], [40, 9000, -40]) == ("bin", "0x02210093")


@pytest.mark.parametrize("name, facts", [
    ("spiOverJtag_efinix_t8f81.bit", ("hex", "T8F81")),
    ("bscan_spi_lfe5um45f.svf", ("svf", "0x01112043"))])
def test_text_as_windows_saves_it(inspect, name, facts):
    assert inspect(b"\xef\xbb\xbf" + unpacked(name).lower().replace(b"\n", b"\r\n")) == facts


@pytest.mark.parametrize("die, name", [("384", "384"), ("1k", "1K"), ("lm4k", "LM 4K"),
                                       ("u4k", "Ultra 4K"), ("5k", "5K"), ("8k", "8K")])
def test_images_from_icepack(node, inspect, die, name):
    assert inspect(icepack(node.dir, die), [8, 3000, -3]) == ("bin", f"iCE40 {name}")


def test_an_ice40_image_with_a_comment_like_that_of_other_lattice_parts(node, inspect):
    comment = b"\xff\0Lattice\0iCEcube2\0Part: iCE40HX1K-TQ144\0\0\xff"
    assert inspect(comment + icepack(node.dir, "1k"), [3000]) == ("bin", "iCE40 1K")


@pytest.mark.parametrize("full, width", [(False, 32), (True, 32), (True, 16), (True, 8)])
def test_images_from_bootgen(node, inspect, full, width):
    content = bootgen(node.dir, full, width)
    assert inspect(content, [20, 100, len(content) // 2, -100, -1]) == (
        "pdi", "Versal 0x14ca8093" + ("" if full else " (partial)"))
    assert node.ok("ip", "inspect", node.dir / "out.pdi")["identity"] == "gemm 0x00000000"


def test_a_pdi_with_a_changed_header_is_damaged(node, inspect):
    path = node.dir / "changed.pdi"
    path.write_bytes(bootgen(node.dir, False).replace(b"\x93\x80\xca", b"\x93\x81\xca"))
    assert "damaged" in node.fails("bad-image", "ip", "inspect", path)["message"]


def test_a_spartan_ultrascale_pdi(inspect):
    assert inspect(boot_header(0x33C, 9000), [500, -1]) == ("pdi", "Spartan UltraScale+")


def test_a_fuse_map(inspect):
    assert inspect(JEDEC, [200]) == ("jed", "XC9572XL-10-VQ44")


@pytest.mark.skipif(not ECPPACK.exists(), reason="tests/vendors/openfpgaloader/prepare has not run")
@pytest.mark.parametrize("options", [[], ["--compress"]], ids=["plain", "compressed"])
def test_images_from_ecppack(node, chain, inspect, options):
    content = make(node.dir, "out", ECPPACK, *options, "--svf", "svf", "design", "out",
                   design=".device LFE5UM5G-25F\n")
    assert inspect(content, [40, 5000, -20]) == ("bit", "0x81111043")
    assert inspect((node.dir / "svf").read_bytes(), [5000]) == ("svf", "0x81111043")
    chip = Lattice(0x81111043)
    configure(node, chain(chip))
    load(node, content, "bit")
    assert len(chip.loads) == 1 and content.endswith(chip.loads[0])


# A frame length, frames and START, but neither an IDCODE nor DESYNC.
SPARTAN_II = struct.pack(">16I", 0xFFFFFFFF, 0xAA995566, 0x30008001, 7, 0x30016001, 11, 0x30004000,
                         0x50000002, 1, 2, 0x30008001, 5, 0, 0, 0, 0)
UNKNOWN = {
    "xc4000": (bit_file("x", "4005xlpc84", b"\xff\x20\x17\x34\x9f" + bytes(200)), "4005xlpc84"),
    "spartan-ii": (bit_file("x", "2s50tq144", SPARTAN_II), "2s50tq144"),
    "spartan-ii bin": (SPARTAN_II, "a part"),
    "ecp3": (b"\xff\0Part: LFE3-70EA\0\xff\xff\xff\xbd\xb3\x47\0\0\0" + bytes(9000), "LFE3-70EA"),
    "rbf": (b"\xff" * 32 + b"\x6a\xd6" + bytes(9000), "a part"),
    "pdi": (boot_header(0x113C, 9000), "a part"),
}


@pytest.mark.parametrize("name", UNKNOWN)
def test_an_unknown_family_is_called_that_and_not_loaded(node, chain, inspect, name):
    content, part = UNKNOWN[name]
    assert inspect(content)[1] == f"{part} of an unknown family"
    chip = Xilinx(XC7A35T)
    configure(node, chain(chip))
    assert "unknown family" in refusal(node, content, "bit")
    assert not chip.instructions


@pytest.mark.parametrize("image, words", [
    (lambda _: unpacked("blink_flash.svf"), "can write flash"),
    (lambda _: unpacked("spiOverJtag_efinix_t8f81.bit"), "Efinix"),
    (lambda directory: icepack(directory, "1k"), "iCE40"),
    (lambda directory: bootgen(directory, True), ".pdi"),
    (lambda _: JEDEC, "JEDEC"),
    (lambda _: lattice_bit("x")[:-5], "cut off"),
    (lambda _: xilinx_bin("x")[:-20], "cut off"),
], ids=["svf", "efinix", "ice40", "pdi", "jed", "cut lattice", "cut xilinx"])
def test_what_is_only_named_never_reaches_a_chip(node, chain, image, words):
    chip = Lattice(0x41111043)
    configure(node, chain(chip))
    assert words in refusal(node, image(node.dir), "bit")
    assert not chip.instructions


@pytest.mark.parametrize("name, idcode", [("xc3s500evq100", 0x01C22093),
                                          ("xc6slx16ftg256", 0x04002093)])
def test_the_oldest_families_that_the_tool_knows_are_loaded(node, chain, name, idcode):
    chip, content = Xilinx(idcode), real(f"{name}.bit")
    configure(node, chain(chip))
    load(node, content, "bit")
    assert content[content.index(b"\xff" * 4):] in b"".join(chip.loads)
