"""Times `ip list` on a small and a large repository. Runs inside tests/sandbox.

    images.py PARENT
"""

import functools
import hashlib
import http.server
import statistics
import sys
import tempfile
import threading
from pathlib import Path

from hooks import FPGALEASE, judge, measure

SMALL, LARGE = 1500, 12000
ROUNDS = 9


class QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *arguments: object) -> None:
        pass


def fill(directory: Path, count: int) -> None:
    directory.mkdir()
    with open(directory / "SHA256SUMS", "w") as sums:
        for number in range(count):
            name, content = f"ip{number}.bin", b"image %d" % number
            (directory / name).write_bytes(content)
            print(f"{hashlib.sha256(content).hexdigest()}  {name}", file=sums)


def time_listing(parent: Path, repository: str) -> float:
    config = parent / "node.ini"
    config.write_text(f"[fpga]\nenabled = true\nstate_dir = {parent}/state\n"
                      f"ip_repository = {repository}\n[type.MCP]\nplugin = sim\nallowed = 120:0\n")
    command = [FPGALEASE, "--config", str(config), "ip", "list"]
    return statistics.median(measure(command)[0] for _ in range(ROUNDS))


def main(parent_name: str) -> None:
    with tempfile.TemporaryDirectory(dir=parent_name, prefix="fpgalease-bench-") as name:
        parent = Path(name)
        for count in (SMALL, LARGE):
            fill(parent / str(count), count)
        server = http.server.HTTPServer(("127.0.0.1", 0),
                                        functools.partial(QuietHandler, directory=name))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        print(f"| `ip list` | {LARGE:,} images, ms | {SMALL:,} images, ms | Ratio | Limit |\n"
              "|---|--:|--:|--:|--:|")
        for title, top in (("A directory", name),
                           ("A server", f"http://127.0.0.1:{server.server_port}")):
            large, small = (time_listing(parent, f"{top}/{count}") for count in (LARGE, SMALL))
            print(f"| {title} | {large:.0f} | {small:.0f} | {large / small:.1f}× | "
                  f"{judge(large / small, 12, '×')} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
