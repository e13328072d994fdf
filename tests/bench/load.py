"""What waiters and a long bootstrap cost others. Runs inside tests/sandbox.

    load.py STATE_PARENT
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from hooks import REQUEST, VIEW, Node, judge, measure

WAITERS = 200
IDLE_SECONDS = 20


def cpu_seconds(processes: list[subprocess.Popen[bytes]]) -> float:
    return sum(int(Path(f"/proc/{process.pid}/schedstat").read_text().split()[0])
               for process in processes) / 1e9


def queue_up(node: Node) -> list[subprocess.Popen[bytes]]:
    waiters: list[subprocess.Popen[bytes]] = []
    for number in range(1, WAITERS + 1):
        waiters.append(subprocess.Popen(
            node.argv("pre-start", "--container", f"w{number}", *REQUEST, "--wait", "1h"),
            stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
        while len(json.loads(subprocess.check_output(node.argv("--json", "status")))["waiters"]
                  ) < number:
            pass
    return waiters


def measure_queue(node: Node) -> None:
    node.call("pre-start", "--container", "w0", *REQUEST)
    waiters = queue_up(node)
    before = cpu_seconds(waiters)
    time.sleep(IDLE_SECONDS)
    cores = (cpu_seconds(waiters) - before) / IDLE_SECONDS
    print(f"| Cores that {WAITERS} idle waiters use | {cores:.3f} | {judge(cores, 0.02, '')} |")

    handovers = []
    for number, waiter in enumerate(waiters[:20]):
        time.sleep(0.5)
        began = time.perf_counter()
        node.call("post-complete", "--container", f"w{number}")
        waiter.wait()
        handovers.append((time.perf_counter() - began) * 1000)
    print(f"| From a release until the first of them has the board; the worst of 20 | "
          f"{statistics.median(handovers):.0f} ms; {max(handovers):.0f} ms | "
          f"{judge(max(handovers), 100, ' ms')} |")
    for waiter in reversed(waiters):
        waiter.kill()
        waiter.wait()


def time_pre_start(node: Node) -> float:
    took = measure(node.argv("pre-start", "--container", "timed", *REQUEST))[0]
    node.call("post-complete", "--container", "timed")
    return took


def measure_bootstrap(node: Node) -> None:
    sleepers = node.crowd(containers=1000, holders=40, events=100000)
    usual = statistics.median(time_pre_start(node) for _ in range(50))
    during = []
    for _ in range(5):
        with subprocess.Popen(node.argv("bootstrap"), stdout=subprocess.DEVNULL) as bootstrap:
            while bootstrap.poll() is None:
                during.append(time_pre_start(node) / usual)
    print(f"| `pre-start` during a `bootstrap` of 1,000 containers, against its usual; the worst | "
          f"{statistics.median(during):.1f}×; {max(during):.1f}× | {judge(max(during), 10, '×')} |")
    for sleeper in sleepers:
        sleeper.kill()
        sleeper.wait()


def main(state_parent: str) -> None:
    with tempfile.TemporaryDirectory(dir=state_parent, prefix="fpgalease-bench-") as name:
        parent = Path(name)
        (parent / "GEMM.bin").write_bytes(os.urandom(1000))
        print(f"| cgroup {VIEW} | | Limit |\n|---|--:|--:|")
        measure_queue(Node(parent, "queue", 1))
        measure_bootstrap(Node(parent, "large", 80))


if __name__ == "__main__":
    main(*sys.argv[1:])
