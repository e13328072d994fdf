"""The file changes under leases, and at the same time as the boards do."""

import pytest
from support.rig import Rig, Unruly, minors_open_to, states


def edit(node, old, new):
    node.config.write_text(node.config.read_text().replace(old, new))


@pytest.mark.parametrize("after", [{"A": 1, "B": 0}, {"A": 1, "B": 2}, {"A": 2, "B": 0, "C": 1}])
def test_a_holder_follows_its_board_through_an_edit_and_a_renumbering(node, after):
    plugin = Unruly(node, {"A": 0, "B": 1}, "allowed = A, B")
    holders = {board: node.start(board, "--board", board, "--ip", "X") for board in "AB"}
    plugin.plug(after)
    edit(node, "A, B", "A, B, C")
    node.ok("bootstrap")
    for board, tenant in holders.items():
        assert minors_open_to(node, tenant, after.values()) == [after[board]]
    assert node.boards()["C"]["ip"] is None


def test_a_holder_follows_a_path_through_an_edit_and_a_renumbering(node):
    link = node.dir / "board"
    link.symlink_to(node.device("120:0"))
    node.configure(f"[type.MCP]\nplugin = sim\nallowed = {link}, 120:1\n")
    tenant = node.start("c0", "--board", link)
    link.unlink()
    link.symlink_to(node.device("120:2"))
    edit(node, "120:1", "120:1, 120:0")
    node.ok("bootstrap")
    assert minors_open_to(node, tenant, range(3)) == [2]


def test_a_board_that_is_away_during_an_edit_comes_back_to_its_holder(node):
    plugin = Unruly(node, {"A": 0, "B": 1})
    tenant = node.start("c0", "--board", "A")
    plugin.plug({"B": 0})
    edit(node, "[type.MCP]", "[type.MCP]\nprobe_timeout = 20")
    assert states(node)["B"] == "free" and minors_open_to(node, tenant, [0]) == []
    plugin.plug({"A": 1, "B": 0})
    assert minors_open_to(node, node.start("c1", "--board", "B"), [0, 1]) == [0]
    assert minors_open_to(node, tenant, [0, 1]) == [1]


def test_numbers_that_the_file_itself_gives_another_board_stay_with_their_holder(node):
    rig = Rig(node)
    tenant = node.start("c0", "--board", "A")
    edit(node, "A+120:0, B+120:1", "A+120:1, B+120:0")
    assert node.run("pre-start", "--container", "c1", "--board", "B").returncode
    assert rig.opens(tenant) == "A"
    node.ok("post-complete", "--container", "c0")
    assert states(node) == {"A": "free", "B": "free"}


@pytest.mark.parametrize("meanwhile", ["", "slot1+120:0,"])
def test_a_board_that_leaves_the_file_and_returns_is_still_scrubbed(node, meanwhile):
    rig = Rig(node)
    rig.cycle("--board", "A", "--user", "one")
    text = node.config.read_text()
    edit(node, "A+120:0,", meanwhile)
    assert "A" not in states(node)
    if meanwhile:
        rig.cycle("--board", "slot1", "--user", "two")
    node.config.write_text(text)
    rig.cycle("--board", "A", "--user", "one" if meanwhile else "two")
    assert rig.calls("scrub") == (["slot1", "A"] if meanwhile else ["A"])


def test_a_board_that_leaves_the_file_and_returns_is_still_cut_off(node):
    rig = Rig(node)
    rig.cycle("--board", "A", "--ip", "X")
    rig.set("hold-program")
    call = node.spawn("pre-start", "--container", "c0", "--board", "A", "--ip", "Y")
    rig.held_tool("A")
    call.kill()
    call.wait()
    rig.clear("hold-program")
    node.ok("post-complete", "--container", "c0")
    text = node.config.read_text()
    edit(node, "A+120:0,", "")
    node.ok("bootstrap")
    node.config.write_text(text)
    assert rig.cycle("--board", "A", "--ip", "X")["reprogrammed"]


def test_a_renamed_board_follows_its_path_to_new_numbers(node):
    link = node.dir / "board"
    link.symlink_to(node.device("120:0"))
    node.configure(f"[type.MCP]\nplugin = sim\nallowed = A+{link}\n")
    tenant = node.start("c0", "--board", "A")
    edit(node, "A+", "slot1+")
    node.ok("bootstrap")
    link.unlink()
    link.symlink_to(node.device("120:2"))
    node.fails("busy", "pre-start", "--container", "c1", "--request", "MCP=1")
    assert minors_open_to(node, tenant, [2]) == [2]


@pytest.mark.parametrize("leased", ["A", "AB"])
def test_a_board_of_a_renamed_type_follows_its_numbers(node, leased):
    plugin, after = Unruly(node, {"A": 0, "B": 1}), {"A": 1, "B": 0}
    holders = {board: node.start(board, "--board", board) for board in leased}
    edit(node, "[type.MCP]", "[type.PAC]")
    node.ok("bootstrap")
    plugin.plug(after)
    node.ok("bootstrap")
    for board, tenant in holders.items():
        assert minors_open_to(node, tenant, [0, 1]) == [after[board]]


@pytest.mark.parametrize("store", ["kept", "lost"])
def test_a_new_card_at_the_old_numbers_is_not_the_holders(node, store):
    plugin = Unruly(node, {"A": 0}, "allowed = A")
    tenant = node.start("c0", "--board", "A")
    plugin.plug({"C": 0})
    edit(node, "allowed = A", "allowed = C")
    for path in node.state.glob("store.db*") if store == "lost" else []:
        path.unlink()
    assert states(node)["C"] == "free" and minors_open_to(node, tenant, [0]) == []


def test_a_new_card_at_the_old_numbers_is_not_drained(node):
    plugin = Unruly(node, {"A": 0}, "allowed = A")
    node.ok("drain", "A")
    plugin.plug({"C": 0})
    edit(node, "allowed = A", "allowed = C")
    assert states(node) == {"C": "free"}


def test_boards_whose_names_are_swapped_are_scrubbed(node):
    rig = Rig(node)
    rig.cycle("--board", "A", "--user", "one")
    edit(node, "A+120:0, B+120:1", "B+120:0, A+120:1")
    rig.cycle("--board", "B", "--user", "two")
    assert rig.calls("scrub") == ["B"]


def test_drain_passes_over_boards_that_have_left_the_file(node):
    node.configure("[type.MCP]\nplugin = sim\nallowed = 120:0, 120:1\n")
    node.ok("pre-start", "--container", "c0", "--request", "MCP=2")
    node.ok("post-complete", "--container", "c0")
    edit(node, "120:0, 120:1", "A+120:0")
    node.ok("drain", "120:0")
    node.fails("unavailable", "drain", "120:1")
    assert states(node) == {"A": "drained"}
