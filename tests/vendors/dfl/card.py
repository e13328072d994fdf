"""The registers of a DFL card, served to QEMU's x-pci-proxy-dev."""

import socket
import struct
import threading
import uuid

from vendors.dfl.images import SHELL

RETURN, CONFIG_WRITE, CONFIG_READ, BAR_WRITE, BAR_READ, RESET = 1, 2, 3, 4, 5, 7
BAR_SIZE = 0x80000

FME, THERMAL, FME_ERRORS, ETHERNET, PR = 0, 0x1000, 0x2000, 0x3000, 0x4000
PORT, PORT_ERRORS, AFU = 0x40000, 0x41000, 0x50000
SECOND = 0x20000  # from the registers of the first port to those of the second
FATAL_ERRORS = FME_ERRORS + 0x60
PR_CONTROL, PR_STATUS, PR_DATA, PR_ERROR = PR + 0x8, PR + 0x10, PR + 0x18, PR + 0x20
PORT_CONTROL, PORT_STATUS, PORT_ERROR = PORT + 0x38, PORT + 0x40, PORT_ERRORS + 0x10

IN_RESET, RESET_ACKNOWLEDGED, PR_START, PR_COMPLETE = 1, 1 << 4, 1 << 12, 1 << 13
PR_CREDITS, PR_FAILED, CRC_ERROR = 0x1ff, 1 << 16, 1 << 1


def header(kind, feature, last=False):
    return kind << 60 | last << 40 | 0x1000 << 16 | feature


class Function:
    """A PCI function with one memory window, which reads as zero."""

    def __init__(self, slot, device, subsystem=0, multifunction=False):
        self.slot = slot
        self.address = f"0000:00:{slot}"
        self.config = bytearray(256)
        struct.pack_into("<HH4xI", self.config, 0, 0x8086, device, 0x120000 << 8)
        struct.pack_into("<HH", self.config, 0x2c, 0x8086, subsystem)
        self.config[0x0e] = multifunction << 7
        self.link, self.far_end = socket.socketpair()
        threading.Thread(target=self.serve, daemon=True).start()

    def read(self, offset):
        return 0

    def write(self, offset, value):
        pass

    def write_config(self, offset, value, size):
        if offset == 0x10:
            value &= ~(BAR_SIZE - 1)
        if offset in (0x04, 0x10):
            self.config[offset:offset + size] = value.to_bytes(4, "little")[:size]

    def answer(self, command, payload):
        if command in (CONFIG_READ, CONFIG_WRITE):
            offset, value, size = struct.unpack_from("=III", payload)
            if command == CONFIG_WRITE:
                self.write_config(offset, value, size)
            return int.from_bytes(self.config[offset:offset + size], "little")
        if command in (BAR_READ, BAR_WRITE):
            address, value, _ = struct.unpack_from("=QQI", payload)
            if command == BAR_READ:
                return self.read(address % BAR_SIZE)
            self.write(address % BAR_SIZE, value)
            return 0
        return 0 if command == RESET else None

    def serve(self):
        with self.link, self.link.makefile("rb") as messages:
            try:
                while start := messages.read(16):
                    command, size = struct.unpack("=i4xQ", start)
                    value = self.answer(command, messages.read(size))
                    if value is not None:
                        self.link.sendall(struct.pack("=i4xQQ", RETURN, 8, value))
            except ConnectionError:
                pass  # QEMU has been ended


class Card(Function):
    """A PAC D5005; or with `ofs` an N6001, whose port shows no accelerator."""

    def __init__(self, slot, ofs=False, two_ports=False):
        self.registers = {
            FME: header(4, 0), FME + 0x30: 1 << 17, FME + 0x38: 1 << 60 | PORT,
            THERMAL: header(3, 1), THERMAL + 0x10: 47,
            FME_ERRORS: header(3, 4),
            ETHERNET: header(3, 0x10),  # gets a UIO node
            PR: header(3, 5, last=True),
            PORT: header(4, 1), PORT + 0x18: 0 if ofs else AFU - PORT, PORT + 0x30: 64 << 8,
            PORT_ERRORS: header(3, 0x10, last=True),
            AFU: header(1, 0, last=True),
        }
        if two_ports:
            self.registers.update({offset + SECOND: value
                                   for offset, value in self.registers.items() if offset >= PORT})
            self.registers.update({FME + 0x30: 2 << 17, FME + 0x40: 1 << 60 | PORT + SECOND,
                                   PORT + SECOND + 0x30: 64 << 8 | 1})
        self.set_id(PR + 0xa8, SHELL)
        self.received = bytearray()
        self.renew()
        ids = (0xbcce, 0x1771) if ofs else (0x0b2b, 0)
        super().__init__(slot, *ids, multifunction=ofs)

    def renew(self):
        self.loads = []  # every bitstream that was pushed, good or not
        self.resets = 0  # of the first port
        self.broken = False  # fails every load
        self.registers.update({FATAL_ERRORS: 0, PORT_STATUS: 0, PORT_ERROR: 0,
                               PR_STATUS: PR_CREDITS, AFU + 8: 0, AFU + 16: 0,
                               AFU + SECOND + 8: 0, AFU + SECOND + 16: 0})

    def set_id(self, offset, text):
        self.registers[offset + 8], self.registers[offset] = divmod(uuid.UUID(text).int, 1 << 64)

    @property
    def accelerator(self):
        return str(uuid.UUID(int=self.registers[AFU + 16] << 64 | self.registers[AFU + 8]))

    @property
    def in_reset(self):
        return bool(self.read(PORT_CONTROL) & IN_RESET)

    def read(self, offset):
        return self.registers.get(offset, 0)

    def finish_load(self, port):
        """A failed load leaves the old id, which is the worst that it could do."""
        image, self.received = bytes(self.received), bytearray()
        self.loads.append(image)
        if self.broken or image[16:20] != b"GOOD":
            self.registers.update({PR_STATUS: PR_CREDITS | PR_FAILED, PR_ERROR: CRC_ERROR})
        else:
            self.set_id(AFU + port * SECOND + 8, image[:16].hex())

    def write(self, offset, value):
        if offset == PR_DATA:
            self.received += struct.pack("<I", value & 0xffffffff)
        elif offset in (PR_ERROR, PORT_ERROR):
            self.registers[offset] = self.read(offset) & ~value
        elif offset in (PR_CONTROL, PORT_CONTROL, PORT_CONTROL + SECOND):
            if offset != PR_CONTROL:
                self.resets += value & IN_RESET * (offset == PORT_CONTROL)
            elif value & IN_RESET:
                self.registers.update({PR_STATUS: PR_CREDITS, PR_ERROR: 0})
            elif value & PR_COMPLETE:
                self.finish_load(value >> 7 & 7)
                value &= ~(PR_START | PR_COMPLETE)
            value &= ~RESET_ACKNOWLEDGED
            self.registers[offset] = value | RESET_ACKNOWLEDGED * (value & IN_RESET)
