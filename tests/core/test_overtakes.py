"""max_overtakes: waiters whose image is loaded go first, but nobody is passed too often."""

import random
import signal

import pytest

from support.node import wait_until
from support.rig import Rig


class Queue:
    """Board A has X, and is held. The waiters are named by their image and place: Y0, X1, …"""

    def __init__(self, node, images, keys, boards="A"):
        self.node = node
        self.rig = Rig(node, boards, keys)
        self.processes = {}
        node.ok("acquire", "--lease", "holder", "--user", "daemon", "--request",
                f"MCP={len(boards)}:X")
        for place, image in enumerate(images):
            self.add(f"{image}{place}", "--request", f"MCP:{image}")

    def add(self, name, *request):
        self.processes[name] = self.node.spawn("acquire", "--lease", name, "--user", "daemon",
                                               "--wait", 300, *request)
        wait_until(lambda: name in self.waiting(), f"{name} to queue")

    def waiting(self):
        return [waiter["container"] for waiter in self.node.ok("status")["waiters"]]

    def running(self):
        return [name for name, lease in self.node.leases().items() if lease["state"] == "running"]

    def next(self):
        self.node.ok("release", "--lease", *self.running())
        return wait_until(self.running, "the next waiter to start")[0]

    def order(self):
        return [self.next() for _ in self.waiting()]


@pytest.mark.parametrize("keys, order", [
    ("", "Y0 X1 Z2 X3 Y4 X5"),
    ("max_overtakes = 1", "X1 Y0 Y4 Z2 X3 X5"),
    ("max_overtakes = 2", "X1 X3 Y0 Y4 Z2 X5"),
    ("max_overtakes = 8", "X1 X3 X5 Y0 Y4 Z2"),
])
def test_the_order_of_service(node, keys, order):
    assert Queue(node, "YXZXYX", keys).order() == order.split()


@pytest.mark.parametrize("seed", [1, 2])
def test_nobody_is_passed_more_often_than_the_key_says(node, seed):
    queue = Queue(node, random.Random(seed).choices("XXYZ", k=14), "max_overtakes = 3")
    places = [int(name[1:]) for name in queue.order()]
    passed = [sum(other > place for other in places[:turn]) for turn, place in enumerate(places)]
    assert max(passed) == 3


@pytest.mark.parametrize("number", [signal.SIGSTOP, signal.SIGKILL])
def test_a_waiter_that_cannot_go_first_holds_nobody_up(node, number):
    queue = Queue(node, "YX", "max_overtakes = 8")
    queue.processes["X1"].send_signal(number)
    assert queue.next() == "Y0"


@pytest.mark.parametrize("flags", [("--reprogram",), ("--ip", "X@sha256:" + "0" * 12)])
def test_a_waiter_that_needs_a_load_after_all_keeps_its_place(node, flags):
    queue = Queue(node, "Y", "max_overtakes = 8")
    if "--ip" in flags:
        node.add_ip("X", content=b"a new build")
        flags = ("--ip", "X@sha256:" + node.ok("ip", "prefetch", "X")["images"][0]["sha256"])
    queue.add("X1", "--request", "MCP" if "--ip" in flags else "MCP:X", *flags)
    assert queue.order() == ["Y0", "X1"]


def test_a_waiter_for_several_boards_goes_first_only_if_all_have_its_image(node):
    queue = Queue(node, "", "max_overtakes = 8", boards="AB")
    node.ok("load", "--lease", "holder", "--board", "B", "--ip", "Z")
    queue.add("Y0", "--request", "MCP=2:Y")
    queue.add("X1", "--request", "MCP=2:X")
    queue.add("Z2", "--request", "MCP=1:Z")
    assert queue.order() == ["Z2", "Y0", "X1"]


def test_nobody_gives_way_for_a_board_that_a_stranger_has_open(node):
    node.configure("[type.SIM]\nplugin = sim\nboards = 3\nmax_overtakes = 8\n").add_ip("X", "Y")
    node.ok("acquire", "--lease", "long", "--board", "SIM-2")
    lease = node.ok("acquire", "--lease", "holder", "--request", "SIM=2")
    node.ok("load", "--lease", "holder", "--board", "SIM-0", "--ip", "X")
    for name, request in [("named", ("--board", "SIM-2")), ("Y", ("--request", "SIM:Y")),
                          ("X", ("--request", "SIM:X"))]:
        node.spawn("acquire", "--lease", name, "--wait", 300, *request)
        wait_until(lambda: name in [it["container"] for it in node.ok("status")["waiters"]])
    with open(lease["boards"][0]["devices"][0]["path"]) as board:
        node.tenant(user="nobody", pass_fds=[board.fileno()])
    node.ok("release", "--lease", "holder")
    wait_until(lambda: node.boards()["SIM-1"]["container"] == "Y", timeout=20)
