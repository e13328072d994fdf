"""Times the hooks beside their peers, and prints a Markdown table. Runs inside tests/sandbox.

    hooks.py STATE_PARENT [ROUNDS]

Each round runs every measure once, so that all of them meet the same machine.
"""

import ctypes
import os
import random
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

FPGALEASE = "/run/fpgalease-test/bin/fpgalease"
STOPWATCH = "/run/fpgalease-test/tests/stopwatch"
TRUE = "/bin/true"
VIEW = os.environ["TEST_VIEW"]
IMAGE_BYTES = 50 * 1000 * 1000
MOUNTS = 3000
REQUEST = ["--request", "MCP=1:GEMM", "--user", "daemon"]


def measure(*commands: list[str]) -> tuple[float, float]:
    """Milliseconds and peak megabytes."""
    words = [word for command in commands for word in [*command, "::"]]
    done = subprocess.run([STOPWATCH, *words], check=True, stdout=subprocess.PIPE)
    microseconds, kibibytes = map(float, done.stdout.split())
    return microseconds / 1000, kibibytes * 1024 / 1e6


class Node:
    def __init__(self, parent: Path, name: str, boards: int, program_ms: int = 0,
                 history_size: int = 100000) -> None:
        self.state = parent / name
        self.config = parent / f"{name}.ini"
        self.config.write_text(
            f"[fpga]\nenabled = true\nstate_dir = {self.state}\nip_repository = {parent}\n"
            f"cgroup_parent = {name}\ncgroup_version = {VIEW}\nstart_timeout = 86400\n"
            f"history_size = {history_size}\n"
            f"[type.MCP]\nplugin = sim\nprogram_ms = {program_ms}\n"
            f"allowed = {', '.join(f'120:{minor}' for minor in range(boards))}\n"
        )
        self.call("run", *REQUEST, "--", TRUE)

    def argv(self, *arguments: str) -> list[str]:
        return [FPGALEASE, "--config", str(self.config), *arguments]

    def call(self, *arguments: str) -> None:
        subprocess.run(self.argv(*arguments), check=True, stdout=subprocess.DEVNULL)

    def crowd(self, containers: int, holders: int, events: int) -> list[subprocess.Popen[bytes]]:
        """Starts real containers, and repeats their history until it is long enough."""
        sleepers = [subprocess.Popen(["sleep", "86400"]) for _ in range(containers)]
        for number, sleeper in enumerate(sleepers):
            self.call("pre-start", "--container", f"live{number}", "--pid", str(sleeper.pid),
                      *(["--request", "MCP=1"] if number < holders else []))
        self.repeat_history(events)
        return sleepers

    def repeat_history(self, events: int) -> None:
        with sqlite3.connect(self.state / "store.db") as store:
            columns = ",".join(row[1] for row in store.execute("PRAGMA table_info(events)")
                               if row[1] != "id")
            while lacking := events - store.execute("SELECT count(*) FROM events").fetchone()[0]:
                store.execute(f"INSERT INTO events({columns}) SELECT {columns} FROM events LIMIT ?",
                              [lacking])
        store.close()


def libcgroup_tools() -> list[list[str]]:
    """The same fence around the same command: seven of eight boards denied."""
    def tool(name: str, *arguments: str) -> list[str]:
        return [shutil.which(name) or name, *arguments]

    return [
        tool("cgcreate", "-g", "devices:peer"),
        *(tool("cgset", "-r", f"devices.deny=c 120:{n} rwm", "peer") for n in range(1, 8)),
        tool("cgexec", "-g", "devices:peer", TRUE),
        tool("cgdelete", "-g", "devices:peer"),
    ]


def time_hooks(small: Node, large: Node, rounds: int) -> dict[str, list[float]]:
    samples: dict[str, list[float]] = defaultdict(list)

    def take(name: str, *commands: list[str]) -> None:
        milliseconds, megabytes = measure(*commands)
        samples[name].append(milliseconds)
        if name in ("pre-start", "post-complete"):
            samples["memory"].append(megabytes)

    for number in range(rounds):
        container = ["--container", f"c{number}"]
        take("empty", [TRUE])
        for prefix, node in (("", small), ("large ", large)):
            take(prefix + "pre-start", node.argv("pre-start", *container, *REQUEST))
            take(prefix + "post-complete", node.argv("post-complete", *container))
        take("scrubbing", small.argv("pre-start", *container, "--request", "MCP=1:GEMM"))
        small.call("post-complete", *container)
        small.call("run", *REQUEST, "--", TRUE)
        take("run", small.argv("run", *REQUEST, "--", TRUE))
        if VIEW == "v1":
            take("tools", *libcgroup_tools())
    return samples


def time_after_pauses(node: Node) -> dict[str, list[float]]:
    """The kernel moves a process to a cgroup sooner if it has just moved another."""
    samples: dict[str, list[float]] = defaultdict(list)
    commands = {"lone run": [node.argv("run", *REQUEST, "--", TRUE)]}
    if VIEW == "v1":
        commands["lone tools"] = libcgroup_tools()
    for _ in range(40):
        for name, steps in commands.items():
            time.sleep(0.1)
            samples[name].append(measure(*steps)[0])
    return samples


