"""64 callers at a time, from a cold store, with some of their calls killed."""

import json
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from faults.world import LONG, World, error_of, has_descriptors, removed, seeded
from support.node import Tenant, wait_until

CALLERS = 64
BOARDS = 48
LEASES = 10_000 if LONG else 250
KILLED = 0.1  # of all calls


class Crowd:
    def __init__(self, node, tally):
        self.node, self.tally = node, tally
        self.world = World(node, [f"B{number:02}" for number in range(BOARDS)], start_timeout=0)
        self.holders = {}
        self.lock = threading.Lock()
        self.granted = 0
        self.usual_seconds = 0.05
        self.failed = False
        for number in self.world.numbers.values():
            node.device(number)

    def call(self, random, *arguments):
        """The command's result, or None if it was killed."""
        began = time.monotonic()
        process = subprocess.Popen(self.node.argv("--json", *arguments), text=True,
                                   stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        if random.random() < KILLED:
            time.sleep(random.uniform(0, self.usual_seconds))
            process.kill()
        output, errors = process.communicate(timeout=900)
        assert "locked" not in errors and "to itself" not in errors, errors
        with self.lock:
            self.tally["calls killed under load"] += process.returncode == -9
        if process.returncode == -9:
            return None
        self.usual_seconds += (min(time.monotonic() - began, 2) - self.usual_seconds) / 20
        done = subprocess.CompletedProcess(arguments, process.returncode, output, errors)
        assert done.returncode == 0 or error_of(done)["code"] == "busy", done
        return json.loads(output)

    def use(self, name, tenant, ip, lease):
        boards = sorted(board["id"] for board in lease["boards"])
        with self.lock:
            for board in boards:
                earlier, process = self.holders.get(board, (None, None))
                assert not earlier or not has_descriptors(process), (board, earlier)
                self.holders[board] = name, tenant.process
            self.granted += 1
        assert self.world.opens(tenant) == boards
        assert all(self.world.carried(board) == ip for board in boards)

    def lease(self, random, name):
        cgroup = self.node.cgroup(name) if random.random() < 0.3 else None
        tenant, ip = Tenant(cgroup or self.node.cgroup("executor")), random.choice("XXXXYYZ")
        try:
            lease = self.call(
                random, "pre-start", "--container", name, "--user", random.choice("uv"),
                "--request", f"MCP={random.choice([0, 1, 1, 1, 2])}:{ip}",
                "--wait", random.choice([0, 600, 600]),
                *(["--cgroup", cgroup] if cgroup else ["--pid", tenant.pid]))
            if lease and "error" not in lease:
                self.use(name, tenant, ip, lease)
            if random.random() < 0.9:
                self.call(random, "post-complete", "--container", name)
        finally:
            tenant.end()
            tenant.process.communicate()
        if cgroup:
            wait_until(lambda: removed(cgroup), "the cgroup to empty")
        if random.random() < 0.03:
            self.call(random, random.choice(["bootstrap", "status"]))

    def work(self, caller):
        random = seeded("load", caller)
        try:
            while self.granted < LEASES and not self.failed:
                self.lease(random, f"c{caller}-{random.getrandbits(40)}")
        except BaseException:
            self.failed = True
            raise


def test_a_crowd_with_random_kills(node, tally):
    crowd = Crowd(node, tally)
    with ThreadPoolExecutor(CALLERS) as pool:
        list(pool.map(crowd.work, range(CALLERS)))
    tally["leases under load"] += crowd.granted
    assert tally["calls killed under load"]
    crowd.world.check_nothing_is_left()
    everything = node.start("all", "--request", f"MCP={BOARDS}:X")
    assert crowd.world.opens(everything) == list(crowd.world.numbers)
