"""Real bitstreams from Debian's openfpgaloader package, and small ones in the same formats."""

import array
import gzip
import struct
from pathlib import Path

from support.paths import sample

REAL = Path("/usr/share/openFPGALoader")
XC7A35T, XC7Z020, ECP5_25, GW1N_1 = 0x0362D093, 0x03727093, 0x41111043, 0x0900281B
# The commands before the frames in Vivado's images: RCRC, then SWITCH or SHUTDOWN, then WCFG.
FULL, PARTIAL = (7, 9, 1), (7, 11, 1)


def real(name):
    return gzip.decompress((REAL / f"spiOverJtag_{name}.gz").read_bytes())


def unpacked(name):
    """One of the samples, which are stored gzipped or not."""
    if (path := sample("bitstreams") / name).exists():
        return path.read_bytes()
    return gzip.decompress(sample(f"bitstreams/{name}.gz").read_bytes())


def swap_words(data):
    words = array.array("I", data)
    words.byteswap()
    return words.tobytes()


def xilinx_bin(name, idcode=XC7A35T, commands=FULL):
    frames = name.encode().ljust(404, b".")
    return (b"\xff" * 32 + struct.pack(">7I", 0xBB, 0x11220044, 0xFFFFFFFF, 0xAA995566, 0x20000000,
                                       0x30018001, idcode)
            + b"".join(struct.pack(">2I", 0x30008001, command) for command in commands)
            + struct.pack(">2I", 0x30004000, 0x50000000 | 101)
            + frames + struct.pack(">4I", 0x30008001, 0xD, 0x20000000, 0x20000000))


def xilinx_bit(name, idcode=XC7A35T, part="7a35tcpg236", options=""):
    return bit_file(name, part, xilinx_bin(name, idcode), options)


def bit_file(name, part, payload, options=""):
    header = bytes.fromhex("00090ff00ff00ff00ff0000001")
    for tag, text in zip("abcd", (f"{name};UserID=0XFFFFFFFF{options}", part, "2024/01/02",
                                  "03:04:05")):
        header += tag.encode() + struct.pack(">H", len(text) + 1) + text.encode() + b"\0"
    return header + b"e" + struct.pack(">I", len(payload)) + payload


def cyclone_v_rbf(name):
    return b"\xff" * 128 + b"\x6a" * 4 + name.encode().ljust(4096, b".") + b"\xff" * 64


def lattice_bit(name, idcode=ECP5_25):
    return (b"\xff\0Part: LFE5U-25F-6CABGA381\0"
            + bytes.fromhex(f"ffffffbdb3ffffffff3b000000e2000000{idcode:08x}b8911d8a")
            + name.encode().ljust(200, b".") + bytes.fromhex("5e000000ffffffff"))


def gowin_lines(idcode=GW1N_1, user_code=0):
    return [bytes.fromhex(line) for line in (
        "ff" * 20, "ffff", "a5c3", f"06000000{idcode:08x}", "1000000000ae0000", "12000000",
        "3b800004", *["00" * 154 + "ff" * 6] * 4, f"0a000000{user_code:08x}", "08000000",
        "ffff")]


def gowin_fs(idcode=GW1N_1, user_code=0):
    lines = ("".join(f"{byte:08b}" for byte in line) for line in gowin_lines(idcode, user_code))
    return "".join(f"{line}\r\n" for line in ("//File Title: Bitstream file", *lines)).encode()
