"""Ways to run a command with one fault. Each first runs it without any, to list the faults."""

import array
import collections
import os
import re
import subprocess

from faults.world import LONG
from support.paths import PROGRAMS


def run(argv, **options):
    return subprocess.run(argv, capture_output=True, text=True, timeout=120, **options)


def choose(counts, random, most):
    """Yields (place, n) for the n-th time that a place is reached.

    The short form samples most(count) of them for each place, always including the last.
    """
    for place, count in counts.items():
        numbers = range(1, count + 1)
        if not LONG and count > most(count):
            numbers = sorted(random.sample(numbers[:-1], most(count) - 1)) + [count]
        yield from ((place, number) for number in numbers)


class Injector:
    def rehearse(self, scene, random):
        for _ in range(2):  # the first run is unlike the rest
            done = self.survey(scene.world.node, scene.prepare())
            assert done.returncode == 0, done
            scene.recover(done, random)
            scene.world.serve_next()


class SystemCalls(Injector):
    def __init__(self, mode):
        self.mode = mode

    def survey(self, node, arguments):
        done = run([PROGRAMS / "inject", "list", "-", "0", *node.argv("--json", *arguments)])
        self.counts = collections.Counter(re.findall(r"^step (.*)", done.stderr, re.M))
        return done

    def faults(self, random):
        counts = {step: count for step, count in sorted(self.counts.items())
                  if self.mode != "kill-worker" or step.startswith("worker:")}
        return list(choose(counts, random, lambda count: 2 + count // 20))

    def strike(self, node, arguments, fault):
        """Runs the command. In the result, `hit` means that the fault was injected, and `died`
        that the command was killed before it could report anything.
        """
        done = run([PROGRAMS / "inject", self.mode, *map(str, fault),
                    *node.argv("--json", *arguments)])
        done.hit = "injected " in done.stderr
        done.died = done.returncode == 128 + 9 and self.mode == "kill"
        return done


class Allocations(Injector):
    PLACES = 4096
    MOST = int(os.environ.get("FAULTS_ALLOCATIONS", 10**9 if LONG else 25))

    def __init__(self):
        self.crashes = collections.Counter()  # counted by the library function that crashed

    def run(self, node, arguments, place, number):
        path = node.dir / "counts"
        path.write_bytes(bytes(4 * self.PLACES))
        done = run(node.argv("--json", *arguments), env={
            **os.environ, "LD_PRELOAD": PROGRAMS / "starve.so", "STARVE_COUNTS": path,
            "STARVE": f"{place} {number}"})
        return done, array.array("I", path.read_bytes())

    def survey(self, node, arguments):
        done, counts = self.run(node, arguments, 0, 0)
        self.counts = {place: count for place, count in enumerate(counts) if count}
        return done

    def faults(self, random):
        faults = list(choose(self.counts, random, lambda count: 1 + min(count // 16, 6)))
        return random.sample(faults, min(len(faults), self.MOST))

    def strike(self, node, arguments, fault):
        done, counts = self.run(node, arguments, *fault)
        done.hit = counts[fault[0]] >= fault[1]
        done.died = done.returncode < 0
        if done.died:
            self.crashes[culprit(done.stderr)] += 1
        elif done.returncode == 127 and "cannot allocate memory" in done.stderr:
            done.died = True
            self.crashes["the dynamic loader"] += 1
        assert "(signal 11)" not in done.stdout + done.stderr, "a worker crashed"
        return done


def culprit(backtrace):
    """Names the library function that crashed. A crash in our own code fails the test."""
    frames = re.findall(r"^(/\S+)\((\w*)\+(0x\w+)\)\[", backtrace, re.M)
    path, function, offset = next(frame for frame in frames
                                  if not re.search(r"/(starve|libc)\.so", frame[0]))
    if not function:
        function, source = run(["addr2line", "-f", "-e", path, offset]).stdout.splitlines()
        assert not re.search(r"/(src|plugins)/.*\.c:\d", source), f"crashed at {source}"
    return function if function != "??" else os.path.basename(path)


INJECTORS = {
    "kill": lambda: SystemCalls("kill"),
    "kill-worker": lambda: SystemCalls("kill-worker"),
    "fail-write": lambda: SystemCalls("fail"),
    "fail-allocation": Allocations,
}
