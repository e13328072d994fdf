"""A caller's limits and pauses put no board in quarantine, and a release spares its caller."""

import resource
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from support.node import wait_until
from support.paths import PREFIX, SANITIZED, VIEW
from support.processes import is_alive, send
from support.rig import TOOL, Rig, states

MB = 1 << 20
only_v1 = pytest.mark.skipif(VIEW != "v1", reason="on v2 a tool leaves all its caller's cgroups")
needs_plain = pytest.mark.skipif(SANITIZED, reason="ASan needs more memory and an early start")


def rig_that_first_runs(node, command, verb, keys=""):
    """One board that a user has left, and whose `verb` fails if `command` does."""
    rig = Rig(node, "A", keys)
    rig.cycle("--board", "A", "--user", "one")
    rig.set("tool", TOOL.replace("\necho", f"\n[ $1 != {verb} ] || {command} || exit\necho", 1))
    return rig


def trigger(verb):
    return ["bootstrap"] if verb == "health" else [
        "run", "--board", "A", "--user", "nobody", "--", "true"]


def assert_in_service_and_scrubbed_later(rig):
    assert states(rig.node) == {"A": "free"}
    rig.set("tool", TOOL)
    before = len(rig.calls("scrub"))
    rig.cycle("--board", "A", "--user", "three")
    assert len(rig.calls("scrub")) == before + 1


@contextmanager
def v1_cgroup(node, controller):
    """Gives a new cgroup, and the options that start a process in it."""
    cgroup = Path("/sys/fs/cgroup") / controller / node.dir.name
    if not cgroup.parent.is_dir():
        pytest.skip(f"the {controller} controller is not mounted")
    cgroup.mkdir()
    try:
        yield cgroup, {"preexec_fn": lambda: (cgroup / "cgroup.procs").write_text("0")}
    finally:
        for pid in (cgroup / "cgroup.procs").read_text().split():
            send(int(pid), signal.SIGKILL)
        wait_until(lambda: not (cgroup / "tasks").read_text(), "the cgroup to empty")
        cgroup.rmdir()


LIMITS = {
    "memory": (resource.RLIMIT_AS, 512 * MB, f"{sys.executable} -c 'import mmap; "
                                             "mmap.mmap(-1, 1 << 30)'"),
    "file-size": (resource.RLIMIT_FSIZE, 8 * MB, "truncate -s 16M large"),
    "files": (resource.RLIMIT_NOFILE, 64, f"{sys.executable} -c 'import os; "
                                          "[os.dup(0) for _ in range(200)]'"),
}


@needs_plain
@pytest.mark.parametrize("verb", ["health", "scrub"])
@pytest.mark.parametrize("limit", LIMITS)
def test_a_tool_runs_free_of_its_callers_soft_limits(node, limit, verb):
    kind, soft, command = LIMITS[limit]
    rig = rig_that_first_runs(node, command, verb)
    before = len(rig.calls(verb))
    lower = {"preexec_fn": lambda: resource.setrlimit(kind, (soft, resource.getrlimit(kind)[1]))}
    assert node.run(*trigger(verb), **lower).returncode == 0
    assert states(node) == {"A": "free"} and len(rig.calls(verb)) == before + 1

    rig.set(f"fail-{verb}")
    rig.cycle("--board", "A", "--user", "nobody")
    node.run(*(["bootstrap"] if verb == "health" else
               ["pre-start", "--container", "c", "--board", "A", "--user", "one"]), **lower)
    assert states(node) == {"A": "quarantined"}


def test_a_hard_limit_that_cannot_be_lifted_blames_no_board(node):
    rig = rig_that_first_runs(node, LIMITS["file-size"][2], "scrub")
    done = subprocess.run(["prlimit", f"--fsize={8 * MB}", "setpriv",
                           "--bounding-set=-sys_resource", *node.argv(*trigger("scrub"))],
                          capture_output=True, text=True)
    assert done.returncode != 0 and "hard ulimit" in done.stderr
    assert_in_service_and_scrubbed_later(rig)


@only_v1
@needs_plain
@pytest.mark.parametrize("controller, file, limit, command", [
    ("pids", "pids.max", 16, "(for i in $(seq 24); do sleep 1 & done)"),
    ("memory", "memory.limit_in_bytes", 64 * MB,
     "{ dd if=/dev/zero of=/dev/null bs=1G count=1 || false; }"),
])
def test_a_scrub_that_exceeds_its_callers_cgroup_blames_no_board(node, controller, file, limit,
                                                                 command):
    rig = rig_that_first_runs(node, command, "scrub")
    with v1_cgroup(node, controller) as (cgroup, inside):
        (cgroup / file).write_text(str(limit))
        if controller == "memory":
            (cgroup / "memory.swappiness").write_text("0")
        done = node.run(*trigger("scrub"), **inside)
        assert done.returncode != 0 and "ran out of processes or memory" in done.stderr
        assert_in_service_and_scrubbed_later(rig)

        rig.set("fail-scrub")
        node.run(*trigger("scrub"), **inside)
        assert states(node) == {"A": "quarantined"}


