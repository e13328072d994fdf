"""The store is damaged, emptied, set back or replaced by a newer one while containers run."""

import itertools
import os
import re
import shlex
import shutil
import sqlite3
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest
from faults.injection import SystemCalls
from faults.world import LONG, ROWS, World, error_of, seeded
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


DURING_A_CALL = {
    **{harm: REBUILT[harm] for harm in ("emptied", "removed", "all-removed", "log-lost")},
    "index-lost": lambda node: remove(node, "store.db-shm"),
    "log-and-index-lost": lambda node: remove(node, "store.db-*"),
}


@pytest.mark.parametrize("harm", DURING_A_CALL)
def test_a_call_whose_store_is_taken_away_gives_way(node, harm):
    rig = Rig(node, "A")
    node.ok("bootstrap")
    checkpoint(node)
    rig.set("hold-program")
    one, two = node.tenant(), node.tenant()
    first = node.spawn("pre-start", "--container", "one", "--pid", one.pid, "--board", "A",
                       "--ip", "X")
    rig.held_tool("A")
    DURING_A_CALL[harm](node)
    second = node.spawn("pre-start", "--container", "two", "--pid", two.pid, "--board", "A",
                        "--ip", "Y", "--wait", "60")
    wait_until(lambda: (status := node.ok("status"))["waiters"] or any(
        lease["container"] == "two" for lease in status["leases"]), "the second call")
    rig.clear("hold-program")
    assert (first.wait(60), second.wait(60)) == (74, 0)
    assert "was replaced during this call" in first.stderr.read()
    assert node.boards()["A"]["container"] == "two" and rig.opens(two) == "A"
    assert (rig.dir / "ip-A").read_text() == "Y\n"


@pytest.mark.parametrize("harm", DURING_A_CALL)
def test_a_waiter_that_has_the_old_store_open_holds_nobody_up(node, harm):
    rig = Rig(node)
    holder = node.start("holder", "--board", "A")
    node.spawn("pre-start", "--container", "waiter", "--board", "A", "--wait", "600")
    wait_until(lambda: node.ok("status")["waiters"], "the waiter")
    DURING_A_CALL[harm](node)
    assert (rig.opens(node.start("next", "--board", "B")), rig.opens(holder)) == ("B", "A")
    assert node.boards()["A"]["container"] == "holder"


def test_another_program_that_keeps_reading_the_store_fails_no_call(node):
    """Whenever it is the last to close the store, SQLite deletes the log and the index."""
    rig, done = Rig(node, keys="scrub = never", verbs=[]), threading.Event()
    node.ok("bootstrap")

    def read():
        while not done.wait(0.002):
            with suppress(sqlite3.OperationalError):
                sql(node, "SELECT count(*) FROM boards")

    with ThreadPoolExecutor() as pool:
        pool.submit(read)
        try:
            assert {rig.cycle("--board", "A")["id"] for _ in range(100)} == {"A"}
        finally:
            done.set()


@pytest.mark.parametrize("kept", [0, 136, 4096, 16384])
def test_an_index_that_is_cut_short_loses_nothing(node, kept):
    rig = Rig(node, keys="assume_unchanged = true", verbs=["scrub"])
    rig.cycle("--board", "A", "--ip", "X")
    checkpoint(node)
    rig.cycle("--board", "A", "--ip", "Y")
    os.truncate(node.state / "store.db-shm", kept)
    assert rig.cycle("--board", "A", "--ip", "X")["reprogrammed"]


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


@pytest.mark.parametrize("harm", ["all-removed", "log-lost"])
@pytest.mark.parametrize("entry", ["slot1+120:0,", ""])
def test_a_board_that_the_file_has_lost_too_stays_its_holders(node, entry, harm):
    rig = Rig(node)
    node.ok("bootstrap")
    checkpoint(node)
    holder = node.start("holder", "--board", "A")
    node.config.write_text(node.config.read_text().replace("A+120:0,", entry))
    REBUILT[harm](node)
    assert node.run("pre-start", "--container", "both", "--request", "MCP=2").returncode
    assert (rig.opens(holder), rig.opens(node.start("next", "--request", "MCP=1"))) == ("A", "B")
    node.ok("post-complete", "--container", "holder")
    assert states(node) == {"B": "leased", **({"slot1": "free"} if entry else {})}


@pytest.mark.parametrize("first", ["request", "bootstrap", "post-complete"])
def test_a_cgroup_that_was_only_in_a_lost_log_keeps_the_board(node, first):
    rig = Rig(node, "A")
    launcher = node.start("c0", "--board", "A")
    checkpoint(node)
    tenant = node.tenant(node.cgroup("job"))
    node.ok("pre-start", "--container", "c0", "--board", "A", "--cgroup", node.cgroup("job"))
    REBUILT["log-lost"](node)
    launcher.end()
    if first == "bootstrap":
        node.ok("bootstrap")
    if first == "post-complete":
        assert node.ok("post-complete", "--container", "c0")["state"] == "releasing"
    node.fails("busy", "pre-start", "--container", "c1", "--board", "A")
    assert rig.opens(tenant) == ("" if first == "post-complete" else "A")


