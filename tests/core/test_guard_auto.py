"""guard = auto, the default: a login opens only what it has leased."""

import os
import sqlite3

import pytest
from core.fencing import (
    A, B, BOARDS, GPU, beneath, device_filter, executor_allows_only, inside, only_v1, only_v2,
    open_to,
)
from support.node import Node, wait_until
from support.paths import CGROUPS, TENANT
from support.users import as_user

LOGINS = CGROUPS / "user.slice"


@pytest.fixture
def login(node):
    """The cgroup of a session, as systemd would make it."""
    session = LOGINS / "user-1000.slice/session-1.scope"
    session.mkdir(parents=True)
    (LOGINS / "user-1001.slice").mkdir()
    yield session
    for process in node.processes:
        process.kill()
        process.wait()
    node.run("teardown", "--force")
    for directory, _, _ in os.walk(LOGINS, topdown=False):
        wait_until(lambda: not open(f"{directory}/cgroup.procs").read(), f"{directory} to empty")
        os.rmdir(directory)


def findings(node, check):
    report = node.ok("doctor")
    assert report["healthy"]
    return [(f["level"], f["message"]) for f in report["findings"] if f["check"] == check]


def logged_in(session, user):
    """Options that start a process of that user in the session."""
    account = as_user(user)

    def enter():
        inside(session)["preexec_fn"]()
        os.setgroups(account["extra_groups"])
        os.setgid(account["group"])
        os.setuid(account["user"])

    return {"preexec_fn": enter, "cwd": "/"}


@pytest.mark.parametrize("guard", [None, "", "auto", "elsewhere, AUTO", "auto, user.slice"])
def test_a_login_opens_no_board_until_teardown(node, login, guard):
    shell = node.tenant(login)
    node.configure(guard=guard).ok("status")
    assert open_to(node, shell, BOARDS + [GPU]) == [GPU]
    assert open_to(node, node.tenant()) == BOARDS
    node.ok("teardown")
    assert open_to(node, shell) == BOARDS


@pytest.mark.parametrize("guard", ["none", "elsewhere"])
def test_a_file_can_opt_out(node, login, guard):
    node.configure().ok("bootstrap")
    node.configure(guard=guard).ok("status")
    assert open_to(node, node.tenant(login)) == BOARDS


def test_a_disabled_node_guards_nothing(node, login):
    node.configure(enabled="false").ok("bootstrap")
    assert open_to(node, node.tenant(login)) == BOARDS


def test_the_first_call_after_an_upgrade_applies_it(node, login):
    node.configure(guard="none").ok("bootstrap")
    holder, shell = node.tenant(login), node.tenant(login.parent.parent / "user-1001.slice")
    node.ok("pre-start", "--container", "c0", "--pid", holder.pid, "--board", A)
    stamp = 0xCBF29CE484222325  # 0.1.1 recorded the FNV-1a hash of the text
    for byte in node.configure().config.read_bytes():
        stamp = (stamp ^ byte) * 0x100000001B3 % 2**64
    store = sqlite3.connect(node.state / "store.db")
    with store:
        store.execute("UPDATE node SET config_hash = ?", [stamp - (stamp >> 63 << 64)])
    store.close()
    node.ok("status")
    assert (open_to(node, holder), open_to(node, shell)) == ([A], [])


@pytest.mark.parametrize("user", ["root", "tenant1"])
def test_run_from_a_login_opens_its_own_board(shared_node, login, user):
    node = shared_node.configure()
    options = inside(login) if user == "root" else logged_in(login, user)
    reads = [f"read {node.device(number)}" for number in (A, B)]
    for _ in range(2):
        done = node.run("run", "--board", A, "--", TENANT, *reads, **options)
        assert done.stdout.split() == ["ENXIO", "EPERM"], done.stderr
    assert open_to(node, node.tenant(login)) == [] and beneath(login) == []


@pytest.mark.parametrize("shared", [False, True], ids=["sessions", "one cgroup for all"])
def test_a_board_that_one_login_holds_is_closed_to_the_others(node, login, shared):
    login = LOGINS if shared else login
    holder, shell = node.configure().tenant(login), node.tenant(login)
    node.ok("pre-start", "--container", "c0", "--pid", holder.pid, "--board", A)
    (LOGINS / "user-1002.slice").mkdir()
    later = [node.tenant(cgroup) for cgroup in (login, LOGINS / "user-1002.slice")]
    assert [open_to(node, tenant) for tenant in (holder, shell, *later)] == [[A], [], [], []]


