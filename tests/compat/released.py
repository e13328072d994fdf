"""What a release promises, as the running build has it. Each release records it in a directory."""

import json
import re
import sqlite3
import subprocess
from pathlib import Path

from support.node import wait_until
from support.paths import PREFIX, SOURCE

UUID = "01234567-89ab-cdef-0123-456789abcdef"
HEADER = json.dumps({"version": 1, "afu-image": {
    "interface-uuid": UUID, "magic-no": 0x1D1F8680,
    "accelerator-clusters": [{"accelerator-type-uuid": UUID}],
}}).encode()
GBS = b"XeonFPGA\xb7GBSv001" + len(HEADER).to_bytes(4, "little") + HEADER + bytes(64)

TYPES = """
[type.MCP]
plugin = sim
allowed = 120:0, 120:1, 120:2
max_lease_time = 86400
min_reprogram_interval = 86400

[type.DCP]
plugin = command
allowed = 121:0, 121:1
count = 1
program = true
health = false
"""


def boot_id():
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()


def populate(node):
    """A lease, a drained board, a quarantined one, a withheld one, and some history."""
    node.configure(TYPES).add_ip("GEMM", "LZO", "SHA")
    node.ok("drain", "120:2", "--reason", "new fan")
    node.ok("pre-start", "--container", "done", "--request", "MCP=1:LZO", "--attempt", 4)
    node.ok("post-complete", "--container", "done")
    return node.ok("pre-start", "--container", "c0", "--request", "MCP=1:GEMM", "--user", "daemon",
                   "--cgroup", node.cgroup("job"))


def losses(new, old, path=""):
    """Where a result lacks a field of the old one, or has another value. It may have more."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [loss for key, value in old.items()
                for loss in losses(new.get(key, "no such field"), value, f"{path}.{key}")]
    if isinstance(old, list) and isinstance(new, list) and len(new) == len(old):
        return [loss for index, value in enumerate(old)
                for loss in losses(new[index], value, f"{path}[{index}]")]
    return [] if new == old else [f"{path} was {old!r} and is {new!r}"]


def fields(value, path=""):
    """Each path in a JSON value with its type, as lines. A null promises only its field."""
    kind = {dict: "object", list: "list", str: "text", bool: "boolean", type(None): "field"}
    found = {f"{path} {kind.get(type(value), 'number')}", f"{path} field"} if path else set()
    for key, item in value.items() if isinstance(value, dict) else []:
        found |= fields(item, f"{path}.{key}")
    for item in value if isinstance(value, list) else []:
        found |= fields(item, f"{path}[]")
    return found


def json_fields(node):
    answers = [("pre-start", populate(node))]
    node.spawn("pre-start", "--container", "c1", "--board", "120:1", "--wait", 600)
    wait_until(lambda: node.ok("status")["waiters"])
    (node.dir / "NEW.bin").write_text("bits")
    (node.dir / "a.gbs").write_bytes(GBS)
    busy = node.fails("busy", "reserve", "--container", "c2", "--request", "MCP=1:SHA")
    answers.append(("error", {"error": busy}))
    for name, *arguments in (
        ["status"], ["bootstrap"], ["metrics"], ["history"], ["history --usage"], ["doctor"],
        ["init"], ["reacquire", "--container", "c0"], ["load", "--container", "c0", "--ip", "GEMM"],
        ["reserve", "--container", "c2", "--request", "MCP=1"], ["drain", "120:2"],
        ["resume", "120:2"], ["ip add", node.dir / "NEW.bin"], ["ip list"],
        ["ip inspect", node.dir / "a.gbs"], ["ip prefetch", "GEMM"], ["ip prune"],
        ["export slurm-gres"], ["--version"], ["post-complete", "--container", "c2"],
        ["acquire", "--request", "MCP:LZO", "--time", "1h", "--tag", "commit=1", "--user", "bin"],
        ["join", "--lease", "bin-1", "--pid", node.tenant().pid],
        ["extend", "--lease", "bin-1", "--by", "1h"], ["status"], ["history"],
        ["release", "--lease", "bin-1"],
        ["ip rm", "NEW"], ["plugin check", "MCP"], ["teardown", "--force"],
    ):
        answer = json.loads(node.run("--json", *name.split(), *arguments).stdout)
        assert "error" not in answer, answer
        answers.append((name, answer))
    return {f"{name}: {line}" for name, answer in answers for line in fields(answer)}


def flags(node):
    listing = node.run("--help").stdout
    found = set()
    for command in re.findall(r"^  ((?:ip |plugin )?[a-z][a-z-]+) ", listing, re.MULTILINE):
        usage = node.run(*command.split(), "--help").stdout
        found |= {f"{command} {flag}" for flag in re.findall(r"^  +(?:-\w, )?(--[a-z-]+)", usage,
                                                             re.MULTILINE)}
    return found


def keys():
    """A line for each section or plugin that the manual describes: its name, then its keys."""
    def of(text):
        tables = re.findall(r"^\| Key \|.*\n((?:\|.*\n)+)", text, re.MULTILINE)
        cells = re.findall(r"^\| ([^|]+)", "".join(tables), re.MULTILINE)
        return re.findall(r"`(\w+)`", " ".join(cells))

    _, *parts = re.split(r"(?m)^## \[(.*)\]", (SOURCE / "docs/configuration.md").read_text())
    pages = dict(zip(parts[::2], parts[1::2]))
    pages |= {path.stem: path.read_text() for path in (SOURCE / "docs/plugins").glob("*.md")}
    return {" ".join([name, *of(text)]) for name, text in pages.items() if of(text)}


def reasons():
    """Each reason for an error, with its code."""
    header = (SOURCE / "src/util/reasons.h").read_text()
    return {" ".join(pair) for pair in re.findall(r'X\(\w+,\s*"([^"]+)",\s*(\w+),', header)}


def symbols():
    library = PREFIX / "lib/libfpgalease.so.0"
    listing = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    return {line.split()[-1] for line in listing.splitlines()}


def store_dump(node):
    with sqlite3.connect(node.state / "store.db") as store:
        lines = [f"PRAGMA {name}={store.execute(f'PRAGMA {name}').fetchone()[0]};"
                 for name in ("page_size", "journal_mode", "application_id", "user_version")]
        dump = "\n".join([*lines, *store.iterdump(), ""])
    store.close()
    return dump
