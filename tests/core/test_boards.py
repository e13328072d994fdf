"""[board.ID] sections: names, labels, consoles, resets and power cycles."""

import json
import os
import stat
import subprocess

import pytest
from support.node import wait_until
from support.paths import TENANT
from support.rig import Rig, states
from support.users import as_user

LABELS = """
[board.A]
name = arty1
labels = pmod=eth, camera
[board.b]
name = arty2
labels = pmod=eth, "desk=by the door"
[board.C]
labels = pmod=vga, part=xc7a35t
"""


def describe(node, sections):
    with open(node.config, "a") as file:
        file.write(sections)


@pytest.fixture
def rig(node):
    rig = Rig(node, "ABC")
    describe(node, LABELS)
    return rig


def where(*conditions):
    return [word for condition in conditions for word in ("--where", condition)]


def take(node, container, *arguments):
    lease = node.ok("pre-start", "--container", container, *arguments)
    return "".join(board["id"] for board in lease["boards"])


def wait_for(node, container, *arguments):
    process = node.spawn("--json", "pre-start", "--container", container, "--wait", 100, *arguments)
    wait_until(lambda: container in [it["container"] for it in node.ok("status")["waiters"]])
    return process


def granted(process):
    lease = json.loads(process.communicate(timeout=90)[0])
    return "".join(board["id"] for board in lease["boards"])


def test_a_name_does_for_an_id(node, rig):
    assert take(node, "c0", "--board", "arty2") == "B"
    assert node.ok("drain", "ARTY1")["id"] == "A"
    assert states(node) == {"A": "drained", "B": "leased", "C": "free"}
    assert node.ok("resume", "arty1")["state"] == "free"
    events = node.ok("history", "--board", "arty1")["events"]
    assert [event["event"] for event in events] == ["drained", "resumed"]
    assert "arty2" in node.run("status").stdout
    boards = node.boards()
    assert [boards["A"][key] for key in ("name", "labels", "card", "console")] == [
        "arty1", {"pmod": "eth", "camera": ""}, None, None]
    assert boards["C"]["name"] is None


@pytest.mark.parametrize("section, words", [
    ("[board.D]\nname = Arty1", "[board.A]"),
    ("[board.D]\nname = c", "[board.C]"),
    ("[board.arty1]\nlabels = x", "[board.A]"),
    ("[board.a]", "already on line"),
    ("[board.D]\nname = my board", "not valid"),
    ("[board.D]\nlabels = pmod = eth", "no space"),
    ("[board.D]\nlabels = pmod=a, pmod=b", "twice"),
    ("[board.D]\nlabels = name=x", "a label already"),
    ("[board.D]\nlabel = x", "did you mean labels"),
    ("[board.D]\npower_cycle = off && on", "no shell"),
    ("[board.D]\npower_cycle = ./cycle", "absolute path"),
    ("[board.D]\npower_cycle = cycle 'a", "never closed"),
    ("[board.D]\nconsole = /dev/x\n[board.E]\nconsole = /dev/x", "[board.D]"),
    ("[board.two words]", "no valid id"),
    ("[boards.D]", "did you mean [board.D]"),
])
def test_mistakes_in_a_section(node, rig, section, words):
    describe(node, section)
    assert words in node.fails("config", "status")["message"]


def test_doctor_reports_sections_that_cannot_work(node, rig):
    describe(node, f"console = {node.device('120:0')}\npower_cycle = no-such-tool\n[board.Z]\n")
    node.ok("bootstrap")
    said = node.run("doctor").stdout.split()
    for words in ("[board.Z] matches no board", "belongs to another board", "no-such-tool"):
        assert words in " ".join(said)
    assert rig.opens(node.start("c0", "--board", "A")) == "A"


@pytest.mark.parametrize("conditions, boards", [
    (["camera"], "A"), (["pmod=ETH"], "AB"), (["pmod!=eth"], "C"), (["camera!="], "BC"),
    (["pmod=eth", "name!=arty1"], "B"), (["id=C"], "C"), (["name"], "AB"), (["part=xc7a35t"], "C"),
    (["desk=by the door"], "B"),
])
def test_where_chooses_the_boards_that_fit(node, rig, conditions, boards):
    error = node.fails("unavailable", "pre-start", "--container", "c0",
                       "--request", f"MCP={len(boards) + 1}", *where(*conditions))
    assert conditions[0] in error["message"]
    for _ in range(2):
        assert take(node, "c0", "--request", f"MCP={len(boards)}:X", *where(*conditions)) == boards
    node.fails("busy", "pre-start", "--container", "c1", "--request", "MCP=1", *where(*conditions))


