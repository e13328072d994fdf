"""Skipping, reading back, retrying, scrubbing and quarantine."""

import signal

import pytest
from support.node import wait_until
from support.processes import is_alive
from support.rig import Rig, assert_untouched, states


def start(node, container, *arguments):
    return node.spawn("pre-start", "--container", container, *arguments)


def test_only_the_leased_board_is_programmed_and_only_once(node):
    rig = Rig(node, "BA")
    assert rig.cycle("--board", "A", "--ip", "X")["reprogrammed"]
    again = rig.cycle("--request", "MCP=1:X")
    assert (again["id"], again["reprogrammed"]) == ("A", False)
    assert rig.cycle("--request", "MCP=1")["reprogrammed"] is False
    assert rig.calls("program") == ["A X"]
    assert rig.cycle("--board", "A", "--ip", "X", "--reprogram")["reprogrammed"]


def test_an_ip_that_is_there_at_bootstrap_is_found_and_its_board_chosen(node):
    rig = Rig(node)
    rig.set("ip-B", "Y")
    assert {board["id"]: board["ip"] for board in node.ok("bootstrap")["boards"]} == {
        "A": None, "B": "Y"
    }
    assert rig.cycle("--request", "MCP=1:Y")["id"] == "B"


@pytest.mark.parametrize("first", ["programmed", "found there"])
def test_a_file_replaced_under_its_name_is_loaded(node, first):
    rig = Rig(node, "A")
    if first == "found there":
        rig.set("ip-A", "X")
    rig.cycle("--request", "MCP=1:X")
    node.add_ip("X", content=b"second edition")
    assert rig.cycle("--request", "MCP=1:X")["reprogrammed"]
    assert (rig.dir / "image-A").read_bytes() == b"second edition"


def test_a_board_that_was_changed_behind_our_back_is_programmed(node):
    rig = Rig(node, "A")
    rig.cycle("--request", "MCP=1:X")
    rig.set("ip-A", "other")
    assert rig.cycle("--request", "MCP=1:X")["reprogrammed"]


@pytest.mark.parametrize("assume, loads", [("false", 2), ("true", 1)])
def test_without_read_back_every_request_programs(node, assume, loads):
    rig = Rig(node, "A", f"assume_unchanged = {assume}", verbs=["scrub"])
    for _ in range(2):
        rig.cycle("--request", "MCP=1:X")
    assert len(rig.calls("program")) == loads


@pytest.mark.parametrize("users, assume, loads", [
    ("aa", "false", 1), ("ab", "false", 2), ("  ", "false", 2), ("a ", "false", 2),
    ("aba", "false", 3), ("ab", "true", 1),
])
def test_where_tenants_program_only_the_same_user_skips(node, users, assume, loads):
    rig = Rig(node, "A", f"tenant_programs = true\nassume_unchanged = {assume}")
    for user in users:
        rig.cycle("--request", "MCP=1:X", *(["--user", user] if user.strip() else []))
    assert len(rig.calls("program")) == loads


def test_a_tenant_in_between_ends_the_first_users_trust(node):
    rig = Rig(node, "A", "tenant_programs = true")
    rig.cycle("--request", "MCP=1:X", "--user", "a")
    rig.cycle("--request", "MCP=1", "--user", "b")
    assert rig.cycle("--request", "MCP=1:X", "--user", "b")["reprogrammed"]


def test_a_tool_that_lies_is_found_out(node):
    rig = Rig(node, "A")
    rig.cycle("--request", "MCP=1:X")
    rig.set("lie-A")
    error = node.fails("vendor", "pre-start", "--container", "c0", "--request", "MCP=1:Y")
    assert "reads back X instead of Y" in error["message"]
    assert node.boards()["A"]["ip"] is None
    assert_untouched(node)


@pytest.mark.parametrize("then", ["X", "Y"])
def test_a_failed_load_is_not_remembered_as_any_image(node, then):
    rig = Rig(node, "A", "assume_unchanged = true", verbs=())
    rig.cycle("--request", "MCP=1:X")
    rig.set("fail-program")
    error = node.fails("vendor", "pre-start", "--container", "c0", "--request", "MCP=1:Y")
    assert "board A" in error["message"] and "the program went wrong" in error["message"]
    assert "check the image of Y" in error["message"]
    rig.clear("fail-program")
    assert rig.cycle("--request", f"MCP=1:{then}")["reprogrammed"]


def test_a_failure_is_tried_on_another_board(node):
    rig = Rig(node, "ABC")
    rig.set("fail-program-A")
    tenant = node.start("c0", "--request", "MCP=2:X")
    assert rig.opens(tenant) == "BC" and states(node)["A"] == "free"
    assert sorted(rig.calls("program")) == ["A X", "B X", "C X"]
    assert tenant.lease["env"]["FPGALEASE_BOARDS"] == "C,B"
    assert [board["reprogrammed"] for board in tenant.lease["boards"]] == [True, True]


