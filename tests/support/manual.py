"""The pages and files that are generated from the tables of commands and keys."""

import subprocess

from support.paths import SOURCE

GENERATOR = "src/commands/table/generate.py"


def generated(name):
    return subprocess.check_output([SOURCE / GENERATOR, name], encoding="utf-8")
