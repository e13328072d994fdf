"""The command as a person meets it: its --help, and a terminal."""

import fcntl
import functools
import os
import re
import select
import struct
import subprocess
import termios

from support.node import wait_until
from support.paths import FPGALEASE


def fpgalease(*words, **options):
    return subprocess.run([FPGALEASE, *words], capture_output=True, text=True, timeout=60,
                          **options)


@functools.cache
def commands():
    return re.findall(r"^  ([a-z]\S*(?: \S+)?)  ", fpgalease("--help").stdout, re.MULTILINE)


def flags_of(command):
    return re.findall(r"^  (--\S+)", fpgalease(*command.split(), "--help").stdout, re.MULTILINE)


class Terminal:
    """A program that leads a session on a terminal of its own."""

    def __init__(self, argv, columns=80, **env):
        self.fd, inner = os.openpty()
        self.seen = b""
        fcntl.ioctl(inner, termios.TIOCSWINSZ, struct.pack("4H", 50, columns, 0, 0))
        self.process = subprocess.Popen(
            argv, stdin=inner, stdout=inner, stderr=inner, start_new_session=True,
            env={"PATH": os.environ["PATH"], "TERM": "xterm", **env}, preexec_fn=self._attach)
        os.close(inner)

    @staticmethod
    def _attach():
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.hang_up()
        self.process.kill()
        self.process.wait()

    def screen(self):
        """All that it has printed so far."""
        while self.fd is not None and select.select([self.fd], [], [], 0)[0]:
            try:
                self.seen += os.read(self.fd, 65536)
            except OSError:
                break
        return self.seen.decode(errors="replace")

    def expect(self, pattern):
        return wait_until(lambda: re.search(pattern, self.screen()), pattern)

    def type(self, text):
        os.write(self.fd, text.encode())

    def hang_up(self):
        if self.fd is not None:
            os.close(self.fd)
        self.fd = None

    def finish(self):
        """Waits for the program, and gives all that it printed."""
        wait_until(lambda: self.screen() is not None and self.process.poll() is not None)
        return self.screen()
