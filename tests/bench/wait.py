"""Measures the wait for a ready board, and prints Markdown tables. Runs inside tests/sandbox.

    wait.py STATE_PARENT CHART.svg [FIRST_SEED [SEEDS [JOBS]]]

The replays mostly sleep, so many run side by side, each on a node of its own.
"""

import os
import random
import statistics
import sys
from collections.abc import Iterable
from concurrent.futures import Future, ProcessPoolExecutor
from itertools import product
from pathlib import Path

from hooks import judge
from wait_chart import draw
from wait_queue import DOWNLOAD_S, QUEUED_JOBS, serve_queue, time_handover_with_download
from wait_replay import KEYS_OFF, KEYS_ON, RULES, YARN, Outcome, replay
from wait_traces import TRACES

WARM_UP = 100  # jobs at the start of each replay whose waits are left out
QUEUE_SEEDS = 8
REPLAYS_PER_CORE = 15


class Summary:
    def __init__(self, futures: Iterable[Future[Outcome]], warm_up: int = 0) -> None:
        outcomes = [future.result() for future in futures]
        waits = [wait for outcome in outcomes for wait in outcome.waits[warm_up:]]
        self.waits, self.mean = waits, statistics.mean(waits)
        self.high = statistics.quantiles(waits, n=20)[-1]
        self.loads = sum(it.loads for it in outcomes) / sum(len(it.waits) for it in outcomes)

    def share_of(self, other: "Summary", limit: float) -> str:
        """With the standard error that the choice of jobs leaves."""
        share = self.mean / other.mean
        spread = statistics.stdev(a - share * b for a, b in zip(self.waits, other.waits))
        error = spread / len(self.waits) ** 0.5 / other.mean
        return f"{share:.3f} ± {error:.3f} ({judge(share, limit, '')})"

    def cells(self) -> str:
        return f"{self.mean:.2f} | {self.high:.2f} | {self.loads:.2f}"


def report_traces(results: dict[str, dict[str, Summary]]) -> None:
    print("| Trace | Rule | Mean wait, s | 95th percentile, s | Loads per job | Against YARN's |")
    print("|---|---|--:|--:|--:|--:|")
    for trace, rules in results.items():
        for rule, it in rules.items():
            print(f"| {trace} | {rule} | {it.cells()} | {it.mean / rules[YARN].mean:.3f} |")
    zipf = results["Zipf"]
    print(f"\nZipf, both keys against YARN's rule: {zipf[KEYS_ON].share_of(zipf[YARN], 0.70)}.")
    for trace, rules in results.items():
        print(f"{trace}, both keys on against off: "
              f"{rules[KEYS_ON].share_of(rules[KEYS_OFF], 1.02)}.")


def report_queue(in_order: Summary, overtaking: Summary) -> None:
    print(f"\n| {QUEUED_JOBS} queued jobs | Mean wait, s | 95th percentile, s | Loads per job |")
    print(f"|---|--:|--:|--:|\n| First come, first served | {in_order.cells()} |")
    print(f"| `max_overtakes = 8` | {overtaking.cells()} |\n")
    loads, wait = overtaking.loads / in_order.loads, overtaking.mean / in_order.mean
    print(f"Loads: {loads:.3f} ({judge(loads, 0.45, '')}). "
          f"Mean wait: {wait:.3f} ({judge(wait, 1.02, '')}).")


def main(parent: str, chart: str, first_seed: str = "1", seed_count: str = "4",
         jobs: str = "600") -> None:
    seeds = range(int(first_seed), int(first_seed) + int(seed_count))
    with ProcessPoolExecutor(REPLAYS_PER_CORE * (os.cpu_count() or 1)) as pool:
        # The longest start first, and the others run beside them, so that all meet the same load.
        replays = {(trace, seed, rule):
                   pool.submit(replay, parent, make(random.Random(seed), int(jobs)), rule)
                   for rule, seed, (trace, make) in sorted(
                       product(RULES, seeds, TRACES.items()),
                       key=lambda it: (it[0] != KEYS_ON, it[1], it[2][0]))}
        results = {trace: {rule: Summary((replays[trace, seed, rule] for seed in seeds), WARM_UP)
                           for rule in RULES} for trace in TRACES}
    report_traces(results)
    Path(chart).write_text(draw({
        title: {trace: [getattr(it, measure) for it in rules.values()]
                for trace, rules in results.items()}
        for title, measure in (("Mean wait, s", "mean"), ("95th percentile, s", "high"),
                               ("Loads per job", "loads"))}, RULES))
    with ProcessPoolExecutor(2 * (os.cpu_count() or 1)) as pool:
        queues = [[pool.submit(serve_queue, parent, seeds[0] + number, max_overtakes)
                   for number in range(QUEUE_SEEDS)] for max_overtakes in (0, 8)]
        report_queue(*map(Summary, queues))
    print(f"\nA waiter with a download of {DOWNLOAD_S} s is ready "
          f"{time_handover_with_download(parent):.2f} s after the release, plus its load.")


if __name__ == "__main__":
    main(*sys.argv[1:])
