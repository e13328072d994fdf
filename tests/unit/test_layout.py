"""The folders of src/ stay small, and their includes go one way."""

import graphlib
import re

from support.paths import SOURCE

SRC = SOURCE / "src"
FOLDERS = sorted({path.parent for path in SRC.rglob("*.[ch]")})


def test_no_folder_has_more_than_16_sources_or_4500_lines():
    def lines(folder):
        return sum(len(path.read_text().splitlines()) for path in folder.glob("*.[ch]"))

    assert FOLDERS
    assert [folder for folder in FOLDERS if len(list(folder.glob("*.c"))) > 16] == []
    assert [folder for folder in FOLDERS if lines(folder) > 4500] == []


def test_no_folders_include_each_other():
    def included_by(folder):
        text = "".join(path.read_text() for path in folder.glob("*.[ch]"))
        return {SRC / name for name in re.findall(r'#include "(.+)/\w+\.h"', text)} - {folder}

    includes = {folder: included_by(folder) for folder in FOLDERS}
    order = list(graphlib.TopologicalSorter(includes).static_order())  # raises at a cycle
    assert order.index(SRC / "store") < order.index(SRC / "lease") < order.index(SRC / "cli")