@only_v1
@pytest.mark.parametrize("denied, access", [(GPU, "rwm"), (GPU, "r"), ("120:9", "rw"), (GPU, None)])
def test_a_lease_keeps_the_device_limits_of_its_login(node, login, denied, access):
    if access:
        (login / "devices.deny").write_text(f"c {denied} {access}")
    else:
        executor_allows_only(login, "c 1:3 rwm", f"c {A} rwm")
    holder = node.configure().tenant(login)
    node.ok("pre-start", "--container", "c0", "--pid", holder.pid, "--board", A)
    assert open_to(node, holder) == [A] and holder.ask("read", node.device(denied)) == "EPERM"


def test_a_user_is_lent_a_node_that_is_roots_alone(shared_node, login):
    node = shared_node.configure("[type.MCP]\nplugin = sim\nboards = 2\n")
    node.ok("bootstrap", **logged_in(login, "tenant1"))
    done = node.run("run", "--request", "MCP=1", "--", "sh", "-c",
                    f'{TENANT} "write $FPGALEASE_DEVICES"', **logged_in(login, "tenant1"))
    assert done.stdout.split() == ["ok"], done.stderr


@pytest.mark.parametrize("parent", ["leases", "user.slice/leases"])
@pytest.mark.parametrize("by", ["path", "number"])
def test_tools_reach_the_board_from_a_login_again_and_again(node, login, parent, by):
    tool = node.dir / "tool"
    tool.write_text(f'#!/bin/sh\ntest "$({TENANT} "write $1")" = ENXIO\n')
    tool.chmod(0o755)
    steps = "".join(f"{step} = {tool} {{device}}\n" for step in ("program", "scrub", "health"))
    node.configure(f"[type.LAB]\nplugin = command\nscrub = always\n{steps}"
                   f"allowed = {node.device(A) if by == 'path' else A}\n",
                   cgroup_parent=parent).add_ip("X")
    for _ in range(3):
        done = node.run("run", "--request", "LAB=1:X", "--", "true", **inside(login))
        assert (done.returncode, done.stderr) == (0, "")
        assert node.ok("bootstrap", **inside(login))["boards"][0]["state"] == "free"
    node.ok("teardown")
    assert not (CGROUPS / parent).exists()


def test_doctor_tells_of_the_default_only_where_it_applies(node, login):
    def told():
        return [level for level, message in findings(node, "guards")
                if "need a lease" in message and "guard = none" in message]

    node.configure()
    assert told() == ["ok"]
    node.ok("bootstrap")
    assert told() == ["ok"] and {level for level, _ in findings(node, "guards")} == {"ok"}
    for guard in ("auto", "none"):
        node.configure(guard=guard).ok("bootstrap")
        assert told() == []


def test_without_a_user_slice_there_is_nothing_to_do(node):
    node.configure().ok("bootstrap")
    assert findings(node, "guards") == [] and not LOGINS.exists()


@only_v2
def test_where_the_kernel_cannot_only_a_named_guard_stops_requests(node, login):
    device_filter("exclusive", LOGINS, GPU)
    node.configure().ok("bootstrap")
    assert open_to(node, node.start("c0", "--board", A)) == [A]
    [(level, message)] = findings(node, "guards")
    assert level == "warning" and "logins are open" in message and "exclusive" in message
    node.configure(guard="auto, user.slice")
    node.fails("fence", "pre-start", "--container", "c1", "--board", B)


def test_a_trial_with_another_file_leaves_the_nodes_guard_alone(node, login):
    node.configure().ok("bootstrap")
    directory = node.dir / f"{node.dir.name}-trial"
    directory.mkdir()
    trial = Node(directory).configure("[type.T]\nplugin = sim\nallowed = 123:0\n")
    try:
        assert trial.start("c0", "--request", "T=1").can_open(node.device("123:0"))
        assert "another configuration file" in findings(trial, "guards")[0][1]
        assert open_to(node, node.tenant(login)) == []
    finally:
        trial.close()
    assert open_to(node, node.tenant(login)) == []