def test_teardown_sees_a_container_that_was_only_in_a_lost_log(node, world):
    REBUILT["log-lost"](node)
    node.fails("busy", "teardown")


@pytest.mark.parametrize("first", ["request", "bootstrap", "post-complete"])
@pytest.mark.parametrize("table", ["holdings", "leases", "cgroups"])
def test_a_flipped_bit_in_a_token_neither_strands_nor_frees_a_board(node, table, first):
    rig = Rig(node, "A", start_timeout=0)
    tenant = node.start("c0", "--board", "A")
    column = "token" if table == "leases" else "lease"
    sql(node, f"UPDATE {table} SET {column} = {column} - 1")
    if first == "bootstrap":
        node.ok("bootstrap")
    if first != "post-complete":
        node.fails("busy", "pre-start", "--container", "c1", "--board", "A")
        assert rig.opens(tenant) == "A"
    node.ok("post-complete", "--container", "c0")
    tenant.end()
    assert rig.opens(node.start("c1", "--board", "A")) == "A"


def test_a_failed_load_is_not_rebuilt_as_the_leases_ip(node):
    rig = Rig(node, "A")
    tenant = node.start("c0", "--board", "A", "--ip", "X")
    rig.set("fail-program")
    node.fails("vendor", "load", "--container", "c0", "--ip", "Y")
    rig.clear("fail-program")
    remove(node)
    assert node.boards()["A"]["ip"] is None
    node.ok("pre-start", "--container", "c0", "--pid", tenant.pid, "--board", "A", "--ip", "X")
    assert (rig.dir / "ip-A").read_text() == "X\n"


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


# ---- Drains and quarantines ----

FREE, DRAINED = ("free", None), ("drained", "new fan")
DRAIN = ["drain", "A", "--reason", "new fan"]


def service(node, board="A"):
    fields = node.boards()[board]
    return fields["state"], fields.get("reason")


def rebuilt(node, board="A"):
    remove(node)
    return service(node, board)


def reboot(node):
    sql(node, "UPDATE node SET boot_id = 'an earlier boot'")


def move_aside(node):
    (node.state / "store.db").rename(node.state / "store.db.kept")


def quarantine(rig, board):
    rig.set(f"fail-health-{board}")
    rig.node.ok("bootstrap")
    rig.clear(f"fail-health-{board}")
    state, reason = service(rig.node, board)
    assert state == "quarantined" and "went wrong" in reason
    return state, reason


@pytest.mark.parametrize("harm", [*REBUILT, "moved-aside"])
def test_boards_out_of_service_stay_so_in_a_rebuilt_store(node, harm):
    rig = Rig(node, "ABCDE")
    node.ok("bootstrap")
    checkpoint(node)
    node.start("c0", "--board", "E")
    node.ok(*DRAIN)
    node.ok("drain", "E", "--reason", "when it is done")
    quarantined = quarantine(rig, "B")
    node.ok("drain", "B")
    quarantine(rig, "C")
    node.ok("drain", "D")
    node.ok("resume", "C")
    node.ok("resume", "D")
    REBUILT.get(harm, move_aside)(node)
    node.fails("busy", "pre-start", "--container", "c1", "--request", "MCP=3")
    assert [service(node, board) for board in "ABCDE"] == [
        DRAINED, quarantined, FREE, FREE, ("leased", "when it is done")]
    node.ok("post-complete", "--container", "c0")
    assert states(node)["E"] == "drained"
    for board in "ABE":
        node.ok("resume", board)
    remove(node)
    assert set(states(node).values()) == {"free"}


def test_a_quarantine_for_a_failed_scrub_survives_a_rebuild(node):
    rig = Rig(node, keys="scrub = always")
    rig.set("fail-scrub")
    rig.cycle("--board", "A")
    before = service(node)
    assert before[0] == "quarantined" and rebuilt(node) == before


def test_a_drain_survives_a_reboot_and_then_a_rebuild(node):
    Rig(node)
    node.ok(*DRAIN)
    reboot(node)
    assert service(node) == rebuilt(node) == DRAINED


def test_a_store_that_was_set_back_unnoticed_gets_its_drains_at_bootstrap(node):
    Rig(node)
    node.ok("bootstrap")
    checkpoint(node)
    node.ok(*DRAIN)
    remove(node, "store.db-wal")
    node.ok("bootstrap")
    assert service(node) == DRAINED


def test_what_only_the_store_has_gains_its_second_record_at_bootstrap(node):
    rig = Rig(node)
    node.ok(*DRAIN)
    quarantined = quarantine(rig, "B")
    shutil.rmtree(node.state / "out-of-service")  # as release 0.1.0 leaves it
    node.ok("bootstrap")
    assert (service(node), service(node, "B")) == (DRAINED, quarantined)
    assert (rebuilt(node), service(node, "B")) == (DRAINED, quarantined)


