"""`history --usage` and `--timeline` over hours of history, and reading a store that is in use."""

import csv
import hashlib
import re
import sqlite3
import time
from contextlib import closing
from xml.etree import ElementTree

import pytest
from support.machine import reboot

HOUR = 3_600_000
NEW_YEAR = 1_704_067_200_000  # 2024-01-01T00:00:00Z


def sql(node, *statement):
    with closing(sqlite3.connect(node.state / "store.db")) as store, store:
        return store.execute(*statement).fetchall()


def at(hour):
    return f"2024-01-01T{hour:02}:00:00Z"


def hours(node, by, *flags, **options):
    usage = node.ok("history", "--usage", *flags, **options)
    return [(share[by], share["board_hours"]) for share in usage[by + "s"]]


@pytest.mark.parametrize("by, flags, expected", [
    ("user", ["--until", at(10)], [("u1", 7), ("u2", 5), (None, 1)]),
    ("ip", ["--until", at(10)], [("X", 8), ("LZO", 4), ("Y", 1)]),
    ("user", ["--since", at(3), "--until", at(7)], [("u2", 3), ("u1", 2)]),
    ("ip", ["--until", at(10), "--board", "120:0"], [("LZO", 4), ("X", 3)]),
    ("ip", ["--until", at(10), "--user", "u2"], [("X", 5)]),
    ("user", ["--until", at(10), "--ip", "X"], [("u2", 5), ("u1", 3)]),
    ("ip", ["--until", at(10), "--tag", "ci=1"], [("LZO", 4)]),
    ("user", ["--until", at(0)], []),
])
def test_usage_counts_each_hour_within_the_period_once(node, by, flags, expected):
    node.configure().start("live", "--board", "120:0", "--user", "u1", "--tag", "ci=1")
    sql(node, "UPDATE boards SET since_at = ?", [NEW_YEAR + 6 * HOUR])
    for event, board, user, ip, start, end in [
        ("program", "120:0", "u1", "X", 1, 2), ("returned", "120:0", "u1", "X", 1, 4),
        ("returned", "121:1", "u2", "X", 1, 6), ("returned", "121:1", "", "Y", 8, 9),
    ]:
        sql(node, "INSERT INTO events(event, board, user, ip, at, duration_ms) VALUES(?,?,?,?,?,?)",
            [event, board, user, ip, NEW_YEAR + end * HOUR, (end - start) * HOUR])
    assert hours(node, by, *flags) == expected


def test_a_lease_that_a_reboot_ended_counts_until_the_last_sign_of_life(node):
    began = time.time()
    node.configure().start("c0", "--request", "MCP=1", "--user", "daemon")
    time.sleep(0.5)
    node.ok("bootstrap")
    at_most = time.time() - began
    # The node has been down for 30 days.
    sql(node, "UPDATE events SET at = at - ?", [720 * HOUR])
    sql(node, "UPDATE boards SET since_at = since_at - ?", [720 * HOUR])
    with reboot(node):
        # The first reader may not write, so it finds the store as the last boot left it.
        for user in "nobody", "root", "nobody":
            [(name, used)] = hours(node, "user", user=user)
            assert name == "daemon" and 0.49 <= used * 3600 <= at_most + 0.01
            assert hours(node, "user", "--since", "1w", user=user) == []


def test_a_report_says_where_its_data_begins(node):
    node.configure(history_size=20)
    node.run("run", "--request", "MCP=1", "--user", "daemon", "true")
    whole = node.run("history", "--usage", "--since", "1h")
    assert "daemon" in whole.stdout and not whole.stderr
    assert node.ok("history", "--usage", "--since", "1h")["complete"]
    for _ in range(5):
        node.run("run", "--request", "MCP=1", "--user", "nobody", "true")
    oldest = node.ok("history")["events"][0]["time"]
    for since in ["--since", "1h"], []:
        usage = node.ok("history", "--usage", *since)
        assert (usage["complete"], usage["since"]) == (False, oldest)
        assert [share["user"] for share in usage["users"]] == ["nobody"]
    for flags in ["--usage"], ["--usage", "--csv"], ["--timeline", "-"]:
        assert "history_size" in node.run("history", "--since", "1h", *flags).stderr
    assert node.ok("history", "--usage", "--since", oldest)["complete"]


def test_the_timeline_tells_two_builds_of_one_ip_apart(node):
    node.configure().add_ip("FFT")
    node.run("run", "--request", "DCP=1:FFT", "true")
    names = []
    for build in b"first", b"second":
        node.add_ip("GEMM", content=build)
        node.run("run", "--request", "MCP=1:GEMM", "true")
        names.append("GEMM@" + hashlib.sha256(build).hexdigest()[:8])
    picture = ElementTree.fromstring(node.run("history", "--timeline", "-").stdout)
    assert len({bar.get("fill") for bar in picture.iter() if bar.get("class") == "lease"}) == 3
    assert {"FFT", *names} <= set(picture.itertext())


def test_the_table_and_csv_show_the_record(node):
    node.configure().add_ip("GEMM")
    node.run("run", "--request", "MCP=1:GEMM", "--tag", "commit=abc", "--tag", "ci=7", "false")
    digest = hashlib.sha256(b"GEMM bits").hexdigest()
    assert re.search(rf"released .* GEMM +{digest[:12]} .* exited, status 1 \[commit=abc ci=7\]$",
                     node.run("history").stdout)
    last = list(csv.DictReader(node.run("history", "--csv").stdout.splitlines()))[-1]
    assert [last[key] for key in ("sha256", "tags", "reason", "exit_status")] == [
        digest, "commit=abc ci=7", "exited", "1"]


def test_a_store_without_a_log_is_read_without_root(node):
    state = node.dir / "odd ?#%41 name"
    node.configure(state_dir=state).start("c0", "--request", "MCP=1")
    node.state = state
    sql(node, "SELECT 1 FROM node")  # SQLite removes the log when its last user closes the store
    assert not (state / "store.db-wal").exists()
    assert [lease["container"] for lease in node.ok("status", user="nobody")["leases"]] == ["c0"]


def test_a_reader_without_root_sees_whole_states_while_checkpoints_run(node):
    node.configure().ok("bootstrap")
    sql(node, """WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20000)
              INSERT INTO events(event, board, user, ip, at, duration_ms)
              SELECT 'returned', '120:0', 'u', 'X', ?, ? FROM n""", [NEW_YEAR, HOUR])
    with closing(sqlite3.connect(node.state / "store.db", isolation_level=None)) as store:
        for turn in range(12):
            reader = node.spawn("history", "--usage", "--csv", user="nobody")
            for _ in range(3):
                store.execute("UPDATE events SET user = iif(user = 'u', 'v', 'u')")
                time.sleep(turn / 1000)
                assert store.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0] == 0
            out, err = reader.communicate(timeout=60)
            assert re.fullmatch(r"by\S+\s+user,[uv],20000.0+\s+ip,X,20000.0+\s+", out), out + err
