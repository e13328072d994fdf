"""The time that fpgalease-runtime adds to `runc run` of a container that does nothing.

    tests/sandbox v1|v2 build/plain /usr/bin/python3 tests/bench/oci.py [ROUNDS]

Needs runc and busybox-static. Each round runs every case once, in a shuffled order.
"""

import json
import os
import random
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

WARM_UP = 3


@dataclass
class Case:
    name: str
    program: str
    request: str = ""
    wall_ms: list[float] = field(default_factory=list)
    cpu_ms: list[float] = field(default_factory=list)


def prepare(home: Path) -> str:
    """Makes a node and a bundle, and returns the spec: runc's own example."""
    (home / "rootfs/bin").mkdir(parents=True)
    shutil.copy("/bin/busybox", home / "rootfs/bin/true")
    (home / "GEMM.bin").write_text("bits")
    (home / "node-resource.ini").write_text(
        f"[fpga]\nenabled = true\nstate_dir = {home}/state\nip_repository = {home}\n"
        "[oci]\nruntime = runc\n[type.MCP]\nplugin = sim\nallowed = 120:0, 120:1, 120:2, 120:3\n")
    os.environ["FPGALEASE_CONFIG"] = str(home / "node-resource.ini")
    subprocess.run(["runc", "spec", "--bundle", home], check=True)
    return (home / "config.json").read_text()


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(case: Case, home: Path, example: str) -> None:
    spec = json.loads(example)
    spec["process"].update(args=["true"], terminal=False)
    spec["annotations"] = {"fpgalease.request": case.request}
    (home / "config.json").write_text(json.dumps(spec))
    cpu, wall = cpu_seconds(), time.perf_counter()
    subprocess.run([case.program, "--root", home / "root", "run", "--bundle", home, "bench"],
                   stdin=subprocess.DEVNULL, check=True)
    case.wall_ms.append((time.perf_counter() - wall) * 1000)
    case.cpu_ms.append((cpu_seconds() - cpu) * 1000)


def compare(ours: list[float], plain: list[float]) -> str:
    median, base = statistics.median(ours[WARM_UP:]), statistics.median(plain[WARM_UP:])
    added = "" if ours is plain else f"{median - base:+.1f} ms, {median / base - 1:+.0%}"
    return f"{median:6.1f} ms  {added:18}"


def main() -> None:
    rounds = int(sys.argv[1]) if len(sys.argv) > 1 else 100
    cases = [Case("runc", "runc"), Case("wrapped, no board", "fpgalease-runtime"),
             Case("wrapped, one board", "fpgalease-runtime", "MCP=1:GEMM")]
    order = random.Random(1)
    with tempfile.TemporaryDirectory(dir="/run") as directory:
        example = prepare(Path(directory))
        for _ in range(WARM_UP + rounds):
            for case in order.sample(cases, len(cases)):
                measure(case, Path(directory), example)
    print(f"runc run on cgroup {os.environ['TEST_VIEW']}, medians of {rounds} interleaved runs, "
          f"load average {os.getloadavg()[0]:.1f}")
    print(f"{'':23}{'elapsed':29}CPU")
    for case in cases:
        print(f"{case.name:20} {compare(case.wall_ms, cases[0].wall_ms)}"
              f"{compare(case.cpu_ms, cases[0].cpu_ms)}".rstrip())


if __name__ == "__main__":
    main()
