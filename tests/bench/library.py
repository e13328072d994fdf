"""What a lease and its release cost through libfpgalease, from a small process and a large one.

    tests/sandbox v1|v2 build/plain /usr/bin/python3 tests/bench/library.py DIRECTORY [ROUNDS]

The two processes take turns, so that both meet the same load.
"""

import mmap
import multiprocessing
import os
import statistics
import sys
import tempfile
import time
from multiprocessing.connection import Connection
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from support.library import Library  # noqa: E402

WARM_UP = 3
LIMIT = 2
CALLERS = {"small process": 0, "1 GiB touched": 1 << 30}


def be_caller(config: Path, size: int, link: Connection) -> None:
    memory = mmap.mmap(-1, size + mmap.PAGESIZE, flags=mmap.MAP_PRIVATE)
    # Huge pages would hide most of what a fork costs.
    memory.madvise(mmap.MADV_NOHUGEPAGE)
    for at in range(0, size, mmap.PAGESIZE):
        memory[at] = 1
    library = Library(config)
    while link.recv():
        began = time.perf_counter()
        library.ok("pre-start", container="bench", request="MCP=1:GEMM")
        library.ok("post-complete", container="bench")
        link.send((time.perf_counter() - began) * 1000)


def measure(config: Path, rounds: int) -> dict[str, float]:
    links = {}
    for name, size in CALLERS.items():
        links[name], theirs = multiprocessing.Pipe()
        multiprocessing.Process(target=be_caller, args=(config, size, theirs), daemon=True).start()
        theirs.close()
    times: dict[str, list[float]] = {name: [] for name in CALLERS}
    for _ in range(WARM_UP + rounds):
        for name, link in links.items():
            link.send(True)
            times[name].append(link.recv())
    return {name: statistics.median(each[WARM_UP:]) for name, each in times.items()}


def main() -> None:
    rounds = int(sys.argv[2]) if len(sys.argv) > 2 else 100
    with tempfile.TemporaryDirectory(dir="/run") as home, \
            tempfile.TemporaryDirectory(dir=sys.argv[1]) as disk:
        Path(home, "GEMM.bin").write_text("bits")
        config = Path(home, "node-resource.ini")
        config.write_text(f"[fpga]\nenabled = true\nstate_dir = {disk}/state\n"
                          f"ip_repository = {home}\n[type.MCP]\nplugin = sim\n"
                          "allowed = 120:0, 120:1, 120:2, 120:3\n")
        medians = measure(config, rounds)
    print(f"pre-start and post-complete through the library on cgroup {os.environ['TEST_VIEW']}, "
          f"medians of {rounds} interleaved runs, load average {os.getloadavg()[0]:.1f}")
    for name, median in medians.items():
        print(f"{name:16}{median:6.1f} ms")
    small, large = medians.values()
    print(f"{'ratio':16}{large / small:6.2f}    limit {LIMIT}"
          f"{'  missed' if large > LIMIT * small else ''}")


if __name__ == "__main__":
    main()
