"""The store is damaged, emptied, set back or replaced by a newer one while containers run."""

import re
import shlex
import sqlite3
import subprocess
from contextlib import closing

import pytest
from faults.world import ROWS, World, error_of, seeded
from support.node import wait_until
from support.rig import Rig, Unruly, states


def sql(node, statement):
    with closing(sqlite3.connect(node.state / "store.db", isolation_level=None)) as store:
        return store.execute(statement).fetchall()


def checkpoint(node):
    sql(node, "PRAGMA wal_checkpoint(TRUNCATE)")


def overwrite(node, start, size):
    checkpoint(node)
    with open(node.state / "store.db", "r+b") as store:
        store.seek(start)
        store.write(seeded("noise").randbytes(size))


def cut_short(node):
    checkpoint(node)
    with open(node.state / "store.db", "r+b") as store:
        store.truncate(3000)


def remove(node, pattern="store.db*"):
    for path in node.state.glob(pattern):
        path.unlink()


REFUSED = {
    "header": lambda node: overwrite(node, 0, 100),
    "tables": lambda node: overwrite(node, 1024, 8192),
    "cut-short": cut_short,
    "table-dropped": lambda node: sql(node, "DROP TABLE boards"),
    "newer": lambda node: sql(node, "PRAGMA user_version=99"),
}
REBUILT = {
    "emptied": lambda node: (node.state / "store.db").write_bytes(b""),
    "removed": lambda node: remove(node, "store.db"),
    "all-removed": remove,
    "log-lost": lambda node: remove(node, "store.db-wal"),
    "log-garbled": lambda node: (node.state / "store.db-wal").write_bytes(b"\xa5" * 5000),
}


@pytest.fixture
def world(node):
    """A container of each row runs, on A, B and C, since the store's log was last emptied."""
    world = World(node, "ABCD")
    world.serve_next()
    checkpoint(node)
    for row, board in zip(ROWS, "ABC"):
        world.container(row, "X", "--board", board).start()
    return world


def assert_all_is_well(world):
    assert world.container().start().board == "D"
    world.node.fails("busy", "pre-start", "--container", "late", "--request", "MCP=1")
    world.check()
    for container in list(world.containers):
        container.end()
    world.check_nothing_is_left()
    world.serve_next()


def follow_the_advice(node, message):
    move, command = re.search(r"\((mv .*?)\) and run fpgalease (\w+)", message).groups()
    subprocess.run(shlex.split(move), check=True)
    node.ok(command)
    return shlex.split(move)[-1]


@pytest.mark.parametrize("harm", REFUSED)
def test_a_store_that_cannot_be_used_is_kept_and_the_advice_works(node, world, harm):
    REFUSED[harm](node)
    before = (node.state / "store.db").read_bytes()
    for arguments in (["status"], ["post-complete", "--container", "c1"], ["bootstrap"],
                      ["pre-start", "--container", "late", "--request", "MCP=1"]):
        message = node.fails("io", *arguments)["message"]
        assert ("newer" if harm == "newer" else "damaged") in message
        world.check_fences()
    with open(follow_the_advice(node, message), "rb") as kept:
        assert kept.read() == before
    assert_all_is_well(world)


@pytest.mark.parametrize("first", ["pre-start", "status", "repeat", "reacquire", "post-complete"])
@pytest.mark.parametrize("harm", REBUILT)
def test_a_store_that_has_lost_leases_gets_them_back(node, world, harm, first):
    container = world.containers[0]
    REBUILT[harm](node)
    if first == "status":
        world.check()
    if first == "repeat":
        assert container.start().board == "A"
    if first == "reacquire":
        assert node.ok("reacquire", "--container", container.name)["boards"][0]["id"] == "A"
    if first == "post-complete":
        assert container.complete() == "released" and container.tenant.process.wait(60) == -9
        container.vanish()
        world.container("pid", "X", "--board", "A").start()
    assert_all_is_well(world)


def test_noise_in_any_page_never_gives_a_second_holder(node, world):
    checkpoint(node)
    sound, random = (node.state / "store.db").read_bytes(), seeded("pages")
    for start in range(0, len(sound), 1024):
        at = start + random.randrange(1024 - 64)
        remove(node)
        (node.state / "store.db").write_bytes(sound[:at] + random.randbytes(64) + sound[at + 64:])
        done = node.run("--json", "reserve", "--container", "late", "--request", "MCP=2")
        print(at, done.stderr)
        error_of(done)
        world.check_fences()
    remove(node)
    assert_all_is_well(world)


@pytest.mark.parametrize("harm", ["all-removed", "log-lost"])
def test_a_board_whose_past_is_lost_is_scrubbed_and_programmed(node, harm):
    rig = Rig(node, keys="assume_unchanged = true", verbs=["scrub"])
    rig.cycle("--board", "B", "--ip", "X", "--user", "one")
    checkpoint(node)
    rig.cycle("--board", "B", "--ip", "Y", "--user", "two")
    node.start("c0", "--board", "A")
    REBUILT[harm](node)
    rig.cycle("--board", "B", "--ip", "X", "--user", "one")
    assert (rig.calls("scrub"), rig.calls("program")) == (["B", "B"], ["B X", "B Y", "B X"])


def test_a_board_that_is_missing_at_the_rebuild_comes_back_to_its_holder(node):
    plugin = Unruly(node, {"A": 0, "B": 1})
    tenant = node.start("c0", "--board", "A")
    plugin.plug({"B": 1})
    remove(node)
    assert states(node) == {"A": "missing", "B": "free"}
    plugin.plug({"A": 0, "B": 1})
    node.fails("busy", "pre-start", "--container", "c1", "--board", "A")
    assert tenant.can_open(node.device("120:0"))


def test_a_releasing_lease_stays_closed(node):
    world = World(node).occupied()
    container = world.container("cgroup").start()
    assert container.complete() == "releasing"
    remove(node)
    assert states(node)["B"] == "releasing" and world.opens(container.tenant) == []
    container.vanish()
    world.serve_next()


def test_a_restored_lease_keeps_its_time_limit(node):
    World(node, keys="max_lease_time = 1").occupied()
    remove(node)
    wait_until(lambda: node.ok("bootstrap")["leases"] == [], "the lease to be ended")
