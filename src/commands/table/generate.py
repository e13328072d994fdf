#!/usr/bin/python3 -B
# SPDX-License-Identifier: Apache-2.0
"""Makes files from the table in commands.py.

Without arguments it brings docs/commands.md up to date. The build gives it the name of one file,
which it then prints.
"""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

import manual
import sources

ROOT = Path(__file__).resolve().parents[3]
REFERENCE = "docs/commands.md"


def read(path: str) -> str:
    return (ROOT / path).read_text(encoding="utf-8")


def reference() -> str:
    return manual.reference(read(REFERENCE), read("src/util/reasons.h"))


def completion(name: str, table: str) -> str:
    return read(f"etc/completions/{name}").replace(": @TABLE@", table)


FILES: dict[str, Callable[[], str]] = {
    "commands.md": reference,
    "commands.c": sources.command_table,
    "operations.inc": sources.operation_rows,
    "fpgalease.1.scd": lambda: manual.man_page(read("man/fpgalease.1.scd.in"), reference()),
    "fpgalease.bash": lambda: completion("fpgalease.bash", sources.bash_table()),
    "_fpgalease": lambda: completion("_fpgalease", sources.zsh_table()),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", choices=FILES)
    parser.add_argument("--sysconfdir", default="SYSCONFDIR", help="for the man page to name")
    arguments = parser.parse_args()
    if arguments.file:
        text = FILES[arguments.file]().replace("SYSCONFDIR", arguments.sysconfdir)
        sys.stdout.buffer.write(text.encode())
    else:
        (ROOT / REFERENCE).write_text(reference(), encoding="utf-8")


if __name__ == "__main__":
    main()
