"""`with fpgalease.acquire(…)`, in programs of root and of ordinary users."""

import hashlib
import json
import os
import re

import pytest
from support.paths import SOURCE
from support.rig import Rig
from support.users import GROUPS, as_user

ANN = as_user("tenant1")
PRELUDE = """
import errno, json, os, subprocess, fpgalease
def opens(path):
    try:
        os.close(os.open(path, os.O_RDWR))
    except OSError as error:
        return errno.errorcode[error.errno]
    return "ok"
def failure(call, *arguments, **more):
    try:
        call(*arguments, **more)
    except fpgalease.Error as error:
        return [type(error).__name__, error.code, error.reason, str(error)]
def say(*values):
    print(json.dumps(values))
"""


@pytest.fixture
def run(python):
    def said(text, **options):
        process = python("-c", PRELUDE + text, **options)
        output = process.communicate(timeout=100)[0]
        assert process.returncode == 0, output
        return [json.loads(line) for line in output.splitlines() if line.startswith("[")]
    return said


def one_real_board(node, mode):
    """Its node is a copy of /dev/full, which really opens."""
    path = node.device("1:7")
    os.chown(path, 0, GROUPS["fpgalease"])
    path.chmod(mode)
    node.configure(f"[type.MCP]\nplugin = sim\nallowed = {path}\n")
    return path


def test_the_wheel_is_typed_and_has_the_commands_version(site, node):
    assert (site / "fpgalease/py.typed").exists()
    assert (site / f"fpgalease-{node.ok('--version')['version']}.dist-info").is_dir()


@pytest.mark.parametrize("who", [{}, ANN], ids=["root", "user"])
def test_the_board_opens_inside_the_block_and_not_after_it(shared_node, run, who):
    one_real_board(shared_node, 0o660)
    assert run("""
for _ in range(2):
    with fpgalease.acquire() as lease:
        path = lease.boards[0].devices[0].path
        child = subprocess.Popen(["sleep", "600"])
        inside = opens(path)
    say(inside, opens(path), child.wait(), fpgalease.command("status")["leases"])
""", **who) == [["ok", "EPERM", -9, []]] * 2


def test_a_node_that_only_root_may_open_is_an_error_that_says_what_to_do(shared_node, run):
    path = one_real_board(shared_node, 0o600)
    [[error, leases]] = run(
        "say(failure(fpgalease.acquire), fpgalease.command('status')['leases'])", **ANN)
    assert error[:3] == ["Refused", "refused", "privilege"] and leases == []
    assert str(path) in error[3] and "udev" in error[3]


def test_nested_leases_add_up_and_an_exception_releases(shared_node, run):
    Rig(shared_node, "ABC")
    paths = [str(shared_node.device(f"120:{minor}")) for minor in range(3)]
    assert run(f"""
with fpgalease.acquire(board="A"):
    try:
        with fpgalease.acquire(board="B"):
            say(*map(opens, {paths}))
            raise KeyError
    except KeyError:
        say(*map(opens, {paths}))
say(*map(opens, {paths}))
""", **ANN) == [["ENXIO", "ENXIO", "EPERM"], ["ENXIO", "EPERM", "EPERM"], ["EPERM"] * 3]


def test_a_request_and_what_can_be_done_with_its_lease(shared_node, python, run):
    node = shared_node
    Rig(node, "AB", "user_images = true")
    console = node.device("121:0")
    with node.config.open("a") as file:
        file.write(f"[board.B]\nname = arty2\nlabels = pmod=eth, camera\nconsole = {console}\n"
                   "power_cycle = /bin/true\n")
    (python.dir / "top.bin").write_text("mine")
    first, loaded, left, late = run("""
import pathlib
with fpgalease.acquire("MCP:X", where={"pmod": "eth", "camera": None}, time="10m", wait="5m",
                       tags={"commit": "--3f2a"}) as lease:
    board = lease.boards[0]
    say(board.name, board.ip, board.labels, board.console, opens(board.console), lease.json["tags"])
    lease.load(image=pathlib.Path("top.bin"))
    lease.reset()
    say(lease.boards[0].sha256)
    lease.extend("5m")
    say(lease.time_left_s)
    lease.release()
say(failure(lease.load, "Y")[0])
""", **ANN)
    assert first == ["arty2", "X", {"pmod": "eth", "camera": ""}, str(console), "ENXIO",
                     {"commit": "--3f2a"}]
    assert loaded == [hashlib.sha256(b"mine").hexdigest()]
    assert left == [pytest.approx(900, abs=60)] and late == ["Unavailable"]


def test_errors_are_exceptions_by_code(shared_node, run):
    Rig(shared_node, "AB", "max_lease_time = 1h").set("fail-program")
    shared_node.ok("acquire", "--board", "A")
    said = run("""
for arguments in ({"board": "A"}, {"request": "NONE"}, {"time": "30"}, {"time": "2h"}, {"ip": "X"}):
    say(*failure(fpgalease.acquire, **arguments)[:3])
os.environ["PATH"] = "/nowhere"
say(*failure(fpgalease.acquire)[:3])
""", **ANN)
    assert said == [
        ["Busy", "busy", "no-free-board"], ["Unavailable", "unavailable", "no-type"],
        ["UsageError", "usage", "argument"], ["Refused", "refused", "policy"],
        ["VendorError", "vendor", "vendor-failed"], ["Unavailable", "unavailable", "not-installed"]]


def test_every_code_of_the_manual_has_an_exception(run):
    reasons = (SOURCE / "docs/commands.md").read_text().split("generated: reasons")[1]
    codes = set(re.findall(r"^\| `[a-z-]+` \| `([a-z-]+)` \|", reasons, re.M))
    [known] = run("say(*(it.code for it in fpgalease.Error.__subclasses__()))")
    assert set(known) == codes - {"code", "not-executable", "not-found"}
