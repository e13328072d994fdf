#!/usr/bin/python3 -B
# SPDX-License-Identifier: Apache-2.0
"""Makes files from the table of commands in commands.py, and that of keys in src/config/table.c.

Without arguments it brings docs/commands.md and docs/configuration.md up to date. The build gives
it the name of one file, which it then prints.
"""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

import keys
import manual
import sources

ROOT = Path(__file__).resolve().parents[3]


def read(path: str) -> str:
    return (ROOT / path).read_text(encoding="utf-8")


def reference() -> str:
    return manual.reference(read("docs/commands.md"), read("src/util/reasons.h"))


def configuration() -> str:
    return manual.fill(read("docs/configuration.md"), keys.key_tables(read("src/config/table.c")))


def completion(name: str, table: str) -> str:
    return read(f"etc/completions/{name}").replace(": @TABLE@", table)


FILES: dict[str, Callable[[], str]] = {
    "commands.md": reference,
    "configuration.md": configuration,
    "node-resource.ini.5.scd":
        lambda: manual.man_page(read("man/node-resource.ini.5.scd.in"), configuration()),
    "commands.c": sources.command_table,
    "operations.inc": sources.operation_rows,
    "fpgalease.1.scd": lambda: manual.man_page(read("man/fpgalease.1.scd.in"), reference()),
    "libfpgalease.3.scd":
        lambda: manual.man_page(read("man/libfpgalease.3.scd.in"), read("docs/library.md")),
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
        for page in ("commands.md", "configuration.md"):
            (ROOT / "docs" / page).write_text(FILES[page](), encoding="utf-8")


if __name__ == "__main__":
    main()
