"""Every release's interfaces and stored files still work. Released directories never change.

tests/compat/record makes a release's directory.
"""

import re
import sqlite3
from pathlib import Path

import pytest
from compat import released
from compat.released import boot_id

HERE = Path(__file__).parent
RELEASES = sorted(path for path in HERE.iterdir() if re.fullmatch(r"[\d.]+", path.name))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def promised(release, name):
    lines = set((release / name).read_text().splitlines())
    assert lines
    return lines


@each_release
def test_symbols(release):
    assert promised(release, "symbols") <= released.symbols()


def test_nothing_is_exported_by_accident():
    assert all(name.lower().startswith("fpgalease_") for name in released.symbols())


@each_release
def test_commands_and_flags(release, node):
    assert promised(release, "flags") <= released.flags(node)


@each_release
def test_json_fields(release, node):
    assert promised(release, "json") <= released.json_fields(node)


@each_release
def test_exit_codes(release, node):
    released.populate(node)
    (node.repository / "EMPTY.bin").write_text("")
    node.ok("resume", "120:2")
    for line in sorted(promised(release, "exit-codes")):
        status, code, *arguments = line.split()
        node.configure(released.TYPES + ("made_up = 1" if code == "config" else ""))
        node.fails(code, *arguments)
        assert node.run(*arguments).returncode == int(status), line


@each_release
def test_keys(release, node):
    """A line is a section or a plugin, then its keys. The values need not be valid."""
    def is_known(owner, key):
        sections = {"oci": "[oci]", "board.ID": "[board.b]", "type.NAME": "[type.T]\nplugin = sim"}
        own = sections.get(owner, f"[type.T]\nplugin = {owner}")
        own = own.removesuffix("plugin = sim") if key == "plugin" else own
        node.configure(f"{own}\n{key} = ?\n")
        if owner == "fpga":  # refused at its last line, so that it is never acted on
            node.config.write_text(f"[fpga]\n{key} = ?\n[no.such.section]\n")
        return "unknown key" not in node.run("bootstrap").stderr

    for owner, *keys in map(str.split, promised(release, "keys")):
        assert [key for key in [*keys, "made_up"] if not is_known(owner, key)] == ["made_up"]
    node.configure()


@pytest.mark.parametrize("path", sorted(HERE.glob("*/reasons")), ids=lambda path: path.parent.name)
def test_reasons_keep_their_codes(path):
    assert promised(path.parent, "reasons") <= released.reasons()


def test_the_store_of_0_1_0_opens_whole(node):
    node.configure(released.TYPES).add_ip("GEMM", "LZO")
    node.state.mkdir()
    dump = (HERE / "0.1.0/store.sql").read_text().replace("BOOT_ID", boot_id())
    with sqlite3.connect(node.state / "store.db") as store:
        store.executescript(dump.replace("CGROUPS", str(node.cgroups)))
        # Its clock is another boot's, and its cgroup was in another view.
        store.executescript("UPDATE node SET stamped_us = 0, surveyed_us = 0;"
                            "UPDATE boards SET programmed_ms = 0;"
                            "UPDATE leases SET expires_ms = 0, idle_until_ms = 1e15;"
                            "DELETE FROM cgroups")
    store.close()

    boards = node.boards()
    assert {board: fields["state"] for board, fields in boards.items()} == {
        "120:0": "free", "120:1": "leased", "120:2": "drained", "121:0": "quarantined"
    }
    assert (boards["120:1"]["ip"], boards["120:2"]["reason"]) == ("GEMM", "new fan")
    assert node.leases()["c0"]["user"] == "daemon"
    assert len(node.ok("history")["events"]) >= dump.count('INSERT INTO "events"') > 0
    assert {"name": "leases", "type": "", "label": "granted", "value": 2} in node.ok(
        "metrics")["counters"]
    node.fails("stale", "pre-start", "--container", "done", "--attempt", 3)
    node.ok("post-complete", "--container", "c0")
    assert node.boards()["120:1"]["state"] == "free"


@pytest.mark.parametrize("user", ["root", "nobody"])
def test_a_lease_that_a_reboot_ended_under_0_1_0_is_not_charged_for_the_downtime(node, user):
    node.configure(released.TYPES).add_ip("GEMM", "LZO")
    node.state.mkdir()
    hour = 3_600_000
    with sqlite3.connect(node.state / "store.db") as store:
        store.executescript((HERE / "0.1.0/store.sql").read_text())
        store.executemany("INSERT INTO events VALUES(NULL, ?, ?, 'old', ?, 'u', '', -1, '')", [
            (1 * hour, "leased", "120:0"), (3 * hour, "running", ""),
            (700 * hour, "returned", "120:0"), (700 * hour, "released", ""),
        ])
    store.close()
    usage = node.ok("history", "--usage", "--user", "u", user=user)
    assert usage["users"] == [{"user": "u", "board_hours": 2}]


def each_record(kind):
    """Recovery files, as the releases before 0.2.0 wrote them."""
    return pytest.mark.parametrize("record", sorted(HERE.glob(f"records/{kind}-*")),
                                   ids=lambda path: path.name)


def rebuild_from(node, record, name):
    node.configure("[type.MCP]\nplugin = sim\nallowed = 120:0, 120:1\n")
    (node.state / name).parent.mkdir(parents=True)
    (node.state / name).write_text(record.read_text().replace("BOOT_ID", boot_id()))
    return node.boards()


@each_record("holder")
def test_a_holders_record_rebuilds_its_lease(record, node):
    board = rebuild_from(node, record, "holders/1")["120:0"]
    assert (board["state"], board["container"], board["ip"]) == ("leased", "c0", "GEMM")
    assert (node.leases()["c0"]["user"], node.leases()["c0"]["attempt"]) == ("daemon", 2)


@each_record("outage")
def test_an_outages_record_rebuilds_its_drain(record, node):
    board = rebuild_from(node, record, "out-of-service/board-120:1")["120:1"]
    assert (board["state"], board["reason"]) == ("drained", "new fan")


def test_the_format_changes_only_with_its_version(node):
    def form(dump):
        return re.findall(r"^(?:CREATE|PRAGMA) .*", dump, re.MULTILINE)

    released.populate(node)
    now = form(released.store_dump(node))
    version = next(line for line in now if "user_version" in line)
    then = [form(path.read_text()) for path in HERE.rglob("store.sql")]
    assert then and all(old == now for old in then if version in old)