def test_where_that_cannot_hold(node, rig):
    start = ("pre-start", "--container", "c0")
    node.fails("unavailable", *start, "--request", "MCP=1", "--wait", 100, *where("hdmi"))
    node.fails("unavailable", *start, "--board", "C", *where("camera"))
    for bad in ("", "=x", "a b", "a!", "a==b", "a=b\tc", "a=" + "x" * 300):
        node.fails("usage", *start, "--request", "MCP=1", *where(bad))
    node.ok(*start, "--request", "MCP=1", *where("camera"))
    node.fails("refused", *start, "--request", "MCP=1", *where("pmod=vga"))


def test_a_waiter_holds_up_only_those_who_want_its_boards(node, rig):
    take(node, "holder", "--board", "A")
    first = wait_for(node, "first", "--request", "MCP=2", *where("pmod=eth"))
    assert node.ok("status")["waiters"][0]["where"] == "pmod=eth"
    node.fails("busy", "pre-start", "--container", "late", "--board", "B")
    second = wait_for(node, "second", "--request", "MCP=1", *where("name"))
    assert take(node, "other", "--request", "MCP=1") == "C"
    node.ok("post-complete", "--container", "holder")
    assert sorted(granted(first)) == ["A", "B"] and second.poll() is None
    node.ok("post-complete", "--container", "first")
    assert granted(second) in ("A", "B")


def test_a_waiter_for_any_boards_cannot_be_starved_by_label(node, rig):
    take(node, "holder", "--board", "A")
    wait_for(node, "all", "--request", "MCP=3")
    node.fails("busy", "pre-start", "--container", "late", "--request", "MCP=1", *where("pmod=vga"))


class Lab(Rig):
    """Board A has a serial console, which its power cycle brings back under the next number."""

    def __init__(self, node, keys="", cycle=""):
        super().__init__(node, keys=keys)
        self.dev = node.dir / "dev"
        self.link = self.dev / "serial/by-id/usb-A"
        self.link.parent.mkdir(parents=True)
        os.mknod(self.dev / "ttyUSB0", stat.S_IFCHR | 0o600, os.makedev(121, 0))
        self.link.symlink_to("../../ttyUSB0")
        self.set("cycle", f"""#!/bin/sh
cd {self.dir} && echo "cycle $*" >>log && rm -f ip-A {cycle} || exit 4
[ ! -e hang ] || sleep 100
old=$(readlink {self.link}) && new=$((${{old#*USB}} + 1)) && rm {self.link} {self.dev}/ttyUSB*
mknod -m "$(cat mode)" {self.dev}/ttyUSB$new c 121 $new && ln -s ../../ttyUSB$new {self.link}
""")
        self.set("mode", "666")
        (self.dir / "cycle").chmod(0o755)
        describe(node, f"[board.A]\nname = arty1\nconsole = {self.link}\n"
                       f"power_cycle = {self.dir}/cycle -p 'a $b'\n")

    def steps(self):
        """What has been done to the boards since the last look."""
        lines = (self.dir / "log").read_text().splitlines()
        self.set("log")
        return [line.strip() for line in lines if not line.startswith("loaded")]


def test_the_console_is_fenced_with_its_board(node):
    lab = Lab(node)
    holder, other = node.start("c0", "--board", "A"), node.start("c1", "--board", "B")
    assert holder.lease["env"]["FPGALEASE_CONSOLE"] == str(lab.link)
    assert node.boards()["A"]["console"] == str(lab.link)
    assert other.lease["env"]["FPGALEASE_CONSOLE"] == ""
    assert (holder.can_open(lab.link), other.can_open(lab.link)) == (True, False)


def test_reset_power_cycles_or_scrubs_and_loads_again(node):
    lab = Lab(node)
    node.start("c0", "--request", "MCP=2:X")
    assert [it["ip"] for it in node.ok("load", "--container", "c0", "--board", "B", "--ip",
                                       "Y")["boards"]] == ["X", "Y"]
    lab.steps()
    assert [it["ip"] for it in node.ok("reset", "--container", "c0")["boards"]] == ["X", "Y"]
    steps = lab.steps()
    assert steps[:2] == ["cycle -p a $b", "scrub B"]
    assert sorted(steps[2:]) == ["program A X", "program B Y"]
    node.ok("reset", "--container", "c0", "--board", "arty1")
    assert lab.steps() == ["cycle -p a $b", "program A X"]
    node.fails("unavailable", "reset", "--container", "c0", "--board", "Z")
    node.fails("unavailable", "reset", "--container", "nobody")


