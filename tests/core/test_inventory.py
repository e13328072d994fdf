"""Plugins that load or do not, boards that come and go, and a file that changes."""

import os

import pytest
from support.paths import PLUGIN_DIR
from support.rig import Rig, Unruly, assert_untouched, states

ONE = ["--request", "MCP=1:X"]


def opened(node, tenant, minors=range(4)):
    numbers = [f"{major}:{minor}" for major in (120, 121, 122) for minor in minors]
    return [number for number in numbers if tenant.can_open(node.device(number))]


@pytest.mark.parametrize("plugin, said", [
    ("no-symbol", "lacks the symbol fpgalease_plugin"), ("wrong-abi", "has plugin ABI 2"),
    ("absent", "plugin_dir has aocl, "),
])
def test_a_plugin_that_cannot_be_used_is_named_with_its_line(node, plugin, said):
    Unruly(node, {}, plugin=plugin)
    message = node.fails("config", "bootstrap")["message"]
    assert said in message and "node-resource.ini:7" in message
    node.fails("config", "pre-start", "--container", "c0")


def test_a_plugin_built_for_an_older_table_works_without_the_newer_operations(node):
    boards = Unruly(node, {"A": 0}, plugin="short-table")
    boards.set("health", "fail")
    assert node.ok("bootstrap")["boards"][0]["state"] == "free"


@pytest.mark.parametrize("fault", ["mode", "owner", "directory"])
def test_a_plugin_that_others_can_replace_is_refused(node, fault):
    plugin = node.dir / "plugins/sim.so"
    plugin.parent.mkdir()
    plugin.write_bytes((PLUGIN_DIR / "sim.so").read_bytes())
    node.configure(plugin_dir=plugin.parent).ok("bootstrap")
    if fault == "owner":
        os.chown(plugin, 65534, 0)
    else:
        (plugin if fault == "mode" else plugin.parent).chmod(0o777)
    assert "not trusted" in node.fails("config", "bootstrap")["message"]


@pytest.mark.parametrize("how", ["crash", "hang", "exit", "fail"])
def test_a_plugin_that_misbehaves_fails_one_operation(node, how):
    boards = Unruly(node, {"A": 0}, "program_timeout = 1")
    boards.set("program", how)
    message = node.fails("vendor", "pre-start", "--container", "c0", *ONE)["message"]
    assert {"hang": "timed out", "fail": "told to fail"}.get(how, "crashed") in message
    assert_untouched(node)
    boards.set("program", "")
    node.ok("pre-start", "--container", "c0", *ONE)


def test_a_worker_killed_from_outside_is_not_held_against_the_board(node):
    rig = Rig(node, "A")
    rig.cycle(*ONE)
    rig.set("hold-scrub")
    caller = node.spawn("pre-start", "--container", "c0", *ONE)
    with open(f"/proc/{rig.held_tool('A')}/stat") as stat:
        os.kill(int(stat.read().split()[3]), 9)
    assert caller.wait(60) == 70 and states(node) == {"A": "free"}


def test_a_failed_discovery_costs_only_its_own_type_and_only_that_once(node):
    boards = Unruly(node, {"A": 0, "B": 1}, "[type.DCP]\nplugin = sim\nallowed = 123:0")
    holder = node.start("c0", "--board", "A")
    boards.set("discover", "crash")
    node.fails("vendor", "pre-start", "--container", "c1", *ONE)
    assert opened(node, node.start("c1", "--request", "DCP=1"), range(2)) == []
    boards.set("discover", "")
    assert opened(node, node.start("c2", *ONE), range(2)) == ["120:1"]
    assert opened(node, holder, range(2)) == ["120:0"]


def test_no_container_starts_before_the_boards_are_known(node):
    Unruly(node, {"A": 0}).set("discover", "fail")
    node.fails("vendor", "pre-start", "--container", "c0")


@pytest.mark.parametrize("keys, own", [
    ("", ["120:0"]), ("tenant_programs = true", ["120:0", "121:0"]),
])
def test_management_nodes_are_never_opened(node, keys, own):
    Unruly(node, {"A": 0, "B": 1}, keys)
    tenant = node.start("c0", "--board", "A")
    assert opened(node, tenant, range(2)) == own
    assert tenant.lease["env"]["FPGALEASE_DEVICES"] == ",".join(own)


