"""Nothing of one user reaches the next: no design, no state, and no words of a vendor's tool."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support.machine import reboot
from support.paths import SANITIZED
from support.rig import Rig, Unruly, assert_untouched, states
from support.users import as_user

ANY = ("--request", "MCP=1")
NO_SCRUB = ("loaded", "health")

needs_helper = pytest.mark.skipif(SANITIZED, reason="sanitizers do not work in setuid programs")


def pre_start(*arguments):
    return ("pre-start", "--container", "c0", *arguments)


def own_image(node):
    (node.dir / "private.bin").write_text("a private design")
    return ("--image", node.dir / "private.bin", "--account", "root")


@pytest.mark.parametrize("policy", ["between-users", "always"])
@pytest.mark.parametrize("wanted", ["MCP=1:X", "MCP=1"])
def test_without_a_scrub_the_next_user_gets_a_fresh_load(node, policy, wanted):
    rig = Rig(node, "A", f"scrub = {policy}", verbs=NO_SCRUB)
    rig.cycle("--request", "MCP=1:X", "--user", "a")
    lease = node.ok(*pre_start("--request", wanted, "--user", "b"))
    assert lease["boards"][0]["ip"] == "X" and rig.calls("program") == ["A X", "A X"]


def test_the_load_of_another_ip_is_the_only_one_needed(node):
    rig = Rig(node, "A", verbs=NO_SCRUB)
    rig.cycle("--request", "MCP=1:X", "--user", "a")
    rig.cycle("--request", "MCP=1:Y", "--user", "b")
    assert rig.calls("program") == ["A X", "A Y"]


@pytest.mark.parametrize("policy, user", [("between-users", "a"), ("never", "b")])
def test_the_same_user_and_scrub_never_need_no_fresh_load(node, policy, user):
    rig = Rig(node, "A", f"scrub = {policy}", verbs=NO_SCRUB)
    rig.cycle("--request", "MCP=1:X", "--user", "a")
    rig.cycle("--request", "MCP=1:X", "--user", user)
    assert rig.calls("program") == ["A X"]


@pytest.mark.parametrize("policy", ["between-users", "always"])
@pytest.mark.parametrize("first", ["own image", "no image", "removed image"])
def test_a_board_that_cannot_be_scrubbed_goes_to_no_other_user(node, policy, first):
    rig = Rig(node, "A", f"user_images = true\nscrub = {policy}", verbs=NO_SCRUB)
    image = {"own image": own_image(node), "no image": (), "removed image": ("--ip", "X")}[first]
    node.ok(*pre_start(*ANY, *image, "--user", "a"))
    (node.repository / "X.bin").unlink()
    node.ok("post-complete", "--container", "c0")
    for user in (["--user", "b"], []):
        assert "scrub = never" in node.fails("refused", *pre_start(*ANY, *user))["message"]
    assert states(node) == {"A": "free"}
    assert_untouched(node)
    rig.cycle(*ANY, "--user", "a")
    assert rig.cycle("--request", "MCP=1:Y", "--user", "b")["reprogrammed"]


def test_a_request_finds_the_one_board_that_it_may_have(node):
    rig = Rig(node, "ABCD", verbs=NO_SCRUB)
    for board, user in zip("ABCD", "aaab"):
        rig.cycle("--board", board, "--user", user)
    assert rig.cycle(*ANY, "--user", "b")["id"] == "D"


def test_a_failed_load_of_an_own_image_does_not_make_the_board_that_users(node):
    rig = Rig(node, "A", "user_images = true", verbs=NO_SCRUB)
    rig.cycle(*ANY, "--user", "a")
    rig.set("fail-program")
    node.fails("vendor", *pre_start(*ANY, *own_image(node), "--user", "b"))
    node.fails("refused", *pre_start(*ANY, "--user", "b"))


@pytest.mark.parametrize("policy", ["between-users", "always"])
def test_a_scrub_that_leaves_a_private_design_does_not_count(node, policy):
    rig = Rig(node, "A", f"user_images = true\nscrub = {policy}")
    rig.cycle(*ANY, *own_image(node), "--user", "a")
    for _ in range(2):
        node.fails("refused", *pre_start(*ANY, "--user", "b"))
    rig.set("unload-A")
    assert rig.cycle(*ANY, "--user", "b")["ip"] is None


@pytest.mark.parametrize("policy", ["between-users", "always"])
def test_a_plugin_that_wipes_memory_cannot_call_its_scrub_unsupported(node, policy):
    plugin = Unruly(node, {"A": 0}, f"scrub = {policy}", plugin="wiping")
    plugin.set("scrub", "unsupported")
    node.ok(*pre_start("--request", "MCP=1:X", "--user", "a"))
    node.ok("post-complete", "--container", "c0")
    assert node.run(*pre_start("--request", "MCP=1:X", "--user", "b")).returncode != 0
    assert states(node) == {"A": "quarantined"}


def test_any_other_plugin_may_and_then_loads_afresh(node):
    Unruly(node, {"A": 0}).set("scrub", "unsupported")
    node.ok(*pre_start("--request", "MCP=1:X", "--user", "a"))
    node.ok("post-complete", "--container", "c0")
    assert node.ok(*pre_start("--request", "MCP=1:X", "--user", "b"))["boards"][0]["reprogrammed"]


def test_doctor_names_a_type_that_has_no_scrub(node):
    Rig(node, "A", verbs=NO_SCRUB)
    (finding,) = [f for f in node.ok("doctor")["findings"] if f["check"] == "scrub"]
    assert finding["level"] == "warning" and "has no scrub" in finding["message"]
    assert "scrub = never" in finding["remedy"]


@pytest.mark.parametrize("rebooted", [False, True])
@pytest.mark.parametrize("copied", ["before", "during"])
def test_a_store_from_a_backup_is_noticed_and_its_boards_are_scrubbed(node, copied, rebooted):
    rig = Rig(node, "A")
    rig.cycle("--request", "MCP=1:X", "--user", "a")
    if copied == "during":
        node.ok("reserve", "--container", "cycle", *ANY, "--user", "b", "--start-timeout", "0.001")
    backup = {path: path.read_bytes() for path in node.state.glob("store.db*")}
    rig.cycle("--request", "MCP=1:Y", "--user", "b")
    for path, content in backup.items():
        path.write_bytes(content)

    def check():
        assert rig.cycle("--request", "MCP=1:X", "--user", "a")["reprogrammed"]
        rig.cycle("--request", "MCP=1:X", "--user", "a")
        assert (rig.calls("scrub"), len(rig.calls("program"))) == (["A", "A"], 3)

    if rebooted:
        with reboot(node):
            check()
    else:
        check()


@pytest.mark.skipif(SANITIZED or not shutil.which("strace"), reason="needs strace, without ASan")
def test_a_hand_over_is_on_the_disk_before_the_container_starts(node):
    rig = Rig(node, "A", "scrub = always")
    rig.cycle("--request", "MCP=1:X")
    trace = node.dir / "trace"
    subprocess.run(["strace", "-y", "-o", trace, "-e", "trace=pwrite64,fsync,fdatasync",
                    *node.argv(*pre_start("--request", "MCP=1:X"))], check=True)
    assert len(rig.calls("program")) == 1
    on_the_log = [line for line in trace.read_text().splitlines() if "store.db-wal" in line]
    assert re.match("f(data)?sync", on_the_log[-1])


def readable_by_everyone(node):
    """All that an account without any rights can learn from the command and from state_dir."""
    outsider = as_user("outsider")
    said = [node.run("--json", command, **outsider).stdout
            for command in ("history", "status", "metrics", "doctor")]
    files = subprocess.run(["find", node.state, "-type", "f", "-readable", "-exec", "cat", "{}",
                            "+"], capture_output=True, **outsider).stdout
    assert "SQLite" in files.decode(errors="replace") and "events" in said[0]
    return "".join(said) + files.decode(errors="replace")


def can_read(user, path):
    return subprocess.run(["cat", path], capture_output=True, **as_user(user)).returncode == 0


@needs_helper
def test_a_failed_loads_output_is_for_root_and_the_leases_owner(shared_node):
    node = shared_node
    Rig(node, "A").set("fail-program")
    error = node.fails("vendor", *pre_start("--request", "MCP=1:X"), **as_user("tenant1"))
    assert "the program went wrong" in error["message"]
    assert "went wrong" not in readable_by_everyone(node)
    (event,) = [e for e in node.ok("history")["events"] if e["event"] == "program-failed"]
    log = Path(re.search(r"/\S+\.log", event["detail"])[0])
    assert "the program went wrong" in log.read_text()
    assert can_read("tenant1", log) and not can_read("tenant2", log)


@needs_helper
@pytest.mark.parametrize("verb", ["scrub", "health", "loaded"])
def test_what_a_tool_says_of_a_used_board_is_for_root_alone(shared_node, verb):
    node = shared_node
    rig = Rig(node, "A")
    rig.cycle("--request", "MCP=1:X", "--user", "tenant1")
    rig.set(f"fail-{verb}")
    commands = (["bootstrap"], pre_start(*ANY), ["status"])
    told = [node.run(*command, **as_user("tenant2")) for command in commands]
    assert "went wrong" not in "".join(done.stdout + done.stderr for done in told)
    assert "went wrong" not in readable_by_everyone(node)
    logs = list((node.state / "logs").iterdir())
    assert logs and all(f"the {verb} went wrong" in log.read_text() for log in logs)
    assert not any(can_read("tenant2", log) for log in logs)


def test_the_logs_of_failures_do_not_pile_up(node):
    rig = Rig(node, "A")
    rig.set("fail-program")
    (node.state / "logs").mkdir(parents=True)
    for number in range(200):
        (node.state / "logs" / f"19990101T000000Z-{number:06}.log").touch()
    node.fails("vendor", *pre_start("--request", "MCP=1:X"))
    logs = sorted(os.listdir(node.state / "logs"))
    assert len(logs) == 100 and not logs[-1].startswith("1999")


def test_a_load_that_fails_on_one_board_leaves_the_other_untrusted(node):
    rig = Rig(node, "AB", "tenant_programs = true")
    node.ok("acquire", "--request", "MCP=2:X", "--user", "daemon")
    rig.set("fail-program-B")
    node.fails("vendor", "load", "--ip", "Y")
    node.ok("release")
    assert rig.cycle("--board", "A", "--ip", "Y", "--user", "nobody")["reprogrammed"]


def test_an_own_design_whose_load_was_not_confirmed_goes_to_nobody_else(node):
    rig = Rig(node, "A", "user_images = true")
    (node.dir / "private.bin").write_text("a private design")
    node.ok("acquire", "--user", "daemon")
    rig.set("fail-loaded")
    node.fails("vendor", "load", "--image", node.dir / "private.bin", "--account", "root")
    rig.clear("fail-loaded")
    node.ok("release")
    assert node.fails("refused", "acquire", "--user", "nobody")["reason"] == "unscrubbed"