def test_a_console_under_a_new_number_is_fenced_before_the_load_ends(node):
    lab = Lab(node)
    holder, other = node.start("c0", "--board", "A", "--ip", "X"), node.start("c1", "--board", "B")
    lab.set("hold-program")
    reset = node.spawn("reset", "--container", "c0")
    lab.held_tool("A")
    assert lab.link.resolve().name == "ttyUSB1"
    assert (holder.can_open(lab.link), other.can_open(lab.link)) == (True, False)
    assert other.can_open(node.device("121:0"))
    lab.clear("hold-program")
    assert reset.wait() == 0


def test_a_reset_that_fails_keeps_the_lease(node):
    lab = Lab(node, "program_timeout = 3")
    holder = node.start("c0", "--board", "A", "--ip", "X")
    lab.set("hang")
    assert node.fails("vendor", "reset", "--container", "c0")["reason"] == "timeout"
    assert node.boards()["A"]["ip"] is None and lab.opens(holder) == "A"
    lab.clear("hang")
    assert node.ok("reset", "--container", "c0")["boards"][0]["ip"] == "X"


def test_a_reset_that_could_not_load_touches_nothing(node):
    lab = Lab(node, "min_reprogram_interval = 600")
    node.start("c0", "--board", "A", "--ip", "X")
    node.fails("busy", "reset", "--container", "c0")
    assert lab.calls("cycle") == [] and node.boards()["A"]["ip"] == "X"


def test_a_reset_never_loads_another_boards_file(node):
    lab = Lab(node, "user_images = true")
    node.start("c0", "--request", "MCP=2")
    for board in "AB":
        (node.dir / f"{board}.bin").write_text(f"for {board}")
        node.ok("load", "--container", "c0", "--board", board, "--image", node.dir / f"{board}.bin")
    assert "no image for board A" in node.run("reset", "--container", "c0").stderr
    assert [(lab.dir / f"image-{board}").read_text() for board in "AB"] == ["for A", "for B"]


@pytest.mark.parametrize("cures", [True, False])
@pytest.mark.parametrize("step", ["bootstrap", "health", "scrub", "program"])
def test_a_power_cycle_is_tried_once_before_a_quarantine(node, step, cures):
    fault = f"fail-{'health' if step == 'bootstrap' else step}-A"
    lab = Lab(node, cycle=fault * cures)
    request = ("pre-start", "--container", "c0", "--board", "A", "--ip", "X")
    if step in ("scrub", "program"):
        lab.cycle("--board", "A" if step == "scrub" else "B", "--ip", "X")
    lab.set(fault)
    for _ in range(2 if step == "program" else 0):
        node.fails("vendor", *request)
    assert lab.calls("cycle") == []
    done = node.run(*(["bootstrap"] if step == "bootstrap" else request))
    assert len(lab.calls("cycle")) == 1, done.stderr
    serving = "free" if step == "bootstrap" else "leased"
    assert states(node)["A"] == (serving if cures else "quarantined")
    assert "power-cycle" in [event["event"] for event in node.ok("history")["events"]]


@pytest.mark.parametrize("mode", ["666", "600"])
def test_a_user_without_root_keeps_the_console_through_a_reset(shared_node, mode):
    node, lab = shared_node, Lab(shared_node)
    lab.set("mode", mode)
    (lab.link.parent / "usb-B").symlink_to(node.device("122:0"))
    describe(node, f"[board.B]\nconsole = {lab.link.parent}/usb-B\n")
    node.start("other", "--board", "B")
    reset = " ".join(node.argv("reset"))
    probe = f'{TENANT} "write $FPGALEASE_CONSOLE"'
    node.ok("acquire", "--request", "MCP:X", *where("name=arty1"), **as_user("tenant1"))
    done = node.run("enter", "--", "sh", "-c", probe + f"; {reset} >/dev/null; {probe}" * 2,
                    **as_user("tenant1"))
    assert done.stdout.split() == ["ENXIO"] * 3, done.stderr
    assert lab.link.resolve().name == "ttyUSB2"
    assert subprocess.check_output(["stat", "-Lc%u", lab.link], text=True) == "0\n"
    node.fails("refused", "reset", "--container", "other", **as_user("tenant1"))
    assert lab.calls("scrub") == []