def test_each_free_board_is_tried_once(node):
    rig = Rig(node, "ABC")
    rig.set("fail-program")
    node.fails("vendor", "pre-start", "--container", "c0", "--request", "MCP=1:X")
    assert sorted(rig.calls("program")) == ["A X", "B X", "C X"]
    assert_untouched(node)


@pytest.mark.parametrize("how", ["reserve", "--board"])
def test_named_boards_are_not_swapped(node, how):
    rig = Rig(node)
    rig.set("fail-program-A")
    request = ["--board", "A"] if how == "--board" else ["--request", "MCP=1"]
    if how == "reserve":
        assert node.ok("reserve", "--container", "c0", *request)["boards"][0]["id"] == "A"
    node.fails("vendor", "pre-start", "--container", "c0", *request, "--ip", "X")
    assert rig.calls("program") == ["A X"]
    assert_untouched(node)


def test_a_board_that_keeps_failing_good_images_is_quarantined(node):
    rig = Rig(node)
    rig.set("fail-program-A")
    for ip in "XYZ":
        assert states(node)["A"] == "free"
        assert rig.cycle("--request", f"MCP=1:{ip}")["id"] == "B"
    assert states(node) == {"A": "quarantined", "B": "free"}
    assert "failed in a row: programming board A failed" in node.boards()["A"]["reason"]


def test_a_bad_image_takes_no_board_out_of_service(node):
    Rig(node)
    node.add_ip("BAD", content=b"broken")
    for _ in range(5):
        node.fails("vendor", "pre-start", "--container", "c0", "--request", "MCP=1:BAD")
    assert set(states(node).values()) == {"free"}


def test_a_quarantined_board_is_skipped_denied_and_can_be_resumed(node):
    rig = Rig(node)
    rig.set("fail-health-A")
    node.ok("bootstrap")
    assert "the health went wrong" in node.boards()["A"]["reason"]
    tenant = node.start("c0", "--request", "MCP=1:X")
    assert rig.opens(tenant) == "B"
    assert "quarantined" in node.fails("busy", "pre-start", "--container", "c1", "--board",
                                       "A")["message"]
    rig.clear("fail-health-A")
    assert node.ok("resume", "A")["state"] == "free"
    assert rig.opens(node.start("c1", "--request", "MCP=1:X")) == "A"
    assert rig.opens(tenant) == "B"


def test_a_leased_board_is_not_probed(node):
    rig = Rig(node)
    tenant = node.start("c1", "--board", "A")
    rig.set("fail-health-A")
    rig.set("fail-loaded-A")
    node.ok("bootstrap")
    assert states(node) == {"A": "leased", "B": "free"} and rig.opens(tenant) == "A"


@pytest.mark.parametrize("policy, users, scrubs", [
    ("between-users", "aab", [0, 0, 1]), ("between-users", "a  ", [0, 1, 2]),
    ("always", "aab", [1, 2, 3]), ("never", "ab ", [0, 0, 0]),
])
def test_when_a_board_is_scrubbed(node, policy, users, scrubs):
    rig = Rig(node, "A", f"scrub = {policy}")
    for user, expected in zip(users, scrubs):
        rig.cycle("--request", "MCP=1:X", *(["--user", user] if user.strip() else []))
        assert len(rig.calls("scrub")) == expected
    assert rig.calls("program") == ["A X"]


def test_a_failed_scrub_quarantines_and_the_request_goes_elsewhere(node):
    rig = Rig(node)
    rig.cycle("--board", "A", "--ip", "X")
    rig.set("fail-scrub-A")
    assert rig.cycle("--request", "MCP=1:X")["id"] == "B"
    assert states(node)["A"] == "quarantined"
    rig.clear("fail-scrub-A")
    node.ok("resume", "A")
    rig.cycle("--board", "A")
    assert rig.calls("scrub") == ["A", "A"]


def test_a_failed_scrub_at_release_quarantines(node):
    rig = Rig(node, "A", "scrub = always")
    rig.set("fail-scrub")
    rig.cycle("--request", "MCP=1")
    assert states(node) == {"A": "quarantined"}


@pytest.mark.parametrize("policy", ["always", "between-users"])
def test_scrub_ip_is_loaded_between_tenants(node, policy):
    rig = Rig(node, "A", f"scrub_ip = Z\nscrub = {policy}")
    rig.cycle("--request", "MCP=1:X", "--user", "a")
    lease = node.ok("pre-start", "--container", "c1", "--request", "MCP=1:X", "--user", "b")
    assert rig.calls("program") == ["A X", "A Z", "A X"] and lease["boards"][0]["reprogrammed"]


def test_a_missing_scrub_ip_keeps_the_board_from_the_next_user_without_blaming_it(node):
    rig = Rig(node, "A", "scrub_ip = WIPE")
    rig.cycle("--request", "MCP=1:X")
    error = node.fails("unavailable", "pre-start", "--container", "c1", "--request", "MCP=1")
    assert "scrub_ip" in error["message"] and states(node) == {"A": "free"}
    node.add_ip("WIPE")
    assert rig.cycle("--request", "MCP=1")["ip"] == "WIPE"


