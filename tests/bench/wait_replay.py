"""Replays jobs through the real command, on `sim` boards whose loads are five times as fast."""

import ctypes
import heapq
import json
import os
import signal
import subprocess
import tempfile
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from hooks import FPGALEASE
from wait_traces import BOARDS, IPS, LOAD_S, Job

SPEED = 5
PR_SET_CHILD_SUBREAPER = 36
YARN, FUTURE = "YARN's rule", "Knowing the future"
KEYS_OFF, KEYS_ON = "Both keys off", "Both keys on"
RULES = [YARN, FUTURE, KEYS_OFF, KEYS_ON]


class Outcome(NamedTuple):
    waits: list[float]  # in the trace's seconds
    loads: int


class Node:
    def __init__(self, directory: Path, boards: int, keys: str, repository: str = "") -> None:
        self.config = directory / "node-resource.ini"
        for ip in IPS:
            (directory / f"{ip}.bin").write_text(f"{ip} bits")
        self.config.write_text(
            f"[fpga]\nenabled = true\nstate_dir = {directory}/state\n"
            f"ip_repository = {repository or directory}\ncgroup_parent = {directory.name}\n"
            f"[type.MCP]\nplugin = sim\nprogram_ms = {LOAD_S * 1000 // SPEED}\n"
            f"allowed = {', '.join(f'120:{minor}' for minor in range(boards))}\n{keys}\n")
        self.call("bootstrap")

    def argv(self, *arguments: str) -> list[str]:
        return [FPGALEASE, "--config", str(self.config), *arguments]

    def call(self, *arguments: str) -> Any:
        return json.loads(subprocess.run(self.argv("--json", *arguments), check=True,
                                         stdout=subprocess.PIPE).stdout)

    def start(self, *arguments: str) -> int:
        silence = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_WRONLY, 0) for fd in (1, 2)]
        return os.posix_spawn(FPGALEASE, self.argv(*arguments), os.environ,
                              file_actions=silence, setsigmask=[])

    def acquire(self, lease: str, ip: str, *more: str) -> int:
        return self.start("acquire", "--lease", lease, "--user", "daemon", "--wait", "1h",
                          "--request", f"MCP:{ip}", *more)

    def loads(self) -> int:
        """Those that were cut short count too."""
        events = self.call("history", "--limit", "1000000")["events"]
        return sum(event["event"] in ("program", "program-failed") for event in events)


@contextmanager
def make_node(parent: str, boards: int, keys: str, repository: str = "") -> Iterator[Node]:
    with tempfile.TemporaryDirectory(dir=parent, prefix="fpgalease-bench-") as name:
        node = Node(Path(name), boards, keys, repository)
        try:
            yield node
        finally:
            node.call("teardown", "--force")


class Chooser:
    """Chooses boards in fpgalease's place. Both rules take a board that has the IP, if any has."""

    def __init__(self, rule: str, jobs: list[Job]) -> None:
        self.rule, self.jobs = rule, jobs
        self.free = list(range(BOARDS))  # the longest free first
        self.ips = [""] * BOARDS
        self.boards: dict[int, int] = {}

    def next_use(self, board: int, number: int) -> int:
        """A second idle copy serves the second job that wants the IP, and so on."""
        copy = [self.ips[other] for other in self.free[:self.free.index(board)]].count(
            self.ips[board])
        uses = [later for later in range(number + 1, len(self.jobs))
                if self.jobs[later].ip == self.ips[board]]
        return uses[copy] if copy < len(uses) else len(self.jobs)

    def take(self, number: int) -> list[str]:
        if self.rule not in (YARN, FUTURE):
            return []
        ip = self.jobs[number].ip
        board = min(self.free, key=lambda it: (
            self.ips[it] != ip, -self.next_use(it, number) if self.rule == FUTURE else 0))
        self.free.remove(board)
        self.ips[board], self.boards[number] = ip, board
        return ["--board", f"120:{board}"]

    def give_back(self, number: int) -> None:
        if number in self.boards:
            self.free.append(self.boards.pop(number))


class Replay:
    """The trace's clock follows the real one while any process runs, and otherwise jumps ahead.

    This process adopts fpgalease's background processes, and so knows when they have ended.
    """

    def __init__(self, node: Node, jobs: list[Job], rule: str) -> None:
        self.node, self.jobs, self.chooser = node, jobs, Chooser(rule, jobs)
        self.due = [(job.arrival, "arrive", number) for number, job in enumerate(jobs)]
        self.calls: dict[int, tuple[str, int]] = {}
        self.arrived: deque[int] = deque()
        self.free = BOARDS
        self.waits = [0.0] * len(jobs)
        self.offset = -time.monotonic() * SPEED

    def now(self) -> float:
        return time.monotonic() * SPEED + self.offset

    def call_has_ended(self, verb: str, number: int) -> None:
        if verb == "acquire":
            self.waits[number] = self.now() - self.jobs[number].arrival
            heapq.heappush(self.due, (self.now() + self.jobs[number].length, "end", number))
        else:
            self.chooser.give_back(number)
            self.free += 1

    def reap(self) -> bool:
        """Returns whether any process still runs."""
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[1]:
                    raise RuntimeError(f"{self.calls.get(ended[0])} failed with {ended[1]}")
                if ended[0] in self.calls:
                    self.call_has_ended(*self.calls.pop(ended[0]))
            return True
        return False

    def start_what_is_due(self) -> None:
        while self.due and self.due[0][0] <= self.now():
            _, what, number = heapq.heappop(self.due)
            if what == "arrive":
                self.arrived.append(number)
            else:
                self.calls[self.node.start("release", "--lease", f"j{number}")] = "release", number
        while self.arrived and self.free:
            number, self.free = self.arrived.popleft(), self.free - 1
            pid = self.node.acquire(f"j{number}", self.jobs[number].ip, *self.chooser.take(number))
            self.calls[pid] = "acquire", number

    def run(self) -> list[float]:
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
        while self.due or self.calls:
            running = self.reap()
            idle = not running and not (self.arrived and self.free)
            if idle and self.due:
                self.offset += max(0, self.due[0][0] - self.now())
            self.start_what_is_due()
            if running:
                left = self.due[0][0] - self.now() if self.due else LOAD_S
                signal.sigtimedwait([signal.SIGCHLD], max(0, left / SPEED))
        return self.waits


def replay(parent: str, jobs: list[Job], rule: str) -> Outcome:
    keys = "load_ahead = true\nmax_overtakes = 8" if rule == KEYS_ON else ""
    with make_node(parent, BOARDS, keys) as node:
        return Outcome(Replay(node, jobs, rule).run(), node.loads())
