"""`plugin check` and `--verbose`."""

import os
import re

import pytest
from support.node import wait_until
from support.paths import SANITIZED, VIEW
from support.plugin_check import assert_passes, check, steps
from support.rig import Unruly, assert_untouched, states
from support.users import as_user

EVERY_STEP = ("health", "read-back", "fence", "scrub")


def test_a_simulated_board_passes_and_the_report_says_where_it_ran(node):
    node.configure().add_ip("GEMM")
    assert_passes(check(node, "mcp", "--ip", "GEMM"), "read-back", "fence", "scrub")
    said = node.run("plugin", "check", "MCP", "--board", "121:1", "--ip", "GEMM").stdout
    assert f"{os.uname().release} {os.uname().machine}, cgroup {VIEW}" in said
    assert "type MCP, plugin sim, board 121:1, model " in said
    assert re.search(r"^load +ok +\d+\.\d ms  IP GEMM$", said, re.M)
    assert_untouched(node)


def test_each_node_is_opened_from_inside_and_outside(node):
    Unruly(node, {"a": 0})
    report = check(node, "MCP", "--ip", "X")
    assert steps(report, "ok") == ["discovery", "health", "load", "read-back", *["fence"] * 3,
                                   "scrub", "read-back", "release"]
    assert [step["detail"] for step in report["steps"] if step["step"] == "fence"] == [
        "120:0, for the holder; inside: No such device or address; outside: closed",
        "121:0, for nobody; inside: closed; outside: closed",
        "122:0, for nobody; inside: closed; outside: closed"]


def test_a_node_that_its_holder_cannot_open_fails_the_fence(node):
    """A second installation fences the cgroup beneath which the first one makes its leases."""
    node.configure("[type.MCP]\nplugin = sim\nallowed = 120:0\n", state_dir=node.dir / "other")
    node.ok("pre-start", "--container", "above", "--cgroup", node.cgroup("leases"))
    node.configure("[type.MCP]\nplugin = sim\nallowed = 120:0\n")
    assert steps(check(node, "MCP"), "failed") == ["fence"]


def test_without_an_ip_the_board_is_only_read(node):
    Unruly(node, {"a": 0}).set("program", "crash")
    report = check(node, "MCP")
    assert report["passed"] and steps(report, "skipped") == ["load"]
    assert set(EVERY_STEP) <= set(steps(report, "ok"))


def test_a_held_board_is_never_taken(node):
    unruly = Unruly(node, {"a": 0, "b": 1})
    holder = node.start("c", "--board", "a", "--ip", "Y")
    node.fails("busy", "plugin", "check", "MCP", "--board", "a", "--ip", "X")
    assert node.ok("plugin", "check", "MCP", "--ip", "X")["board"] == "b"
    assert (unruly.dir / "ip-a").read_text() == "Y" and holder.can_open(node.device("120:0"))
    assert list(node.leases()) == ["c"]


@pytest.mark.parametrize("code, arguments", [
    ("unavailable", ["GPU"]), ("unavailable", ["MCP", "--ip", "NONE"]),
    ("unavailable", ["MCP", "--board", "122:0"]), ("usage", [])])
def test_a_check_that_cannot_begin_is_an_ordinary_error(node, code, arguments):
    node.configure().fails(code, "plugin", "check", *arguments)
    assert_untouched(node)


def test_the_board_is_scrubbed_whoever_the_user_is_unless_the_type_forbids_it(node):
    Unruly(node, {"a": 0}, "allow_users = daemon")
    assert_passes(check(node, "MCP", "--ip", "X", "--user", "daemon"), "scrub")
    Unruly(node, {"a": 0}, "scrub = never")
    report = check(node, "MCP", "--ip", "X")
    assert steps(report, "skipped") == ["scrub"]
    assert report["steps"][-1]["detail"] == "the board is free, and marked as not scrubbed"


def test_a_check_that_is_killed_leaves_the_board_to_be_scrubbed(node):
    unruly = Unruly(node, {"a": 0})
    unruly.set("scrub", "hang")
    checking = node.spawn("plugin", "check", "MCP", "--ip", "X")
    wait_until(lambda: "releasing" in node.run("status").stdout)
    checking.kill()
    checking.wait()
    unruly.set("scrub", "")
    node.start("c", "--request", "MCP=1:X", "--wait", "60")
    assert "scrub" in [it["event"] for it in node.ok("history", "--container", "c")["events"]]


