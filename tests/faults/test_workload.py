"""Users request, wait for and release a few boards, while their calls are killed and stopped and an
operator edits the file and drains boards. It runs for FAULTS_SECONDS, and then again with
load_ahead and max_overtakes, where the process that loads ahead is killed and stopped too.

The seed fixes what each of them chooses to do, but not how their calls interleave.
"""

import collections
import itertools
import json
import os
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest
from faults.world import error_of, has_descriptors, removed, seeded
from support.node import Tenant, cgroup_of, wait_until
from support.rig import Rig, assert_untouched, background, settle, states

SECONDS = float(os.environ.get("FAULTS_SECONDS", "20"))
BOARDS = "ABCD"
USERS = ["one", "two", "three"]
CALLERS = 6
BOTH_KEYS = "load_ahead = true\nmax_overtakes = 2\n"
NOBODY = 65534  # a guard lets root open a drained board
Holder = collections.namedtuple("Holder", "tenant user scrubs")


class Workload:
    def __init__(self, node, tally, keys):
        self.node, self.tally, self.keys = node, tally, keys
        self.guards = [node.cgroup(name) for name in ("always", "at-times")]
        self.rig = Rig(node, BOARDS, keys, guard=self.guards[0], start_timeout=0)
        if keys:  # so that requests meet loads that are under way
            tool = self.rig.dir / "tool"
            tool.write_text(tool.read_text().replace("case $1 in", "sleep 0.05\ncase $1 in"))
        self.logins = [node.tenant(guard, user=NOBODY, cwd="/") for guard in self.guards]
        self.lock = threading.Lock()
        self.deadline = time.monotonic() + SECONDS
        self.holders = {}  # the latest of each board
        self.scrubs = collections.Counter()
        self.log_read = 0
        # While the operator forbids something: a test of a grant, and the containers exempt.
        self.forbidden = None
        for number in self.rig.numbers.values():
            node.device(number)
        node.ok("bootstrap")

    def count(self, what):
        with self.lock:
            self.tally[f"workload {what}"] += 1

    def call(self, random, *arguments):
        """The command's JSON, or None if it was killed."""
        process = subprocess.Popen(self.node.argv("--json", *arguments), text=True,
                                   stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        trouble, delay = random.choice(["kills", "stops"] + [None] * 4), random.expovariate(50)
        try:
            if trouble:
                time.sleep(delay)
            if trouble and process.poll() is None:
                self.count(trouble)
                process.send_signal(signal.SIGKILL if trouble == "kills" else signal.SIGSTOP)
                if trouble == "stops":
                    self.pass_by(f"past-{process.pid}")
                    process.send_signal(signal.SIGCONT)
            output, errors = process.communicate(timeout=120)
        finally:
            process.kill()
        if process.returncode == -signal.SIGKILL and trouble == "kills":
            return None
        done = subprocess.CompletedProcess(arguments, process.returncode, output, errors)
        assert done.returncode == 0 or (
            arguments[0] == "pre-start" and error_of(done)["code"] in ("busy", "refused")), done
        return json.loads(output)

    def pass_by(self, name):
        """Calls that need no board finish while another is stopped."""
        self.node.ok("pre-start", "--container", name, "--fence", "later")
        self.node.ok("status")
        self.node.ok("post-complete", "--container", name)

    def count_scrubs(self):
        with open(self.rig.dir / "log") as log:
            log.seek(self.log_read)
            self.scrubs.update(line.split()[1] for line in log.readlines()
                               if line.startswith("scrub"))
            self.log_read = log.tell()

    def check_grant(self, name, tenant, user, boards):
        with self.lock:
            if self.forbidden:
                forbids, earlier = self.forbidden
                assert name in earlier or not forbids(user, boards), (name, user, boards)
            self.count_scrubs()
            for board in boards:
                if last := self.holders.get(board):
                    assert not has_descriptors(last.tenant.process), (name, board)
                    assert last.user == user or self.scrubs[board] > last.scrubs, (name, board)
                self.holders[board] = Holder(tenant, user, self.scrubs[board])

    def use(self, random, name, tenant, ip, boards):
        for pause in (0, random.expovariate(3)):
            time.sleep(pause)
            assert self.rig.opens(tenant) == boards, name
            assert all((self.rig.dir / f"image-{board}").read_text() == f"{ip} bits"
                       for board in boards), name
        shown = "".join(board for board, fields in self.node.boards().items()
                        if fields["container"] == name)
        assert shown == boards, name

    def lease(self, random, name):
        cgroup = self.node.cgroup(name) if random.random() < 0.3 else None
        home = cgroup or self.node.cgroup("executor")
        tenant, user, ip = Tenant(home), random.choice(USERS), random.choice("XXYZ")
        request = random.choice([["--request", "MCP=1"], ["--request", "MCP=1"],
                                 ["--request", "MCP=2"], ["--board", random.choice(BOARDS)]])
        try:
            lease = self.call(random, "pre-start", "--container", name, "--user", user, "--ip", ip,
                              *request, "--wait", random.choice([0, 1, 20]),
                              *(["--cgroup", cgroup] if cgroup else ["--pid", tenant.pid]))
            if lease and "error" in lease:
                self.count("refusals")
                assert name not in self.node.leases() and cgroup_of(tenant.pid) == home
            elif lease:
                self.count("leases")
                boards = "".join(sorted(board["id"] for board in lease["boards"]))
                self.check_grant(name, tenant, user, boards)
                self.use(random, name, tenant, ip, boards)
            if random.random() < 0.9:
                ended = self.call(random, "post-complete", "--container", name)
                if ended and cgroup and lease and "error" not in lease:
                    assert self.rig.opens(tenant) == "", name
        finally:
            tenant.end()
            tenant.process.communicate()
        if cgroup:
            wait_until(lambda: removed(cgroup), "the cgroup to empty")

    @contextmanager
    def edited(self, old, new):
        text, draft = self.node.config.read_text(), self.node.dir / "draft.ini"
        self.count("edits")
        draft.write_text(text.replace(old, new))
        draft.rename(self.node.config)
        yield
        draft.write_text(text)
        draft.rename(self.node.config)

    def watch(self, random, logins, forbidden=None):
        """Lets the users work for a while, during which these logins can open no board."""
        with self.lock:
            self.forbidden = forbidden
        for _ in range(random.randrange(30)):
            assert not any(self.rig.opens(login) for login in logins)
            time.sleep(0.05)
        with self.lock:
            self.forbidden = None

    def ban(self, random):
        banned = random.choice(USERS)
        allowed = ", ".join(user for user in USERS if user != banned)
        with self.edited("[type.MCP]", f"[type.MCP]\nallow_users = {allowed}"):
            started = [name for name, lease in self.node.leases().items()
                       if lease["state"] == "running"]
            self.watch(random, self.logins[:1], (lambda user, _: user == banned, started))

    def add_guard(self, random):
        with self.edited("guard = ", f"guard = {self.guards[1]}, "):
            self.node.ok("bootstrap")
            self.watch(random, self.logins)

    def drain(self, random):
        board = random.choice(BOARDS)
        self.count("drains")
        self.node.ok("drain", board)
        holder = self.node.boards()[board]["container"]
        self.watch(random, self.logins[:1], (lambda _, boards: board in boards, [holder]))
        self.node.ok("resume", board)

    def check_up(self, random):
        self.call(random, "bootstrap")
        assert set(states(self.node).values()) <= {"free", "leased", "releasing"}
        self.watch(random, self.logins[:1])

    def trouble_loading_ahead(self, random):
        time.sleep(random.expovariate(3))
        number = random.choice([signal.SIGKILL, signal.SIGSTOP])
        victims = background(self.node)
        if not victims:
            return
        victim = random.choice(victims)
        with suppress(ProcessLookupError):
            os.kill(victim, number)
            self.count(f"{number.name} while loading ahead")
            if number == signal.SIGSTOP:
                self.pass_by(f"past-{victim}")
                time.sleep(random.expovariate(2))
                os.kill(victim, signal.SIGCONT)

    def is_calm(self):
        """Boards are loaded ahead only while nobody queues, so every other few seconds are calm."""
        return self.keys and (self.deadline - time.monotonic()) % 10 > 4

    def work(self, caller):
        """Caller 0 is the operator, and the one after the users troubles loading ahead."""
        random = seeded("workload", caller)
        try:
            for number in itertools.count():
                if time.monotonic() > self.deadline:
                    return
                if caller > CALLERS:
                    self.trouble_loading_ahead(random)
                elif caller > 2 and self.is_calm():
                    time.sleep(0.1)
                elif caller:
                    self.lease(random, f"c{caller}-{number}")
                    time.sleep(random.expovariate(2))
                else:
                    random.choice([self.ban, self.add_guard, self.drain, self.check_up])(random)
        finally:
            self.deadline = 0


@pytest.mark.parametrize("keys", ["", BOTH_KEYS], ids=["defaults", "both keys"])
def test_a_random_workload_keeps_the_promises(node, tally, keys):
    workload, before = Workload(node, tally, keys), os.times()
    threads = 1 + CALLERS + bool(keys)
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(workload.work, range(threads)))
    after = os.times()
    tally["workload % of a core"] = round(
        100 * (sum(after[:4]) - sum(before[:4])) / (after.elapsed - before.elapsed))
    assert tally["workload leases"] and tally["workload kills"] + tally["workload stops"]
    settle(node)
    ahead = [event["event"] for event in node.ok("history", "--limit", 100_000)["events"]
             if event["container"] == "(load-ahead)"]
    assert bool(ahead) == bool(keys)
    tally["workload loads ahead"] += ahead.count("program")

    node.config.write_text(node.config.read_text().replace(f"guard = {workload.guards[0]}", "")
                           .replace(BOTH_KEYS, ""))
    node.ok("bootstrap")
    assert_untouched(node)
    assert not list(node.state.glob("holders/[0-9]*")) and not list(node.state.glob("waiters/*"))
    assert workload.rig.opens(node.start("all", "--request", f"MCP={len(BOARDS)}:X")) == BOARDS
