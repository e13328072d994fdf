"""A node with boards, and YARN containers that really open them."""

import itertools
import os
import shutil
from pathlib import Path

from support.node import Node, Tenant, wait_until
from support.paths import DEFAULT_CONFIG, TENANT
from support.users import use_default_config
from yarn.hadoop import PATIENCE

FPGA, DCP = "yarn.io/fpga", "yarn.io/fpga-DCP"
MCP_BOARDS, DCP_BOARD = ("120:0", "120:1"), "121:0"
BOARDS = (*MCP_BOARDS, DCP_BOARD)

TYPES = """
[type.MCP]
plugin = command
allowed = {dir}/dev-120-0, {dir}/dev-120-1
program = {dir}/tool program {{device}} {{image}}
scrub = {dir}/tool scrub {{device}}
scrub = always
extension = aocx
user_images = true
assume_unchanged = true

[type.DCP]
plugin = sim
allowed = 121:0
"""
# A board's contents are a file beside its node. The tool waits while a file holds it up.
TOOL = """#!/bin/sh
echo $$ >"${0%/*}/$1.pid"
while [ -e "${0%/*}/$1.hold" ]; do sleep 0.05; done
[ "$1" = program ] || exit 0
if grep -q broken "$3"; then echo "CRC error in the bitstream"; exit 1; fi
cp "$3" "$2.contents"
"""
JOB = """cd "${0%/*}"
exec <orders >>answers
env -0 >env
echo $$ >pid.new && mv pid.new pid
exec TENANT
"""
# Leaves a process behind that YARN's own signals miss.
DAEMON = "setsid sh -c 'sleep 3600 & echo $! >${0%/*}/daemon' $0 </dev/null >/dev/null 2>&1"


class BoardNode(Node):
    def __init__(self, directory):
        super().__init__(directory)
        use_default_config(self)
        for number in BOARDS:
            self.device(number)
        (directory / "tool").write_text(TOOL)
        (directory / "tool").chmod(0o755)
        self.add_ip("GEMM", "LZO", "fft-1.2+b", extension="aocx")
        self.add_ip("AES")
        self.reset()

    def reset(self, types=TYPES, **fpga):
        # The NodeManager reads the file at any moment, so it never sees half of one.
        self.config = self.dir / "next.ini"
        self.configure(types.format(dir=self.dir), executor_group="executors", **fpga)
        self.config = self.config.replace(DEFAULT_CONFIG)

    def export(self, *arguments):
        done = self.run("export", *arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def board_id(self, number):
        return next(name for name, board in self.boards().items() if number_of(board) == number)

    def contents(self, number):
        return Path(f"{self.device(number)}.contents").read_bytes()

    def hold_up(self, step):
        (self.dir / f"{step}.pid").unlink(missing_ok=True)
        (self.dir / f"{step}.hold").touch()

    def held_tool(self, step):
        path = self.dir / f"{step}.pid"
        return int(wait_until(lambda: path.exists() and path.read_text(), step, PATIENCE))

    def let_go(self, step):
        (self.dir / f"{step}.hold").unlink(missing_ok=True)

    def wait_until_idle(self):
        wait_until(lambda: not self.leases(), "every lease to end", PATIENCE)


def number_of(board):
    return "{major}:{minor}".format(**board["devices"][0])


class Job(Tenant):
    """One container. It runs `before`, then opens what it is told to until finish()."""

    numbers = itertools.count()

    def __init__(self, manager, node, resources, user="tenant1", placement=None,
                 execution="GUARANTEED"):
        self.manager, self.node, self.user = manager, node, user
        self.dir = node.dir / f"job-{next(self.numbers)}"
        self.dir.mkdir()
        self.dir.chmod(0o777)
        os.mkfifo(self.dir / "orders")
        self.orders = open(os.open(self.dir / "orders", os.O_RDWR), "w")
        (self.dir / "answers").touch()
        for name in ("orders", "answers"):
            (self.dir / name).chmod(0o666)
        self.request = manager.cluster.ask("ask", user=user, resources=resources,
                                           placement=placement, execution=execution)
        self.id = None

    def tell_master(self, verb, **order):
        return self.manager.cluster.ask(verb, user=self.user, request=self.request, **order)

    def start(self, ip=None, env=(), files=(), before="", retries=0):
        self.id = self.manager.wait(lambda: self.tell_master("granted"), "a container")
        (self.dir / "job").write_text(before + "\n" + JOB.replace("TENANT", str(TENANT)))
        env = {**dict(env), **({} if ip is None else {"REQUESTED_FPGA_IP_ID": ip})}
        self.tell_master("start", env=env, files=dict(files), retries=retries,
                         command=f"/bin/sh {self.dir}/job")
        return self

    def running(self):
        def started():
            assert not (ended := self.tell_master("ended")), ended
            return (self.dir / "pid").exists()
        self.manager.wait(started, f"{self.id} to run")
        self.pid = int((self.dir / "pid").read_text())
        pairs = (self.dir / "env").read_text().split("\0")[:-1]
        self.env = dict(pair.split("=", 1) for pair in pairs)
        return self

    def ask(self, verb, path):
        def answers():
            return (self.dir / "answers").read_text().split("\n")[:-1]
        before = len(answers())
        print(verb, path, file=self.orders, flush=True)
        return wait_until(lambda: answers()[before:], "the job's answer")[0]

    def parent(self):
        """The process that YARN has waiting for the job's exit code."""
        return int(Path(f"/proc/{self.pid}/stat").read_text().rpartition(") ")[2].split()[1])

    def open_boards(self):
        return [number for number in BOARDS if self.can_open(self.node.device(number))]

    def leased_boards(self):
        return [number_of(board) for board in self.node.boards().values()
                if board["container"] == self.id]

    def ended(self):
        """The exit code and diagnostics that the application's master is given."""
        return self.manager.wait(lambda: self.tell_master("ended"), f"{self.id} to end")

    def finish(self):
        self.orders.close()
        return self.ended()

    def kill(self):
        self.tell_master("stop")
        return self.ended()

    def close(self):
        if self.id and not self.tell_master("ended"):
            self.kill()
        self.orders.close()
        shutil.rmtree(self.dir)
