"""Real bitstreams from Debian's openfpgaloader package, and small ones in the same formats."""

import array
import gzip
import struct
from pathlib import Path

REAL = Path("/usr/share/openFPGALoader")
XC7A35T, XC7Z020, ECP5_25, GW1N_1 = 0x0362D093, 0x03727093, 0x41111043, 0x0900281B


def real(name):
    return gzip.decompress((REAL / f"spiOverJtag_{name}.gz").read_bytes())


def swap_words(data):
    words = array.array("I", data)
    words.byteswap()
    return words.tobytes()


def xilinx_bin(name, idcode=XC7A35T):
    frames = name.encode().ljust(404, b".")
    return (b"\xff" * 32 + struct.pack(">9I", 0xBB, 0x11220044, 0xFFFFFFFF, 0xAA995566, 0x20000000,
                                       0x30018001, idcode, 0x30004000, 0x50000000 | 101)
            + frames + struct.pack(">4I", 0x30008001, 0xD, 0x20000000, 0x20000000))


def xilinx_bit(name, idcode=XC7A35T, part="7a35tcpg236", options=""):
    header = bytes.fromhex("00090ff00ff00ff00ff0000001")
    for tag, text in zip("abcd", (f"{name};UserID=0XFFFFFFFF{options}", part, "2024/01/02",
                                  "03:04:05")):
        header += tag.encode() + struct.pack(">H", len(text) + 1) + text.encode() + b"\0"
    payload = xilinx_bin(name, idcode)
    return header + b"e" + struct.pack(">I", len(payload)) + payload


def cyclone_v_rbf(name):
    return b"\xff" * 128 + b"\x6a" * 4 + name.encode().ljust(4096, b".") + b"\xff" * 64


def lattice_bit(name, idcode=ECP5_25):
    return (b"\xff\0Part: LFE5U-25F-6CABGA381\0"
            + bytes.fromhex(f"ffffffbdb3ffffffff3b000000e2000000{idcode:08x}b8911d8a")
            + name.encode().ljust(200, b".") + bytes.fromhex("5e000000ffffffff"))


def gowin_lines(idcode=GW1N_1):
    return [bytes.fromhex(line) for line in (
        "ff" * 20, "ffff", "a5c3", f"06000000{idcode:08x}", "1000000000ae0000", "12000000",
        "3b800004", *["00" * 154 + "ff" * 6] * 4, "0a00000000000000", "08000000", "ffff")]


def gowin_fs(idcode=GW1N_1):
    lines = ("".join(f"{byte:08b}" for byte in line) for line in gowin_lines(idcode))
    return "".join(f"{line}\r\n" for line in ("//File Title: Bitstream file", *lines)).encode()