@pytest.mark.parametrize("resumed", [False, True])
def test_a_board_that_is_missing_at_the_rebuild_stays_drained_until_resumed(node, resumed):
    plugin = Unruly(node, {"A": 0, "B": 1})
    node.ok(*DRAIN)
    plugin.plug({"B": 1})
    remove(node)
    node.ok("bootstrap")
    if resumed:
        node.ok("resume", "A")
    plugin.plug({"A": 0, "B": 1})
    node.ok("reserve", "--container", "c0", "--board", "B")
    assert service(node) == (FREE if resumed else DRAINED)


def test_a_renamed_board_keeps_its_drain_in_a_rebuilt_store(node):
    Rig(node, "AB")
    node.ok(*DRAIN)
    Rig(node, "CB")
    assert service(node, "C") == rebuilt(node, "C") == DRAINED


@pytest.mark.parametrize("board", ["..", "../../up", "/usb/1-2", "draft", "x" * 127])
def test_any_board_id_has_a_record_of_its_own(node, board):
    Unruly(node, {board: 0, "B": 1})
    node.ok("drain", board, "--reason", "new fan")
    node.ok("drain", "B")
    assert len(list(node.state.glob("out-of-service/*"))) == 2
    assert rebuilt(node, board) == DRAINED
    node.ok("resume", board)
    assert rebuilt(node, board) == FREE


@pytest.mark.parametrize("left", [b"", b"drained", b"reason \xff\n\0", b"\xa5" * 9000],
                         ids=["nothing", "cut-short", "no-state", "noise"])
def test_a_damaged_record_keeps_its_board_out_of_service(node, left):
    Rig(node)
    node.ok(*DRAIN)
    (node.state / "out-of-service/board-A").write_bytes(left)
    state, reason = rebuilt(node)
    assert state == "drained" and "damaged" in reason
    node.ok("resume", "A")
    assert rebuilt(node) == FREE


def test_a_record_that_cannot_be_written_fails_a_drain_but_not_a_quarantine(node):
    rig = Rig(node)
    node.ok("bootstrap")
    obstacle = node.state / "out-of-service/draft"
    obstacle.mkdir(parents=True)
    assert "out-of-service" in node.fails("io", *DRAIN)["message"]
    quarantined = quarantine(rig, "B")
    obstacle.rmdir()
    node.ok("bootstrap")
    assert (rebuilt(node), service(node, "B")) == (FREE, quarantined)


def each_fault(node, mode, arguments, prepare, tally):
    """Runs the command with a fault at every one of its own steps, and yields each outcome."""
    injector = SystemCalls(mode)
    prepare()
    assert injector.survey(node, arguments).returncode == 0
    assert injector.counts["fsync"] > 0
    for step, count in injector.counts.items():
        for number in range(1, 0 if step.startswith("worker:") else count + 1):
            prepare()
            print(step, number)
            done = injector.strike(node, arguments, (step, number))
            tally[f"{mode} in {arguments[0]}"] += done.hit
            yield done


def sequels(command):
    """The short form follows each kind of fault with only one of them."""
    modes, thens = ["kill", "fail"], seeded(command).sample(["bootstrap", "rebuild"], 2)
    return [(command, *pair) for pair in (itertools.product if LONG else zip)(modes, thens)]


@pytest.mark.parametrize("command, mode, then", sequels("drain") + sequels("resume"))
def test_a_fault_at_each_step_of_a_drain_or_resume(node, tally, command, mode, then):
    World(node)
    arguments, goal = (DRAIN, DRAINED) if command == "drain" else (["resume", "A"], FREE)

    def prepare():
        remove(node)
        shutil.rmtree(node.state / "out-of-service", ignore_errors=True)
        node.ok(*(["bootstrap"] if command == "drain" else DRAIN))

    seen = set()
    for done in each_fault(node, mode, arguments, prepare, tally):
        at_once = service(node)
        if then == "rebuild":
            remove(node)
        node.ok("bootstrap")
        settled = service(node)
        seen.add(settled)
        assert {at_once, settled} <= {FREE, DRAINED} and service(node, "B") == FREE
        if done.returncode == 0 or at_once == goal:
            assert at_once == settled == goal
        if at_once == DRAINED and then == "bootstrap":
            assert settled == DRAINED
        assert rebuilt(node) == settled
        node.ok("resume", "A")
        assert service(node) == rebuilt(node) == FREE
    assert seen == {FREE, DRAINED}


def test_a_kill_at_each_step_of_a_quarantine(node, tally):
    rig = Rig(node, "A", verbs=["health"])

    def prepare():
        (rig.dir / "fail-health").unlink(missing_ok=True)
        node.ok("resume", "A")
        rig.set("fail-health")

    seen = set()
    for _ in each_fault(node, "kill", ["bootstrap"], prepare, tally):
        rig.clear("fail-health")
        at_once, settled = service(node), rebuilt(node)
        seen.add((at_once[0], settled[0]))
        assert settled == at_once or (at_once == FREE and "went wrong" in settled[1])
        node.ok("resume", "A")
        assert rebuilt(node) == FREE
    assert seen == {("free", "free"), ("free", "quarantined"), ("quarantined", "quarantined")}
