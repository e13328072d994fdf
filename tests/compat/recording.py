"""Writes the running build's golden files. tests/compat/record runs it inside the sandbox."""

import json
import shutil
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

from compat import lab, released
from support.node import Node
from support.paths import FPGALEASE


def new_node():
    directory = Path(tempfile.mkdtemp(dir="/run"))
    directory.chmod(0o755)
    return closing(Node(directory))


def record_interfaces(release):
    with new_node() as node:
        flags, answers = released.flags(node), released.json_fields(node)
    typed = {line.rsplit(" ", 1)[0] for line in answers if not line.endswith(" field")}
    for name, lines in {
        "symbols": released.symbols(), "flags": flags,
        "keys": released.keys(), "reasons": released.reasons(),
        "json": {line for line in answers if line.removesuffix(" field") not in typed},
    }.items():
        (release / name).write_text("".join(line + "\n" for line in sorted(lines)))


def record_state(directory):
    with new_node() as node:
        placeholders = lab.placeholders(node)
        lab.populate(node)
        answers = {"status": node.ok("status"), "history": node.ok("history"),
                   "metrics": {"counters": node.ok("metrics")["counters"]}}
        files = {f"{name}.json": json.dumps(answer, indent=1) + "\n"
                 for name, answer in answers.items()}
        files["store.sql"] = released.store_dump(node)
        for pattern in lab.FILES:
            files |= {path.relative_to(node.state): "" if path.is_fifo() else path.read_text()
                      for path in node.state.glob(pattern)}
    shutil.rmtree(directory, ignore_errors=True)
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(lab.with_placeholders(text, placeholders))


if __name__ == "__main__":
    version = subprocess.check_output([FPGALEASE, "--version"], text=True).split()[-1]
    record_state(Path(__file__).parent / version / "state")
    record_interfaces(Path(__file__).parent / version)
