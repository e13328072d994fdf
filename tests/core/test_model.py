"""Random calls against a simple model of who holds what, with every fence really tried."""

import random

import pytest

BOARDS = {"120:0": "MCP", "120:1": "MCP", "121:0": "MCP", "122:0": "DCP", "122:1": "DCP"}
TYPES = """
[type.MCP]
plugin = sim
allowed = 120:0, 120:1, 121:0
[type.DCP]
plugin = sim
allowed = 122:0, 122:1
"""


class Model:
    def __init__(self, node, seed):
        self.node, self.random = node, random.Random(seed)
        self.held, self.tenants = {}, {}  # by container; one without a tenant is dead
        self.ips, self.drained = {}, set()

    def free(self, kind):
        taken = {board for container in self.tenants for board in self.held[container]}
        return {b for b in BOARDS if BOARDS[b] == kind} - taken - self.drained

    def start(self, container):
        if container in self.tenants:
            return
        kinds = self.random.sample(["MCP", "DCP"], self.random.randint(0, 2))
        asks = {kind: (self.random.randint(1, 2), self.random.choice("XYZ")) for kind in kinds}
        words = [f"--request={kind}={count}:{ip}" for kind, (count, ip) in asks.items()]
        if any(count > len(self.free(kind)) for kind, (count, _) in asks.items()):
            self.node.fails("busy", "pre-start", "--container", container, *words)
            return
        idle = {kind: self.free(kind) - {b for boards in self.held.values() for b in boards}
                for kind in asks}
        tenant = self.node.start(container, *words)
        for kind, (count, ip) in asks.items():
            given = [board for board in tenant.lease["boards"] if board["type"] == kind]
            assert len(given) == count and {board["id"] for board in given} <= self.free(kind)
            for board in given:
                assert board["ip"] == ip
                assert board["reprogrammed"] == (self.ips.get(board["id"]) != ip)
            matches = sum(self.ips.get(board) == ip for board in idle[kind])
            assert sum(not board["reprogrammed"] for board in given) >= min(count, matches)
            self.ips.update({board["id"]: ip for board in given})
        self.held[container] = [board["id"] for board in tenant.lease["boards"]]
        self.tenants[container] = tenant

    def complete(self, container):
        self.node.ok("post-complete", "--container", container)
        self.held.pop(container, None)
        if container in self.tenants:
            assert self.tenants.pop(container).process.wait(10) == -9

    def die(self, container):
        if container in self.tenants:
            self.tenants.pop(container).end()

    def load(self, container):
        if container in self.tenants and self.held[container]:
            ip = self.random.choice("XYZ")
            self.node.ok("load", "--container", container, "--ip", ip)
            self.ips.update(dict.fromkeys(self.held[container], ip))

    def drain(self, _):
        board = self.random.choice(list(self.drained) * 9 + list(BOARDS))
        self.node.ok("resume" if board in self.drained else "drain", board)
        self.drained ^= {board}

    def bootstrap(self, _):
        assert {lease["container"] for lease in self.node.ok("bootstrap")["leases"]} == set(
            self.tenants
        )
        self.held = {container: self.held[container] for container in self.tenants}

    def check(self):
        boards = self.node.boards()
        assert {board: boards[board]["ip"] for board in self.ips} == self.ips
        for container, tenant in self.tenants.items():
            assert {b for b in BOARDS if boards[b]["container"] == container} == {
                b for b in BOARDS if tenant.can_open(self.node.device(b))
            } == set(self.held[container])


@pytest.mark.parametrize("seed", range(3))
def test_the_command_agrees_with_the_model(node, seed):
    node.configure(TYPES).add_ip("X", "Y", "Z")
    model = Model(node, seed)
    steps = [model.start] * 5 + [model.complete] * 3 + [model.die, model.load, model.drain,
                                                        model.bootstrap]
    for _ in range(60):
        model.random.choice(steps)(f"c{model.random.randrange(5)}")
        model.check()
