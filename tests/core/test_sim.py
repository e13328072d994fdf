"""The sim plugin, through the command."""

import fcntl
import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from support.node import wait_until

LOOP_SET_FD, LOOP_CLR_FD, LOOP_CTL_ADD, LOOP_CTL_REMOVE = 0x4C00, 0x4C01, 0x4C80, 0x4C81

needs_loops = pytest.mark.skipif(
    not os.access("/dev/loop-control", os.W_OK), reason="this host offers no loop devices"
)


def configure(node, **keys):
    lines = "".join(f"{key} = {value}\n" for key, value in keys.items())
    node.configure(f"[type.SIM]\nplugin = sim\n{lines}").add_ip("GEMM", "LZO")


def cycle(node, *request):
    """The board of a lease that has come and gone."""
    (board,) = node.start("c", *request).lease["boards"]
    node.ok("post-complete", "--container", "c")
    return board


def carried(node):
    return {board["id"]: board["ip"] for board in node.ok("bootstrap")["boards"]}


def test_boards_keep_their_own_ip(node):
    by_path = str(node.device("120:1"))
    configure(node, allowed=f"120:0, {by_path}", initial_ip="LZO")
    assert carried(node) == {"120:0": "LZO", by_path: "LZO"}
    assert not cycle(node, "--request", "SIM=1:LZO")["reprogrammed"]
    assert cycle(node, "--board", by_path, "--ip", "GEMM")["reprogrammed"]
    assert carried(node) == {"120:0": "LZO", by_path: "GEMM"}


def test_an_empty_image_leaves_the_board_alone(node):
    configure(node, allowed="120:0", initial_ip="LZO")
    (node.repository / "VOID.bin").touch()
    error = node.fails("bad-image", "pre-start", "--container", "c", "--request", "SIM=1:VOID")
    assert "empty" in error["message"]
    assert carried(node) == {"120:0": "LZO"}


@pytest.mark.parametrize("listed", ["120:10,120:2", "120:2 120:10", "120:10 , 120:2"])
def test_only_the_listed_boards_fail_and_are_left_empty(node, listed):
    configure(node, allowed="120:1, 120:10", initial_ip="LZO", fail_program=listed)
    error = node.fails("vendor", "pre-start", "--container", "x", "--board", "120:10",
                       "--ip", "GEMM")
    assert "fail_program" in error["message"]
    cycle(node, "--board", "120:1", "--ip", "GEMM")
    assert carried(node) == {"120:1": "GEMM", "120:10": None}


def test_a_load_shows_progress_and_can_be_cut_off(node):
    configure(node, allowed="120:0", initial_ip="LZO", program_ms=600000)
    node.ok("bootstrap")
    call = node.spawn("pre-start", "--container", "c", "--request", "SIM=1:GEMM")
    progress = wait_until(lambda: node.leases().get("c", {}).get("progress"), "progress")
    assert 0 <= progress["done"] < progress["total"]
    call.send_signal(signal.SIGTERM)
    assert call.wait(60) != 0
    assert carried(node) == {"120:0": None}


def test_a_scrub_keeps_a_repository_image_and_clears_a_tenants(node):
    configure(node, allowed="120:0", scrub="always", user_images="true")
    cycle(node, "--request", "SIM=1:GEMM")
    assert carried(node) == {"120:0": "GEMM"}
    own = node.dir / "own.bin"
    own.write_text("a tenant's design")
    assert cycle(node, "--request", "SIM=1", "--image", own)["reprogrammed"]
    assert carried(node) == {"120:0": None}


@pytest.mark.parametrize("key, value", [
    ("boards", "two"), ("boards", "-1"), ("boards", "1025"), ("program_ms", "2x"),
    ("program_ms", "9" * 30), ("initial_ip", "../x"),
])
def test_a_bad_setting_is_named(node, key, value):
    configure(node, **{key: value})
    message = node.fails("config", "bootstrap")["message"]
    assert key in message and str(node.config) in message


def loops(node):
    return {board["id"]: board["devices"][0]["path"] for board in node.ok("bootstrap")["boards"]}


def in_sysfs(path):
    return Path("/sys/block", Path(path).name)


def backing(path):
    file = in_sysfs(path) / "loop/backing_file"
    return file.read_text().strip() if file.exists() else None


def ioctl(path, request, argument=0):
    with open(path, "r+b", buffering=0) as device:
        fcntl.ioctl(device, request, argument)


def control(request, path):
    """False while the device is busy, as it is whenever udev has a look."""
    try:
        ioctl("/dev/loop-control", request, int(path.removeprefix("/dev/loop")))
    except OSError:
        return False
    return True


def unbind(path):
    ioctl(path, LOOP_CLR_FD)
    wait_until(lambda: not backing(path), f"{path} to be unbound")


def remove(path):
    if backing(path):
        unbind(path)
    wait_until(lambda: control(LOOP_CTL_REMOVE, path), f"{path} to go")


