"""Makes .aocx files."""

import gzip
import hashlib
import struct

LAYOUTS = {32: ("<16sHHIIIIIHHHHHH", "<IIIIIIIIII"), 64: ("<16sHHIQQQIHHHHHH", "<IIQQQQIIQQ")}


def elf(sections, bits=32):
    """As the compiler lays it out: the names first, and the table of sections last."""
    start, entry = map(struct.Struct, LAYOUTS[bits])
    names = b"".join(name.encode() + b"\0" for name in ["", ".shstrtab", *sections])
    body, table = b"", entry.pack(*[0] * 10)
    for name, data in {".shstrtab": names, **sections}.items():
        table += entry.pack(names.index(name.encode() + b"\0"), 3 if data is names else 1, 0, 0,
                            start.size + len(body), len(data), 0, 0, 1, 0)
        body += data
    return start.pack(b"\x7fELF" + bytes([bits // 32, 1, 1]), 0, 62, 1, 0, 0,
                      start.size + len(body), 0, start.size, 0, 0, entry.size, len(sections) + 2,
                      1) + body + table


def identity(name):
    return hashlib.sha1(name.encode()).hexdigest()


def aocx(name, variant="a10gx", gbs=None, hardware=True, bits=32):
    sections = {".acl.board": variant.encode(), ".acl.rand_hash": f"{identity(name)}\n".encode()}
    if hardware:
        sections[".acl.fpga.bin"] = elf({".acl.gbs.gz": gzip.compress(gbs, mtime=0)} if gbs
                                        else {".acl.core.rbf": name.encode()})
    return elf(sections, bits)
