"""The store and the recovery files that each release since 0.2.0 has recorded open whole."""

import json
import os
import sqlite3
from pathlib import Path

import pytest
from compat import lab
from compat.released import losses
from support.machine import reboot

# They follow from the time, the kernel or the rules of placement, and not from what is stored.
OF_THE_MOMENT = {"time_left_s", "ends", "recheck_s", "revision", "cgroup_version", "rank"}


class Recording:
    """A recorded state_dir, put in place on a node whose job is running."""

    def __init__(self, directory, node):
        self.dir, self.values = directory, lab.placeholders(node)
        node.add_ip("GEMM", "LZO")
        node.state.mkdir()
        for path in (path for pattern in lab.FILES for path in directory.glob(pattern)):
            name = path.relative_to(directory)
            (node.state / name).parent.mkdir(parents=True, exist_ok=True)
            if name.parent.name == "waiters":
                os.mkfifo(node.state / name, 0o600)
            else:
                (node.state / name).write_text(self.read(name))
        with sqlite3.connect(node.state / "store.db") as store:
            store.executescript(self.read("store.sql"))
            # These times are another boot's, and may lie in this one's future.
            store.execute("UPDATE node SET config_read_us = 0, discovered_us = 0")
        store.close()
        self.job = node.tenant(node.cgroup("job"))

    def read(self, name):
        return lab.with_values((self.dir / name).read_text(), self.values)

    def answer(self, command):
        """What the release printed for this state."""
        return json.loads(self.read(f"{command}.json"), object_hook=lambda fields: {
            key: value for key, value in fields.items() if key not in OF_THE_MOMENT})


@pytest.fixture(params=sorted(Path(__file__).parent.glob("*/state")),
                ids=lambda path: path.parent.name)
def recording(request, node):
    return Recording(request.param, node)


def opens(node, tenant):
    return [board for board in node.boards() if tenant.can_open(node.device(board))]


def assert_leases_go_on(node, recording):
    node.ok("bootstrap")
    assert opens(node, recording.job) == ["120:0"]
    assert node.leases()["held"]["time_left_s"] == pytest.approx(lab.DECADE_S, rel=0.5)
    member = node.tenant()
    node.ok("join", "--lease", "held", "--pid", member.pid)
    assert opens(node, member) == ["120:1"]
    node.fails("stale", "post-complete", "--lease", "running", "--attempt", 1)

    recording.job.end()
    assert node.ok("post-complete", "--lease", "running")["state"] == "released"
    assert node.ok("release", "--lease", "held")["state"] == "released"
    assert [board["state"] for board in node.boards().values()] == [
        "free", "free", "drained", "free", "quarantined"]


def test_a_reader_sees_what_the_release_showed(node, recording):
    status = recording.answer("status")
    assert [lease["container"] for lease in status["leases"] + status["waiters"]] == [
        "running", "held", "waiting"]
    assert not losses(node.ok("status", user="nobody"), status)
    assert not losses(node.ok("history", user="nobody"), recording.answer("history"))
    assert not losses(node.ok("metrics", user="nobody"), recording.answer("metrics"))


def test_root_keeps_all_but_the_waiter_whose_caller_is_gone(node, recording):
    assert not losses(node.ok("bootstrap"), {**recording.answer("status"), "waiters": []})
    events = recording.answer("history")["events"]
    assert not losses(node.ok("history")["events"][:len(events)], events)
    end = node.ok("history", "--tag", "commit=3f2a91c")["events"][-1]
    assert (end["container"], end["reason"], end["exit_status"]) == ("test", "exited", 3)
    node.fails("stale", "pre-start", "--lease", "done", "--attempt", 3)
    assert_leases_go_on(node, recording)


def test_a_free_boards_image_and_last_user_are_kept(node, recording):
    for user in "bin", "daemon":
        lease = node.ok("acquire", "--lease", user, "--request", "MCP:LZO", "--user", user)
        node.ok("release", "--lease", user)
        events = [event["event"] for event in node.ok("history", "--lease", user)["events"]]
        assert [(it["id"], it["reprogrammed"]) for it in lease["boards"]] == [("120:3", False)]
        assert ("scrub" in events) == (user != "bin")


def test_the_recovery_files_rebuild_a_lost_store(node, recording):
    for path in node.state.glob("store.db*"):
        path.unlink()
    now, then = node.ok("bootstrap"), recording.answer("status")

    def only(fields, items):
        return sorted(([item[field] for field in fields.split()] for item in items), key=str)

    fields = "container state attempt user owner tags boards cgroup held"
    assert only(fields, now["leases"]) == only(fields, then["leases"])
    fields = "id state reason container ip"
    assert only(fields, now["boards"][:3]) == only(fields, then["boards"][:3])
    assert_leases_go_on(node, recording)


def test_a_reboot_ends_the_leases_and_keeps_the_drain(node, recording):
    with reboot(node):
        assert node.ok("bootstrap")["leases"] == []
        assert node.boards()["120:2"]["reason"] == "new fan"
        end = node.ok("history", "--lease", "held")["events"][-1]
        assert (end["reason"], end["tags"]) == ("reboot", {"for": "Zoë's \"demo\""})