@pytest.mark.parametrize("keys", ["allowed = A, 120:1", "count = 2"])
def test_a_board_that_is_not_offered_is_fenced_and_never_leased(node, keys):
    Unruly(node, {"A": 0, "B": 1, "C": 2}, keys)
    assert opened(node, node.start("c0", "--request", "MCP=2"), range(3)) == ["120:0", "120:1"]
    node.fails("unavailable", "pre-start", "--container", "c1", "--board", "C")
    assert [board["id"] for board in node.ok("status")["withheld"]] == ["C"]


def test_one_board_by_two_names_is_listed_twice(node):
    Unruly(node, {"A": 0}, "allowed = A, 120:0")
    assert "node-resource.ini:9: allowed" in node.fails("config", "bootstrap")["message"]


def test_a_card_that_two_types_see_is_the_first_ones(node):
    boards = Unruly(node, {"A": 0, "B": 1, "C": 2})
    node.configure(f"[type.ONE]\n{boards.section}allowed = B\n[type.REST]\n{boards.section}"
                   "[type.NONE]\nplugin = sim\nallowed = 120:2\n")
    assert {board: fields["type"] for board, fields in node.boards().items()} == {
        "A": "REST", "B": "ONE", "C": "REST"
    }


def test_fences_follow_numbers_that_move(node):
    boards = Unruly(node, {"A": 0, "B": 1})
    holder, bystander = node.start("c0", "--board", "A"), node.start("c1")
    boards.plug({"A": 1, "B": 2})
    node.ok("bootstrap")
    assert opened(node, holder, (1, 2)) == ["120:1"] and opened(node, bystander, (1, 2)) == []
    assert len(opened(node, bystander, [0])) == 3


def test_a_new_board_is_closed_to_running_containers_before_it_is_leased(node):
    boards = Unruly(node, {"A": 0})
    holder = node.start("c0", *ONE)
    boards.plug({"A": 0, "B": 1})
    assert opened(node, node.start("c1", *ONE), range(2)) == ["120:1"]
    assert opened(node, holder, range(2)) == ["120:0"]


def test_a_board_unplugged_under_its_lease_keeps_its_holder(node):
    boards = Unruly(node, {"A": 0, "B": 1})
    holder = node.start("c0", "--board", "A")
    boards.plug({"B": 0})
    node.ok("bootstrap")
    assert states(node) == {"A": "missing", "B": "free"} and opened(node, holder, [0]) == []
    node.fails("unavailable", "pre-start", "--container", "c1", "--request", "MCP=2")
    boards.plug({"A": 3, "B": 0})
    node.ok("bootstrap")
    assert states(node)["A"] == "leased" and opened(node, holder, (0, 3)) == ["120:3"]


def test_health_gives_the_temperature(node):
    Unruly(node, {"A": 0})
    assert node.boards()["A"]["temperature_c"] == 41.5


@pytest.mark.parametrize("types", [
    "", "[type.MCP]\nplugin = sim\nallowed = 120:1\n",
    "[type.NEW]\nplugin = sim\nallowed = 120:0, 120:1\n",
    "[type.MCP]\nplugin = sim\nallowed = 120:1+120:0\n",
    "[type.MCP]\nplugin = sim\nallowed = renamed+120:0, 120:1\n",
])
def test_a_changed_file_never_orphans_a_live_lease(node, types):
    node.configure("[type.MCP]\nplugin = sim\nallowed = 120:0, 120:1\n")
    holder = node.start("c0", "--board", "120:0")
    node.configure(types)
    assert node.ok("reacquire", "--container", "c0")["boards"][0]["id"] == "120:0"
    assert holder.can_open(node.device("120:0"))
    kind = "NEW" if "NEW" in types else "MCP"
    for container in ("c1", "c2"):
        other = node.tenant()
        if node.run("pre-start", "--container", container, "--request", f"{kind}=1", "--pid",
                    other.pid).returncode == 0:
            assert not other.can_open(node.device("120:0"))
    assert not node.start("c3").can_open(node.device("120:0"))
    node.ok("post-complete", "--container", "c0")
    owners = [b["state"] for b in node.boards().values() for d in b["devices"] if d["minor"] == 0]
    assert owners == (["free"] if "120:0" in types else [])


def test_a_renamed_board_stays_drained(node):
    node.configure("[type.MCP]\nplugin = sim\nallowed = 120:0\n").ok("drain", "120:0")
    node.configure("[type.MCP]\nplugin = sim\nallowed = left+120:0\n")
    assert states(node) == {"left": "drained"}


def test_a_broken_plugin_line_does_not_strand_a_board(node):
    Rig(node)
    node.start("c0", *ONE)
    node.configure("[type.MCP]\nplugin = misspelt\n")
    node.ok("post-complete", "--container", "c0")
    Rig(node)
    assert_untouched(node)