def time_among_mounts(node: Node, rounds: int) -> dict[str, list[float]]:
    """Engines give each container a few. They last until the sandbox ends."""
    for number in range(MOUNTS):
        os.makedirs(path := f"/run/mounts/{number}")
        if ctypes.CDLL(None).mount(b"tmpfs", path.encode(), b"tmpfs", 0, None) != 0:
            raise OSError(f"cannot mount on {path}")
    samples: dict[str, list[float]] = defaultdict(list)
    for number in range(rounds):
        container = ["--container", f"m{number}"]
        samples["mounted empty"].append(measure([TRUE])[0])
        samples["mounted"].append(measure(node.argv("pre-start", *container, *REQUEST))[0])
        node.call("post-complete", *container)
    return samples


def time_loading(node: Node, boards: int) -> float:
    request = ["--request", f"MCP={boards}:GEMM", "--reprogram"]
    return statistics.median(
        measure(node.argv("run", *request, "--", TRUE))[0] for _ in range(3)
    )


def time_handover(node: Node) -> float:
    """Milliseconds from the start of a release to the end of the pre-start that waited for it."""
    everything = ["--request", "MCP=8"]
    node.call("pre-start", "--container", "holder", *everything)
    waiter = subprocess.Popen(node.argv("pre-start", "--container", "waiter", "--wait", "60",
                                        *everything),
                              stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    time.sleep(0.2 + random.random() / 10)
    began = time.perf_counter()
    node.call("post-complete", "--container", "holder")
    waiter.wait()
    took = time.perf_counter() - began
    node.call("post-complete", "--container", "waiter")
    return took * 1000


def judge(value: float, limit: float, unit: str, at_least: bool = False) -> str:
    missed = value < limit if at_least else value > limit
    return f"at {'least' if at_least else 'most'} {limit}{unit}{', missed' if missed else ''}"


def report(samples: dict[str, list[float]]) -> None:
    median = {name: statistics.median(values) for name, values in samples.items()}

    def row(title: str, ours: str, peer: str, limit: float = 0, faster: bool = False) -> None:
        if peer not in median:
            print(f"| {title} | {median[ours]:.2f} | no such tools on {VIEW} | | |")
            return
        ratio = median[peer] / median[ours] if faster else median[ours] / median[peer]
        shown = f"{ratio:.1f}× faster" if faster else f"{ratio:.2f}×"
        verdict = judge(ratio, limit, "×", at_least=faster) if limit else ""
        print(f"| {title} | {median[ours]:.2f} | {median[peer]:.2f} | {shown} | {verdict} |")

    print(f"| cgroup {VIEW} | fpgalease, ms | Peer, ms | Ratio | Limit |\n|---|--:|--:|--:|--:|")
    row("`run -- true` against cgcreate, 7 × cgset, cgexec, cgdelete", "run", "tools", 1.5,
        faster=True)
    row("… each after a pause", "lone run", "lone tools", faster=True)
    row("`pre-start` against an empty process", "pre-start", "empty", 15)
    row("… with a scrub, after another user", "scrubbing", "empty")
    row(f"… on a host with {MOUNTS} mounts", "mounted", "mounted empty")
    row("`post-complete` against an empty process", "post-complete", "empty", 15)
    row("`pre-start`, large node against small", "large pre-start", "pre-start", 2)
    row("`post-complete`, large node against small", "large post-complete", "post-complete", 2)
    row("Loading 8 boards against 1, at 1 s each", "load 8", "load 1", 1.1)
    memory, slowest = max(samples["memory"]), max(samples["handover"])
    means = {name: statistics.mean(samples[name]) for name in ("pre-start", "post-complete")}
    print(f"\nPeak memory of a hook: {memory:.1f} MB ({judge(memory, 16, ' MB')}). Means, which "
          f"include the store's checkpoints: `pre-start` {means['pre-start']:.2f} ms, "
          f"`post-complete` {means['post-complete']:.2f} ms. A waiter has its boards "
          f"{median['handover']:.0f} ms after the release begins; at worst "
          f"{slowest:.0f} ms ({judge(slowest, 50, ' ms')}).")


def main(state_parent: str, rounds: str = "200") -> None:
    with tempfile.TemporaryDirectory(dir=state_parent, prefix="fpgalease-bench-") as name:
        parent = Path(name)
        (parent / "GEMM.bin").write_bytes(os.urandom(IMAGE_BYTES))
        small, large = Node(parent, "small", 8), Node(parent, "large", 80)
        slow = Node(parent, "slow", 8, program_ms=1000)
        sleepers = large.crowd(containers=1000, holders=40, events=100000)
        large.call("run", *REQUEST, "--", TRUE)
        os.sync()
        samples = time_hooks(small, large, int(rounds))
        samples["handover"] = [time_handover(small) for _ in range(20)]
        for boards in (1, 8):
            samples[f"load {boards}"] = [time_loading(slow, boards)]
        samples.update(time_after_pauses(small))
        samples.update(time_among_mounts(small, int(rounds)))
        for sleeper in sleepers:
            sleeper.kill()
            sleeper.wait()
    report(samples)


if __name__ == "__main__":
    main(*sys.argv[1:])