@pytest.mark.parametrize("operation, word, step, breach", [
    ("discover", "bad-id", "discovery", "id that is not valid"),
    ("discover", "unstable-id", "discovery", "different ids"),
    ("discover", "wrong-path", "fence", "does not lead to a device"),
    ("health", "misspelt-fact", "health", 'has no fact "temperature"'),
    ("health", "unfit", "health", "BAD_IMAGE"),
    ("program", "crash", "load", "did not return"),
    ("program", "no-status", "load", "returned -1"),
    ("program", "no-reason", "load", "without giving a reason"),
    ("program", "unsupported", "load", "UNSUPPORTED"),
    ("loaded", "short-digest", "read-back", "64 lower-case hex digits"),
    ("loaded", "long-fact", "read-back", "more than 255 bytes"),
    ("scrub", "unsupported", "scrub", "UNSUPPORTED"),
])
def test_a_broken_rule_is_named(node, operation, word, step, breach):
    Unruly(node, {"a": 0}, plugin="wiping").set(operation, word)
    report = check(node, "MCP", "--ip", "X")
    failed = [it for it in report["steps"] if it["result"] == "failed"]
    assert {it["step"] for it in failed} == {step} and breach in failed[0]["breach"]


@pytest.mark.parametrize("plugin", ["wrong-abi", "no-symbol"])
def test_a_plugin_that_cannot_be_loaded_fails_its_discovery(node, plugin):
    Unruly(node, {"a": 0}, plugin=plugin)
    assert steps(check(node, "MCP"), "failed") == ["discovery"]


@pytest.mark.parametrize("operation, step, state", [
    ("health", "health", "quarantined"), ("program", "load", "free"),
    ("scrub", "scrub", "quarantined")])
def test_an_honest_failure_is_reported_and_no_other_board_is_tried(node, operation, step, state):
    unruly = Unruly(node, {"a": 0, "b": 1})
    node.ok("bootstrap")
    unruly.set(operation, "fail")
    report = check(node, "MCP", "--ip", "X")
    assert steps(report, "failed") == [step] and not any(it["breach"] for it in report["steps"])
    assert states(node) == {"a": "free", "b": "free", report["board"]: state}


@pytest.fixture
def lab(shared_node):
    """Its tool takes a secret and prints it. It fails an operation that has a file of its name."""
    node, tool = shared_node, shared_node.dir / "tool"
    tool.write_text(f'#!/bin/sh\n[ ! -e {node.dir}/$1 ] || {{ echo "$2"; exit 3; }}\n'
                    '[ $1 != loaded ] || echo GEMM\n')
    tool.chmod(0o755)
    node.configure("[type.LAB]\nplugin = command\nallowed = 120:0\n" + "".join(
        f"{key} = {tool} {key} SECRET\n" for key in ("program", "loaded", "health"))
    ).add_ip("GEMM", "LZO", content=b"bits")
    return node


def test_a_wrong_read_back_fails_that_step(lab):
    assert_passes(check(lab, "LAB", "--ip", "GEMM"), "health", "read-back", "fence")
    assert steps(check(lab, "LAB", "--ip", "LZO"), "failed") == ["read-back"]


def test_the_report_quotes_no_tool(lab):
    (lab.dir / "program").touch()
    done = lab.run("plugin", "check", "LAB", "--ip", "GEMM")
    assert done.returncode == 69 and f"{lab.state}/logs/" in done.stdout
    assert "SECRET" not in done.stdout + done.stderr


RUN = ("run", "--request", "LAB=1:GEMM", "true")


def test_verbose_shows_root_each_call_and_tool(lab):
    said = lab.run("--verbose", *RUN).stderr
    assert f"program 120:0: running {lab.dir}/tool program SECRET\n" in said
    assert re.search(r"program 120:0: \S+/tool exited with status 0, \d+\.\d ms\n", said)
    assert re.search(r"^fpgalease: command: program 120:0: ok, \d+\.\d ms$", said, re.M)
    assert "command: discover LAB: ok" in said
    assert lab.run(*RUN).stderr == ""


def test_verbose_follows_run_to_its_release(node):
    Unruly(node, {"a": 0}, "scrub = always")
    assert ": scrub a: ok" in node.run("run", "--verbose", "--request", "MCP=1:X", "true").stderr


def test_verbose_text_is_printable(lab):
    (lab.dir / "tool").write_text("#!/bin/sh\nprintf 'a\\033[2Jb'; exit 1\n")
    said = lab.run("--verbose", "bootstrap").stderr
    assert "a?[2Jb" in said and "\033" not in said


@pytest.mark.parametrize("command", ["status", "history", "metrics", "doctor", "ip list"])
def test_verbose_leaves_a_commands_answer_alone(node, command):
    node.configure().ok("bootstrap")
    assert node.ok("--verbose", *command.split()).keys() == node.ok(*command.split()).keys()


@pytest.mark.skipif(SANITIZED, reason="a sanitizer's runtime must not run setuid")
def test_verbose_keeps_arguments_and_output_from_a_user(lab):
    lab.ok("bootstrap")
    (lab.dir / "health").touch()
    said = lab.run("--verbose", "bootstrap", **as_user("tenant1")).stderr
    assert f"health 120:0: running {lab.dir}/tool\n" in said and "health 120:0: failed" in said
    assert "SECRET" not in said
