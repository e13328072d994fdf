"""Measures the memory of reports on a short and a long history. Runs inside tests/sandbox.

    reports.py STATE_PARENT
"""

import shutil
import sys
import tempfile
from pathlib import Path

from hooks import Node, judge, measure

SHORT, LONG = 100_000, 400_000
AS_NOBODY = [shutil.which("setpriv") or "setpriv", "--reuid=65534", "--regid=65534",
             "--clear-groups"]
REPORTS: list[tuple[str, list[str], list[str]]] = [
    ("`history --usage`", [], ["history", "--usage"]),
    ("… without root", AS_NOBODY, ["history", "--usage"]),
    ("`status` without root", AS_NOBODY, ["status"]),
]


def main(state_parent: str) -> None:
    with tempfile.TemporaryDirectory(dir=state_parent, prefix="fpgalease-bench-") as name:
        parent = Path(name)
        parent.chmod(0o755)
        (parent / "GEMM.bin").write_bytes(b"bits")
        nodes = []
        for events in SHORT, LONG:
            nodes.append(Node(parent, f"events{events}", 8, history_size=events))
            nodes[-1].repeat_history(events)
            nodes[-1].call("bootstrap")
        print(f"| Peak memory and time | {SHORT:,} events | {LONG:,} events | Memory | Limit |\n"
              "|---|--:|--:|--:|--:|")
        for title, prefix, words in REPORTS:
            short, long = (measure([*prefix, *node.argv(*words)]) for node in nodes)
            ratio = long[1] / short[1]
            print(f"| {title} | {short[1]:.1f} MB, {short[0]:.0f} ms | {long[1]:.1f} MB, "
                  f"{long[0]:.0f} ms | {ratio:.2f}× | {judge(ratio, 1.1, '×')} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
