"""A node with a container running on board A, and what must hold there after any fault."""

import functools
import itertools
import json
import os
import random
from contextlib import suppress
from pathlib import Path

from support.paths import VIEW

LONG = os.environ.get("FAULTS") == "long"
SEED = os.environ.get("FAULTS_SEED", "1")
ROWS = ["pid", "cgroup", "neither"]  # where the fence goes
# Keeps a board's IP where `sim` does. It erases first, and programs in a process of its own.
TOOL = """#!/bin/sh
cd {} || exit
[ $# = 2 ] || {{ [ ! -e "ip-$1" ] || cat "ip-$1"; exit; }}
: >"ip-$1" && /usr/bin/printf %s "$2" >>"ip-$1"
"""


def seeded(*name):
    return random.Random(" ".join(map(str, (SEED, VIEW, *name))))


def error_of(done):
    """Checks that the command failed with a proper exit code and message; returns the error."""
    error = json.loads(done.stdout)["error"]
    assert 64 <= done.returncode <= 78 and error["message"], done
    assert "locked" not in error["message"]
    return error


def removed(cgroup):
    """Another call may be inside for a moment, to ask the kernel about the fence."""
    with suppress(OSError):
        cgroup.rmdir()
    return not cgroup.exists()


def has_descriptors(process):
    return os.path.lexists(f"/proc/{process.pid}/fd/0") and process.returncode is None


class Container:
    """What an executor knows of one container. `tenant` is its process."""

    def __init__(self, world, name, row, ip, *request):
        self.world, self.node, self.name, self.row, self.ip = world, world.node, name, row, ip
        self.cgroup = self.node.cgroup(name) if row == "cgroup" else None
        self.tenant = None if row == "neither" else self.node.tenant(self.cgroup)
        self.board = None  # while it runs
        self.ran = False
        place = {"pid": ["--pid", self.tenant and self.tenant.pid],
                 "cgroup": ["--cgroup", self.cgroup], "neither": []}[row]
        self.pre_start = ["pre-start", "--container", name, "--ip", ip, *place,
                          *(request or ["--request", "MCP=1"])]
        self.post_complete = ["post-complete", "--container", name]
        world.containers.append(self)

    def started(self, lease):
        self.board, self.ran = lease["boards"][0]["id"], True
        self.tenant = self.tenant or self.node.tenant(lease["cgroup"])
        return self

    def start(self):
        return self.started(self.node.ok(*self.pre_start))

    def complete(self):
        self.board = None
        return self.node.ok(*self.post_complete)["state"]

    def is_alive(self):
        return self.tenant and self.tenant.process.poll() is None

    def vanish(self):
        """Ends it without telling fpgalease."""
        self.world.containers.remove(self)
        if self.tenant:
            self.tenant.end()
            self.tenant.process.communicate()
            self.node.processes.remove(self.tenant.process)
        if self.cgroup:
            self.cgroup.rmdir()

    def end(self):
        self.vanish()
        assert self.complete() == "released"


class World:
    def __init__(self, node, boards="AB", keys="", plugin="sim", **fpga):
        self.node = node
        self.numbers = {board: f"120:{minor}" for minor, board in enumerate(boards)}
        self.device = functools.cache(node.device)
        self.containers = []
        self.serial = itertools.count()
        node.state = Path(fpga.get("state_dir", node.state))
        allowed = ", ".join(f"{board}+{number}" for board, number in self.numbers.items())
        if plugin == "command":
            tool = node.dir / "tool"
            tool.write_text(TOOL.format(node.state / "types/mcp"))
            tool.chmod(0o755)
            keys += f"\nprogram = {tool} {{board}} {{ip}}\nloaded = {tool} {{board}}"
        node.configure(f"[type.MCP]\nplugin = {plugin}\nallowed = {allowed}\n{keys}\n", **fpga)
        node.add_ip("X", "Y", "Z")

    def container(self, row="pid", ip="X", *request):
        return Container(self, f"c{next(self.serial)}", row, ip, *request)

    def occupied(self, *request):
        self.bystander = self.container("pid", "Z", "--board", "A", *request).start()
        return self

    def carried(self, board):
        """What the simulated board really has."""
        path = self.node.state / "types/mcp" / f"ip-{board}"
        return path.read_text() if path.exists() else ""

    def opens(self, tenant):
        """Asks about all boards in one go, since this is most of what the tests do."""
        tenant.process.stdin.write("".join(
            f"{verb} {self.device(number)}\n"
            for number in self.numbers.values() for verb in ("read", "write")))
        tenant.process.stdin.flush()
        answers = {board: tenant.process.stdout.readline() + tenant.process.stdout.readline()
                   for board in self.numbers}
        assert set(answers.values()) <= {"ENXIO\n" * 2, "EPERM\n" * 2}, answers
        return [board for board, answer in answers.items() if "ENXIO" in answer]

    def check_fences(self):
        running = [container for container in self.containers if container.board]
        assert len({container.board for container in running}) == len(running)
        for container in running:
            assert self.opens(container.tenant) == [container.board], container.name
            assert self.carried(container.board) == container.ip

    def check(self):
        """The record agrees with itself, with the boards, and with what the kernel allows."""
        self.check_fences()
        status = self.node.ok("status")
        holders = {board["id"]: board["container"] for board in status["boards"]}
        listed = [(board, lease["container"]) for lease in status["leases"]
                  for board in lease["boards"]]
        assert sorted(listed) == sorted(pair for pair in holders.items() if pair[1])
        assert len({lease["container"] for lease in status["leases"]}) == len(status["leases"])
        for board in status["boards"]:
            assert board["ip"] in (None, self.carried(board["id"])), board
            assert board["state"] in ("free", "leased", "releasing"), board
        for container in self.containers:
            if container.board:
                assert holders[container.board] == container.name
            elif container.is_alive():
                # Its start or end was cut off. It may lack a fence only if it never ran.
                opened = self.opens(container.tenant)
                unfenced = len(opened) == len(self.numbers) and not container.ran
                assert unfenced or all(
                    holders[board] == container.name for board in opened), (opened, status)
        return {lease["container"]: lease for lease in status["leases"]}

    def serve_next(self):
        """The next request works, and gets a board that nobody else can open."""
        container = self.container("pid", "Y").start()
        self.check_fences()
        container.end()

    def check_nothing_is_left(self):
        """After one bootstrap, ended containers have no lease, cgroup or recovery file."""
        self.node.ok("bootstrap")
        assert set(self.check()) == {container.name for container in self.containers}
        ours = [path for path in self.node.cgroups.glob("*/*") if path.is_dir()]
        assert len(ours) == sum(container.row != "cgroup" for container in self.containers), ours
        assert len(list(self.node.state.glob("holders/[0-9]*"))) == len(self.containers)
