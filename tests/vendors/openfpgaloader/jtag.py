"""A JTAG chain behind a Xilinx Virtual Cable server on loopback."""

import socket
import socketserver
import struct
import threading

# Each state of the test access port, and where TMS = 0 and TMS = 1 lead.
NEXT = {"reset": ("idle", "reset"), "idle": ("idle", "select-dr"),
        "select-dr": ("capture-dr", "select-ir"), "select-ir": ("capture-ir", "reset")}
for r in ("dr", "ir"):
    NEXT[f"update-{r}"] = NEXT["idle"]
    for state, low, high in (("capture", "shift", "exit1"), ("shift", "shift", "exit1"),
                             ("exit1", "pause", "update"), ("pause", "pause", "exit2"),
                             ("exit2", "shift", "update")):
        NEXT[f"{state}-{r}"] = f"{low}-{r}", f"{high}-{r}"
MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


class Chip:
    """Answers with its IDCODE, and keeps what is shifted in under its loading instruction."""

    ir_length, ir_capture, load, high_bit_first = 4, 1, None, True

    def __init__(self, idcode):
        self.idcode = idcode
        self.instruction = None
        self.instructions = set()
        self.loads = []

    def obey(self, instruction):
        self.instruction = instruction
        self.instructions.add(instruction)

    def capture(self):
        """The value and length of the selected register."""
        return (self.idcode, 32) if self.instruction is None else (0, 1)

    def receive(self, bits, count):
        data = (bits & ((1 << count // 8 * 8) - 1)).to_bytes(count // 8, "little")
        self.loads.append(data.translate(MIRRORED) if self.high_bit_first else data)


class Xilinx(Chip):
    ir_length, ir_capture, load = 6, 0x35, 0x05
    # JPROGRAM, CFG_IN, JSTART and BYPASS. Flash is reached through USER1.
    SRAM_INSTRUCTIONS = {0x0B, 0x05, 0x0C, 0x3F}


class Intel(Chip):
    ir_length, load, high_bit_first = 10, 0x002, False
    PULSE_NCONFIG = 0x001


class WithStatus(Chip):
    """Has a status bit that shows whether configuration is enabled."""

    ir_length, enabled = 8, False

    def obey(self, instruction):
        super().obey(instruction)
        self.enabled = {self.enable: True, self.disable: False}.get(instruction, self.enabled)

    def capture(self):
        status = self.always | self.enabled << self.enabled_bit
        return {None: self.idcode, self.read_id: self.idcode,
                self.read_status: status}.get(self.instruction, 0), 32


class Lattice(WithStatus):
    load, read_id, read_status, enable, disable = 0x7A, 0xE0, 0x3C, 0xC6, 0x26
    enabled_bit, always = 9, 1 << 8


class Gowin(WithStatus):
    load, read_id, read_status, enable, disable = 0x17, 0x11, 0x41, 0x15, 0x3A
    enabled_bit, always = 7, 1 << 5 | 1 << 13


class Chain(socketserver.TCPServer):
    """The first chip is the one nearest TDO."""

    def __init__(self, *chips):
        super().__init__(("127.0.0.1", 0), Session)
        self.chips, self.port = list(chips), self.server_address[1]
        self.id = f"127.0.0.1:{self.port}"
        self.state, self.sessions = "reset", 0
        self.register = self.length = self.seen = self.seen_count = 0
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()

    def clock(self, count, tms, tdi):
        """Returns TDO. Runs of clocks that stay in one state are taken at once."""
        tdo = done = 0
        while done < count:
            rest = tms >> done
            run = 1
            if NEXT[self.state][0] == self.state and not rest & 1:
                run = min(count - done, (rest & -rest).bit_length() - 1 if rest else count)
            if self.state.startswith("shift"):
                tdo |= self.shift(tdi >> done & ((1 << run) - 1), run) << done
            self.enter(NEXT[self.state][rest & 1])
            done += run
        return tdo

    def shift(self, bits, count):
        self.seen |= bits << self.seen_count
        self.seen_count += count
        stream = self.register | bits << self.length
        self.register = stream >> count
        return stream & ((1 << count) - 1)

    def enter(self, state):
        self.state = state
        if state.startswith("capture"):
            self.register = self.length = self.seen = self.seen_count = 0
        for chip in self.chips:
            if state == "reset":
                chip.instruction = None
            elif state.startswith("capture"):
                value, length = (chip.capture() if state == "capture-dr"
                                 else (chip.ir_capture, chip.ir_length))
                self.register |= value << self.length
                self.length += length
            elif state == "update-ir":
                chip.obey(self.register & ((1 << chip.ir_length) - 1))
                self.register >>= chip.ir_length
            elif state == "update-dr" and chip.load and chip.instruction == chip.load:
                chip.receive(self.seen, self.seen_count)


class Session(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def read(self, size):
        # The client writes a request in pieces, and would wait for each delayed acknowledgement.
        self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
        return self.rfile.read(size)

    def handle(self):
        self.server.sessions += 1
        while command := self.read(6):
            if command == b"getinf":
                self.read(2)
                self.wfile.write(b"xvcServer_v1.0:2048\n")
            elif command == b"settck":
                self.wfile.write(self.read(5)[1:])
            else:
                count, = struct.unpack("<I", self.read(4))
                size = (count + 7) // 8
                tms, tdi = (int.from_bytes(self.read(size), "little") for _ in range(2))
                self.wfile.write(self.server.clock(count, tms, tdi).to_bytes(size, "little"))