@pytest.mark.parametrize("command, words", [("sh -c 'kill -9 $$'", "scrubbing board A failed"),
                                            ("kill -TERM $$", "signal 15"),
                                            ("kill -TERM $PPID", "was killed")])
def test_a_scrub_that_is_killed_in_part_blames_no_board(node, command, words):
    rig = rig_that_first_runs(node, command, "scrub")
    done = node.run(*trigger("scrub"))
    assert done.returncode != 0 and words in done.stderr
    assert_in_service_and_scrubbed_later(rig)


RELEASE = """
import ctypes, signal, sys
signal.signal(signal.SIGCHLD, getattr(signal, sys.argv[3]))
library = ctypes.CDLL(sys.argv[1])
library.fpgalease_new.restype = library.fpgalease_request_new.restype = ctypes.c_void_p
handle = ctypes.c_void_p(library.fpgalease_new(sys.argv[2].encode()))
request = ctypes.c_void_p(library.fpgalease_request_new())
library.fpgalease_request_add(request, b"container", b"c0")
sys.exit(library.fpgalease_post_complete(handle, request, None))
"""


@needs_plain
@pytest.mark.parametrize("disposition", ["SIG_DFL", "SIG_IGN"])
@pytest.mark.parametrize("number, state", [("KILL", "free"), ("SEGV", "quarantined")])
def test_how_a_program_treats_sigchld_makes_no_difference(node, disposition, number, state):
    rig = rig_that_first_runs(node, f"{{ touch ran; kill -{number} $PPID; }}", "scrub",
                              "scrub = always")
    node.start("c0", "--board", "A").end()
    subprocess.run([sys.executable, "-c", RELEASE, PREFIX / "lib/libfpgalease.so", node.config,
                    disposition], check=True)
    assert (rig.dir / "ran").exists() and states(node) == {"A": state}


@only_v1
def test_time_in_the_freezer_does_not_count(node):
    rig = Rig(node, "A", "probe_timeout = 2")
    node.ok("bootstrap")
    rig.set("hold-health")
    with v1_cgroup(node, "freezer") as (cgroup, inside):
        call = node.spawn("bootstrap", **inside)
        rig.held_tool("A")
        (cgroup / "freezer.state").write_text("FROZEN")
        time.sleep(2.2)
        (cgroup / "freezer.state").write_text("THAWED")
        time.sleep(0.1)
        rig.clear("hold-health")
        assert call.communicate()[1] == ""
    assert states(node) == {"A": "free"}


@pytest.mark.parametrize("hangs", [False, True])
def test_time_while_stopped_does_not_count_but_the_limit_still_holds(node, hangs):
    rig = Rig(node, "A", "scrub = always\nprogram_timeout = 2")
    node.start("c0", "--board", "A").end()
    rig.set("hold-scrub")
    call = node.spawn("post-complete", "--container", "c0")
    rig.held_tool("A")
    call.send_signal(signal.SIGSTOP)
    time.sleep(2.2)
    call.send_signal(signal.SIGCONT)
    time.sleep(0.1)
    if not hangs:
        rig.clear("hold-scrub")
    call.communicate()
    assert states(node) == {"A": "quarantined" if hangs else "free"}


SCRIPT = """
"$@" pre-start --container c0 --board A --pid $$ >/dev/null || exit
exec 7</dev/full
sleep 600 &
echo $!
state=$(sh -c '"$@" --json post-complete --container c0; exit' sh "$@")
echo $state
read -r _
"""


def script_that_releases_itself(node, keys=""):
    """Gives the script once it has ended its lease, which has killed the script's other child.

    The board is /dev/full, which the script keeps open.
    """
    node.configure(f"[type.MCP]\nplugin = command\nallowed = A+1:7\nprogram = true\n"
                   f"scrub = never\n{keys}\n")
    procs = node.cgroup("executor") / "cgroup.procs"
    script = subprocess.Popen(["sh", "-c", SCRIPT, "sh", *node.argv()], text=True,
                              preexec_fn=lambda: procs.write_text("0"),
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    node.processes.append(script)
    other = int(script.stdout.readline())
    assert '"releasing"' in script.stdout.readline()
    assert not is_alive(other)
    return script


def test_a_release_spares_the_script_that_asks_for_it(node):
    script = script_that_releases_itself(node)
    script.communicate("\n")
    assert script.returncode == 0
    assert node.start("next", "--board", "A")


def test_the_board_changes_hands_only_once_that_script_has_closed_it(node):
    script = script_that_releases_itself(node)
    node.ok("bootstrap")
    node.fails("busy", "pre-start", "--container", "next", "--board", "A")
    assert states(node) == {"A": "releasing"}
    script.communicate("\n")
    assert script.returncode == 0 and node.start("next", "--board", "A")


@pytest.mark.parametrize("how", ["post-complete", "max_lease_time"])
def test_that_script_can_still_be_ended(node, how):
    script = script_that_releases_itself(node, f"{how} = 1" if how == "max_lease_time" else "")
    ending = ["post-complete", "--container", "c0"] if how == "post-complete" else ["bootstrap"]
    wait_until(lambda: node.ok(*ending) and states(node) == {"A": "free"}, "the end", 10)
    assert script.wait() == -signal.SIGKILL