@needs_loops
def test_loop_boards_are_real_fenced_and_removed(node):
    configure(node, boards=2)
    paths = loops(node)
    assert list(paths) == ["SIM-0", "SIM-1"]
    assert all(map(backing, paths.values())), "losetup -f would hand out an unbound device"
    tenant = node.start("c", "--board", "SIM-1", "--ip", "GEMM")
    assert tenant.ask("write", paths["SIM-1"]) == "ok"
    assert tenant.ask("read", paths["SIM-0"]) == "EPERM"
    assert loops(node) == paths
    node.ok("teardown", "--force")
    assert not [path for path in paths.values() if os.path.exists(path) or in_sysfs(path).exists()]


@needs_loops
def test_a_scrub_zeroes_the_memory(node):
    configure(node, boards=1, scrub="always")
    path = Path(node.start("c", "--request", "SIM=1:GEMM").lease["boards"][0]["devices"][0]["path"])
    secret = b"x" * len(path.read_bytes())
    path.write_bytes(secret)
    assert secret and path.read_bytes() == secret
    node.ok("post-complete", "--container", "c")
    assert path.read_bytes() == bytes(len(secret))


@needs_loops
def test_callers_at_once_see_the_same_devices(node):
    configure(node, boards=3)
    calls = [node.spawn("--json", "bootstrap") for _ in range(8)]
    seen = {board["devices"][0]["path"]
            for call in calls for board in json.loads(call.communicate()[0])["boards"]}
    assert seen == set(loops(node).values()) and len(seen) == 3


@needs_loops
@pytest.mark.parametrize("command", ["bootstrap", "teardown"])
def test_lowering_the_number_strands_no_device(node, command):
    configure(node, boards=3)
    paths = loops(node)
    configure(node, boards=1)
    node.ok(command)
    left = [board for board, path in paths.items() if in_sysfs(path).exists()]
    assert left == (["SIM-0"] if command == "bootstrap" else [])


@needs_loops
def test_lowering_the_number_spares_a_board_in_use(node):
    configure(node, boards=2)
    path = loops(node)["SIM-1"]
    tenant = node.start("c", "--board", "SIM-1")
    configure(node, boards=1)
    node.ok("bootstrap")
    assert backing(path) and tenant.ask("read", path) == "ok"
    node.ok("teardown", "--force")
    assert not in_sysfs(path).exists()


@needs_loops
@pytest.mark.parametrize("damage", [unbind, remove])
def test_a_lost_device_is_made_again(node, damage):
    configure(node, boards=1)
    old = loops(node)["SIM-0"]
    damage(old)
    new = loops(node)["SIM-0"]
    assert backing(new) and (new == old or not in_sysfs(old).exists())
    assert node.start("c", "--request", "SIM=1:GEMM").ask("write", new) == "ok"


@needs_loops
@pytest.mark.parametrize("command", ["bootstrap", "teardown"])
@pytest.mark.parametrize("bound", [True, False], ids=["in-use", "after-a-reboot"])
def test_a_number_that_went_to_somebody_else_is_left_alone(node, command, bound):
    configure(node, boards=1)
    path = loops(node)["SIM-0"]
    remove(path)
    assert control(LOOP_CTL_ADD, path)
    try:
        if bound:
            with open(node.dir / "theirs", "w+b") as theirs:
                theirs.truncate(4096)
                ioctl(path, LOOP_SET_FD, theirs.fileno())
        else:
            (record,) = node.state.rglob("loop-0")
            record.write_text(re.sub(r"\S+$", "an-earlier-boot", record.read_text()))
        before = backing(path)
        assert path not in json.dumps(node.ok(command))
        assert in_sysfs(path).exists() and backing(path) == before
    finally:
        remove(path)


@needs_loops
@pytest.mark.parametrize("command, nth, request_name", [
    ("bootstrap", 1, "LOOP_CTL_ADD"), ("bootstrap", 2, "LOOP_SET_FD"),
    ("teardown", 1, "LOOP_CLR_FD"), ("teardown", 2, "LOOP_CTL_REMOVE"),
])
def test_a_kill_midway_strands_no_device(node, command, nth, request_name):
    configure(node, boards=1)
    if command == "teardown":
        node.ok("bootstrap")
    trace = node.dir / "trace"
    # Counting only calls on these keeps the command's look at its terminal out of it.
    devices = ["/dev/loop-control", *(f"/dev/loop{number}" for number in range(1024, 4096))]
    subprocess.run(
        ["strace", "-f", "-o", trace, "--trace=ioctl", f"--inject=ioctl:signal=KILL:when={nth}",
         *(f"-P{path}" for path in devices), *node.argv(command)],
        capture_output=True, timeout=120,
    )
    assert re.search(rf"{request_name}.*\n(.*\n)?.*killed by SIGKILL", trace.read_text())
    (record,) = node.state.rglob("loop-0")
    begun = f"/dev/loop{record.read_text().split()[0]}"
    finished = loops(node)["SIM-0"]
    assert backing(finished)
    node.ok("teardown")
    assert not in_sysfs(begun).exists() and not in_sysfs(finished).exists()
