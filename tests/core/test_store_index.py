"""What SQLite's index of the log holds from an earlier call never misleads the next one."""


def test_a_spoiled_index_loses_nothing(node):
    node.configure().ok("drain", "120:0")
    index = node.state / "store.db-shm"
    index.write_bytes(b"\xff" * index.stat().st_size)
    assert node.boards()["120:0"]["state"] == "drained"


def test_a_log_that_is_set_back_is_noticed(node):
    node.configure().ok("bootstrap")
    log = node.state / "store.db-wal"
    earlier = log.read_bytes()
    node.ok("drain", "120:0")
    log.write_bytes(earlier)
    assert node.boards()["120:0"]["state"] == "drained"
    assert [event["event"] for event in node.ok("history")["events"]] == ["drained"]
