"""A request that succeeds has the very build that it asked for on its boards."""

import hashlib

import pytest
from support.machine import reboot
from support.rig import Rig, assert_untouched

X = hashlib.sha256(b"X bits").hexdigest()
SECOND = hashlib.sha256(b"second edition").hexdigest()


def pre_start(*arguments):
    return ("pre-start", "--container", "c0", *arguments)


def test_a_board_that_starts_an_old_build_from_its_flash_is_loaded_after_a_reboot(node):
    rig = Rig(node, "A")
    rig.cycle("--request", "MCP=1:X")
    with reboot(node):
        rig.set("image-A", "an old build of X")
        assert rig.cycle("--request", "MCP=1:X")["reprogrammed"]
        assert (rig.dir / "image-A").read_text() == "X bits"
        assert not rig.cycle("--request", "MCP=1:X")["reprogrammed"]


def test_a_name_that_was_found_on_a_board_says_nothing_about_the_build(node):
    rig = Rig(node, "A")
    rig.set("ip-A", "X")
    assert node.ok("bootstrap")["boards"][0]["ip"] == "X"
    assert rig.cycle("--request", "MCP=1:X")["reprogrammed"]


def test_a_board_that_was_unplugged_is_loaded_again(node):
    rig = Rig(node, "A")
    device = node.device("120:0")
    node.config.write_text(node.config.read_text().replace("A+120:0", f"A+{device}"))
    rig.cycle("--request", "MCP=1:X")
    device.unlink()
    assert node.ok("bootstrap")["boards"][0]["state"] == "missing"
    node.device("120:0")
    assert rig.cycle("--request", "MCP=1:X")["reprogrammed"]


def test_the_initial_ip_of_a_simulated_board_is_not_loaded_after_a_reboot(node):
    node.configure().add_ip("LZO")
    node.ok("bootstrap")
    with reboot(node):
        assert not node.start("c0", "--request", "MCP=1:LZO").lease["boards"][0]["reprogrammed"]


def test_a_digest_that_is_read_back_spares_the_load_after_a_reboot(node):
    rig = Rig(node, "A", digests=True)
    rig.cycle("--request", "MCP=1:X")
    assert (rig.dir / "ip-A").read_text() == f"X {X}\n"
    with reboot(node):
        board = rig.cycle("--request", "MCP=1:X")
        assert (board["ip"], board["reprogrammed"]) == ("X", False)


@pytest.mark.parametrize("line, loads", [
    (f"X {X}", 0), (f"X\t{X.upper()}\r\n", 0), (f"X {SECOND}", 1), (f"Y {X}", 1), ("X", 1),
])
def test_name_and_digest_must_both_match_before_a_load_is_skipped(node, line, loads):
    rig = Rig(node, "A", digests=True)
    rig.set("ip-A", line)
    assert rig.cycle("--request", "MCP=1:X")["ip"] == "X"
    assert len(rig.calls("program")) == loads


def test_another_build_that_was_loaded_behind_our_back_is_replaced(node):
    rig = Rig(node, "A", digests=True)
    rig.cycle("--request", "MCP=1:X")
    rig.set("ip-A", f"X {SECOND}")
    assert rig.cycle("--request", "MCP=1:X")["reprogrammed"]


def test_a_loader_that_leaves_the_old_build_is_found_out_by_its_digest(node):
    rig = Rig(node, "A", digests=True)
    rig.cycle("--request", "MCP=1:X")
    node.add_ip("X", content=b"second edition")
    rig.set("lie-A")
    message = node.fails("vendor", *pre_start("--request", "MCP=1:X"))["message"]
    assert X in message and SECOND in message
    assert_untouched(node)


@pytest.mark.parametrize("line", [f"X {X[:40]}", f"X {X} ok", f"X sha256:{X}"])
def test_a_digest_in_another_form_fails_the_load_and_says_why(node, line):
    rig = Rig(node, "A")
    rig.set("ip-A", line)
    rig.set("lie-A")
    assert "64 hex digits" in node.fails("vendor", *pre_start("--request", "MCP=1:X"))["message"]


@pytest.mark.parametrize("request_", [
    ["--request", f"MCP=1:X@sha256:{X}"], ["--request", "MCP=1", "--ip", f"X@sha256:{X[:12]}"],
    ["--board", "A", "--ip", f"X@sha256:{X.upper()}"],
])
def test_a_pinned_image_is_loaded_and_goes_by_its_plain_name(node, request_):
    rig = Rig(node, "A", "allow_images = X")
    lease = node.ok(*pre_start(*request_))
    assert lease["boards"][0]["ip"] == lease["env"]["FPGALEASE_IP"] == "X"
    assert node.ok(*pre_start(*request_))["boards"][0]["ip"] == "X"
    node.ok("post-complete", "--container", "c0")
    assert {event["ip"] for event in node.ok("history")["events"]} == {None, "X"}
    assert not rig.cycle("--request", "MCP=1:X")["reprogrammed"]


def test_a_pin_does_not_get_round_allow_images(node):
    Rig(node, "A", "allow_images = Y")
    node.fails("refused", *pre_start("--request", f"MCP=1:X@sha256:{X}"))


@pytest.mark.parametrize("ip", ["X@", "X@sha256:", f"X@sha256:{X[:11]}", f"X@sha256:{X}0",
                                f"X@md5:{X}", f"@sha256:{X}", f"X@sha256:{'g' * 64}"])
def test_a_malformed_pin_is_a_usage_error(node, ip):
    Rig(node, "A")
    node.fails("usage", *pre_start("--request", f"MCP=1:{ip}"))
    node.fails("usage", *pre_start("--request", "MCP=1", "--ip", ip))


def test_a_pin_that_nothing_has_loads_nothing(node):
    rig = Rig(node, "A")
    node.fails("bad-image", *pre_start("--request", f"MCP=1:X@sha256:{SECOND}"))
    assert rig.calls("program") == []
    assert_untouched(node)


def test_a_pin_rolls_back_to_the_cached_build_also_through_a_reservation_and_load(node):
    rig = Rig(node, "A")
    rig.cycle("--request", "MCP=1:X")
    node.add_ip("X", content=b"second edition")
    rig.cycle("--request", "MCP=1:X")
    node.ok("reserve", "--container", "c0", "--request", f"MCP=1:X@sha256:{X}")
    node.ok(*pre_start())
    assert (rig.dir / "image-A").read_bytes() == b"X bits"
    node.fails("refused", *pre_start("--request", f"MCP=1:X@sha256:{SECOND}"))
    node.ok("load", "--container", "c0", "--ip", f"X@sha256:{SECOND}")
    assert (rig.dir / "image-A").read_bytes() == b"second edition"
