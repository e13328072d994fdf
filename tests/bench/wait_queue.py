"""Measures of a queue at one board: its order, and a download during the wait."""

import os
import random
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from wait_replay import SPEED, Node, Outcome, make_node
from wait_traces import IPS, LOAD_S

QUEUED_JOBS = 40
DOWNLOAD_S = 3


def await_waiters(node: Node, count: int) -> None:
    while len(node.call("status")["waiters"]) < count:
        time.sleep(0.01)


def serve_queue(parent: str, seed: int, max_overtakes: int) -> Outcome:
    """Jobs of six IPs, each as long as a load. Their waits count from the board's release."""
    ips = random.Random(seed).choices(IPS[:6], k=QUEUED_JOBS)
    with make_node(parent, 1, f"max_overtakes = {max_overtakes}") as node:
        node.call("acquire", "--lease", "holder")
        leases = {}
        for number, ip in enumerate(ips):
            leases[node.acquire(f"j{number}", ip)] = f"j{number}"
            await_waiters(node, len(leases))
        began, waits = time.monotonic(), []
        node.call("release", "--lease", "holder")
        while leases:
            if lease := leases.pop(os.wait()[0], None):
                waits.append((time.monotonic() - began) * SPEED)
                time.sleep(LOAD_S / SPEED)
                node.call("release", "--lease", lease)
        return Outcome(waits, node.loads())


class SlowRepository(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        if not self.path.endswith(f"/{IPS[0]}.bin"):
            self.send_error(404)
            return
        unchanged = self.headers["If-None-Match"] == '"1"'
        self.send_response(304 if unchanged else 200)
        self.send_header("ETag", '"1"')
        self.send_header("Content-Length", "4")
        self.end_headers()
        if not unchanged:
            time.sleep(DOWNLOAD_S)
            self.wfile.write(b"bits")

    def log_message(self, *_: object) -> None:
        pass


def time_handover_with_download(parent: str) -> float:
    """Real seconds from a release until a waiter has the board, less the load's."""
    with ThreadingHTTPServer(("127.0.0.1", 0), SlowRepository) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with make_node(parent, 1, "", f"http://127.0.0.1:{server.server_port}") as node:
            node.call("acquire", "--lease", "holder")
            waiter = node.acquire("waiter", IPS[0])
            time.sleep(DOWNLOAD_S + 2)
            began = time.monotonic()
            node.call("release", "--lease", "holder")
            if os.waitpid(waiter, 0)[1]:
                raise RuntimeError("the waiter failed")
            took = time.monotonic() - began
        server.shutdown()
    return took - LOAD_S / SPEED
