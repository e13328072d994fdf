"""Looks at processes that may end, or close a file, at any moment."""

import os
from contextlib import suppress
from pathlib import Path


def proc_text(pid, name):
    """The file /proc/PID/NAME, or "" if it is not there. A check before the read would race."""
    with suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/{name}").read_text(errors="replace")
    return ""


def state_of(pid):
    """The letter that ps shows, or "" once the process has gone."""
    return proc_text(pid, "stat").rpartition(") ")[2][:1]


def is_alive(pid):
    return state_of(pid) not in ("", "Z", "X")


def send(pid, number):
    with suppress(ProcessLookupError):
        os.kill(pid, number)
