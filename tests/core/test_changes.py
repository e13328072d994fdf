"""What a program that mirrors the boards needs of `status`: ranks, the revision and --since."""

import json
import signal

import pytest

from support.node import wait_until
from support.processes import proc_text, state_of
from support.rig import Rig
from support.users import as_user

SLOW = "[type.MCP]\nplugin = sim\nallowed = 120:0\nprogram_ms = 600000\n"


def ranks(node):
    return {board: it["rank"] for board, it in node.boards().items()}


class Watcher:
    """A `status --since` that has gone to sleep."""

    def __init__(self, node, **options):
        revision = node.ok("status", **options)["revision"]
        self.process = node.spawn("--json", "status", "--since", revision, **options)
        self.pid = self.process.pid
        self.await_sleep()

    def await_sleep(self):
        def sleeps():
            assert self.process.poll() is None, self.process.communicate()
            return ("inotify" in proc_text(self.pid, "fdinfo/3")
                    and not proc_text(self.pid, "fdinfo/4") and state_of(self.pid) == "S")
        wait_until(sleeps, "status to sleep")

    def wakeups(self):
        return [line for line in proc_text(self.pid, "status").splitlines()
                if line.startswith("voluntary_ctxt_switches")]

    def result(self):
        return json.loads(self.process.communicate(timeout=60)[0])


def test_the_board_of_rank_0_is_the_one_that_a_new_image_gets(node):
    rig = Rig(node, "ABCD")
    for ip in "XXYXZX":
        rig.cycle("--request", f"MCP:{ip}")
    for left in range(4, 0, -1):
        before = ranks(node)
        assert sorted(it for it in before.values() if it is not None) == list(range(left))
        node.add_ip(f"new{left}")
        got = node.ok("acquire", "--ip", f"new{left}")["boards"][0]
        assert before[got["id"]] == 0
    assert set(ranks(node).values()) == {None}


def test_each_type_is_ranked_apart_and_only_boards_that_can_be_leased(node):
    node.configure().ok("drain", "120:0")
    assert ranks(node) == {"120:0": None, "121:1": 0, "122:0": 0, "122:1": 1}
    node.configure(enabled="false")
    assert set(ranks(node).values()) <= {None}


def test_a_board_that_may_not_be_programmed_yet_comes_last(node):
    rig = Rig(node, "AB", "min_reprogram_interval = 1h")
    rig.cycle("--board", "A", "--ip", "X")
    rig.cycle("--board", "B")
    assert ranks(node) == {"A": 1, "B": 0}
    assert 3000 < node.ok("status")["recheck_s"] <= 3600


def test_the_revision_follows_a_time_limit_but_not_the_clock(node):
    node.configure().ok("acquire", "--request", "MCP", "--time", "1h")
    revision = node.ok("status")["revision"]
    assert node.ok("bootstrap")["revision"] == revision
    node.ok("extend", "--by", "1m")
    assert node.ok("status", "--since", revision)["revision"] != revision


def test_it_sleeps_through_other_looks_and_through_writes_that_change_nothing(node):
    node.configure().ok("acquire", "--request", "MCP")
    watcher = Watcher(node)
    before = watcher.wakeups()
    other = Watcher(node)
    for command in ("status", "metrics", "history") * 5:
        node.ok(command)
    assert watcher.wakeups() == before
    node.ok("bootstrap")
    node.config.write_text(node.config.read_text() + "; a remark\n")
    watcher.await_sleep()
    node.ok("release")
    assert watcher.result()["leases"] == other.result()["leases"] == []


def test_no_change_is_missed_wherever_it_falls(node):
    node.configure()
    for turn in range(30):
        revision = node.ok("status")["revision"]
        commands = [("--json", "status", "--since", revision), ("drain", "120:0", "--reason", turn)]
        started = {it[0]: node.spawn(*it) for it in commands[::1 if turn % 2 else -1]}
        status = json.loads(started["--json"].communicate(timeout=60)[0])
        assert status["boards"][0]["reason"] == str(turn)
        started["drain"].wait()


@pytest.mark.parametrize("how", ["in place", "renamed", "linked file", "link"])
def test_an_edit_of_the_file_wakes_it(node, how):
    text = node.configure().config.read_text()
    first, second = node.repository / "first", node.repository / "second"
    if "link" in how:
        node.config.rename(first)
        node.config.symlink_to(first)
    watcher = Watcher(node)
    edited = node.config if how == "in place" else second
    edited.write_text(text + "[board.120:0]\nlabels = camera\n")
    if how == "link":
        (node.state / "link").symlink_to(second)
        (node.state / "link").rename(node.config)
    elif how != "in place":
        second.rename(first if how == "linked file" else node.config)
    assert watcher.result()["boards"][0]["labels"] == {"camera": ""}


def test_it_waits_on_a_disabled_node_that_has_no_store(node):
    watcher = Watcher(node.configure(enabled="false"))
    node.configure()
    assert len(watcher.result()["boards"]) == 4


def test_a_broken_file_or_a_signal_ends_the_wait(node):
    watcher = Watcher(node.configure())
    watcher.process.send_signal(signal.SIGTERM)
    assert watcher.result()["error"]["code"] == "cancelled"
    watcher = Watcher(node)
    node.configure(enabled="perhaps")
    assert watcher.result()["error"]["code"] == "config"


def test_a_time_limit_wakes_it(node):
    node.configure().ok("acquire", "--request", "MCP", "--time", "2s")
    status = node.ok("status")
    if not status["leases"][0]["overdue"]:
        status = node.ok("status", "--since", status["revision"])
    assert status["leases"][0]["overdue"] and status["recheck_s"] is None


def test_the_end_of_the_last_process_of_a_releasing_lease_wakes_it(node):
    tenant = node.configure().tenant(node.cgroup("job"))
    node.ok("pre-start", "--container", "c", "--request", "MCP", "--cgroup", node.cgroup("job"))
    assert node.ok("post-complete", "--container", "c")["state"] == "releasing"
    watcher = Watcher(node)
    tenant.end()
    assert watcher.result()["leases"] == []


def test_the_progress_of_a_killed_load_goes_away(node):
    node.configure(SLOW).add_ip("X")
    load = node.spawn("acquire", "--ip", "X")
    wait_until(lambda: any(it["progress"] for it in node.leases().values()), "progress")
    load.kill()
    status = node.ok("status")
    while status["leases"][0]["progress"]:
        status = node.ok("status", "--since", status["revision"])
    assert status["recheck_s"] is None


@pytest.mark.parametrize("user", ["tenant1", "outsider"])
def test_it_needs_no_root(shared_node, user):
    shared_node.configure().ok("bootstrap")
    watcher = Watcher(shared_node, **as_user(user))
    shared_node.ok("drain", "120:0")
    assert watcher.result()["boards"][0]["state"] == "drained"