def test_boards_are_programmed_side_by_side(node):
    rig = Rig(node, "ABC")
    rig.set("hold-program")
    caller = start(node, "c0", "--request", "MCP=3:X")
    assert all(is_alive(rig.held_tool(board)) for board in "ABC")
    assert node.leases()["c0"]["state"] == "programming"
    rig.clear("hold-program")
    assert caller.wait(60) == 0


@pytest.mark.parametrize("verb", ["program", "scrub", "loaded"])
def test_a_slow_board_delays_no_other_container(node, verb):
    rig = Rig(node)
    rig.cycle("--board", "A", "--ip", "Y")
    rig.set(f"hold-{verb}-A")
    slow = start(node, "slow", "--board", "A", "--ip", "X")
    rig.held_tool("A")
    assert rig.cycle("--request", "MCP=1:X")["id"] == "B"
    node.ok("bootstrap")
    assert slow.poll() is None
    rig.clear(f"hold-{verb}-A")
    assert slow.wait(60) == 0


def test_a_slow_health_check_delays_no_other_board(node):
    rig = Rig(node)
    node.ok("bootstrap")
    rig.set("hold-health-A")
    bootstrap = node.spawn("bootstrap")
    rig.held_tool("A")
    assert rig.cycle("--board", "B", "--ip", "X")["id"] == "B"
    assert bootstrap.poll() is None


def test_the_time_limit_ends_the_tool(node):
    rig = Rig(node, "A", "program_timeout = 2")
    rig.set("hold-program")
    error = node.fails("vendor", "pre-start", "--container", "c0", "--request", "MCP=1:X")
    assert "timed out after 2 s" in error["message"] and "program_timeout" in error["message"]
    assert not is_alive(rig.held_tool("A"))
    assert_untouched(node)


@pytest.mark.parametrize("how", ["signal", "post-complete", "teardown"])
def test_programming_can_be_cancelled(node, how):
    rig = Rig(node, "A")
    rig.set("hold-program")
    caller = start(node, "c0", "--request", "MCP=1:X")
    tool = rig.held_tool("A")
    if how == "signal":
        caller.send_signal(signal.SIGTERM)
    else:
        node.ok(how, *(["--force"] if how == "teardown" else ["--container", "c0"]))
    assert caller.wait(60) != 0 and "cancelled" in caller.stderr.read()
    assert not is_alive(tool)
    assert_untouched(node)


def test_a_cut_off_tool_is_gone_before_the_board_is_used_again(node):
    rig = Rig(node, "A")
    rig.cycle("--request", "MCP=1:X")
    # The tool's child outlives it, as a vendor's wrapper script's would.
    tool = rig.dir / "tool"
    tool.write_text(tool.read_text().replace(
        'echo "$1 $2 $3"', '[ "$3" = Y ] && { sleep 600 & echo $! >pid-A; wait; }\necho "$1 $2 $3"'
    ))
    caller = start(node, "c0", "--request", "MCP=1:Y")
    orphan = rig.held_tool("A")
    caller.kill()
    caller.wait()
    assert is_alive(orphan)
    assert rig.cycle("--request", "MCP=1:X")["reprogrammed"]
    assert not is_alive(orphan)
    assert_untouched(node)


def test_load_reprograms_a_running_lease(node):
    rig = Rig(node)
    tenant = node.start("c0", "--request", "MCP=1:X")
    board = node.ok("load", "--container", "c0", "--ip", "Y")["boards"][0]
    assert (board["ip"], board["reprogrammed"]) == ("Y", True)
    assert not node.ok("load", "--container", "c0", "--ip", "Y")["boards"][0]["reprogrammed"]
    assert rig.opens(tenant) == "A" and rig.calls("scrub") == []
    node.fails("unavailable", "load", "--container", "c1", "--ip", "Y")
    node.fails("unavailable", "load", "--container", "c0", "--ip", "NONE")


def test_a_failed_load_leaves_the_lease_and_a_repeated_start_mends_it(node):
    rig = Rig(node)
    tenant = node.start("c0", "--request", "MCP=1:X")
    rig.set("fail-program")
    node.fails("vendor", "load", "--container", "c0", "--ip", "Y")
    assert node.leases()["c0"]["state"] == "running" and rig.opens(tenant) == "A"
    assert node.boards()["A"]["ip"] is None
    rig.clear("fail-program")
    lease = node.ok("pre-start", "--container", "c0", "--request", "MCP=1:X")
    assert lease["boards"][0]["ip"] == "X"


def test_status_shows_how_far_programming_is(node):
    node.configure("[type.MCP]\nplugin = sim\nallowed = 120:0\nprogram_ms = 600000\n").add_ip("X")
    start(node, "c0", "--request", "MCP=1:X")
    progress = wait_until(lambda: node.leases().get("c0", {}).get("progress"))
    assert 0 < progress["done"] < progress["total"]
