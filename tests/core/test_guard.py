"""The guard: boards closed beneath a cgroup to whoever did not lease them."""

from pathlib import Path

import pytest
from core.fencing import (
    A, B, BOARDS, GPU, device_filter, executor_allows_only, inside, only_v1, only_v2, open_to, wipe,
)
from support.node import wait_until
from support.paths import TENANT, VIEW

NOBODY = 65534


@pytest.fixture
def guarded(node):
    return node.cgroup("guarded")


def lease_from(node, cgroup, container, *request):
    tenant = node.tenant(cgroup)
    tenant.lease = node.ok("pre-start", "--container", container, "--pid", tenant.pid, *request)
    return tenant


def test_logins_open_no_board_from_bootstrap_until_teardown(node, guarded):
    second = node.cgroup("second")
    logins = [node.tenant(cgroup) for cgroup in (guarded, second)]
    node.configure(guard=f"{guarded}, {node.dir.name}/second").ok("bootstrap")
    logins.append(node.tenant(node.cgroup("guarded/later/login")))
    assert [open_to(node, login, BOARDS + [GPU]) for login in logins] == [[GPU]] * 3
    assert open_to(node, node.tenant()) == BOARDS
    node.ok("teardown")
    assert [open_to(node, login) for login in logins] == [BOARDS] * 3


def test_a_board_opens_to_its_holder_alone_and_closes_again(node, guarded):
    node.configure(guard=guarded).ok("bootstrap")
    alice, bob, carol = (node.cgroup(f"guarded/{name}") for name in ("alice", "bob", "carol"))
    shell, stranger = node.tenant(alice), node.tenant(carol)
    first = lease_from(node, alice, "c0", "--board", A)
    second = lease_from(node, bob, "c1", "--board", B)
    assert [open_to(node, tenant) for tenant in (first, second, stranger)] == [[A], [B], []]
    # On v1 a child has only what its parent has.
    assert open_to(node, shell) == ([A] if VIEW == "v1" else [])
    node.ok("post-complete", "--container", "c0")
    assert (open_to(node, shell), open_to(node, second)) == ([], [B])


def test_a_holder_keeps_its_board_through_a_load_while_others_come_and_go(node, guarded):
    tool, gate = node.dir / "load", node.dir / "gate"
    tool.write_text(f"#!/bin/sh\n: >{gate}\nwhile test -e {gate}; do sleep 0.01; done\n")
    tool.chmod(0o755)
    node.configure(f"[type.LAB]\nplugin = command\nallowed = {A}, {B}\nprogram = {tool}\n",
                   guard=guarded).add_ip("GEMM")
    holder = lease_from(node, node.cgroup("guarded/alice"), "c0", "--board", A)
    load = node.spawn("load", "--container", "c0", "--ip", "GEMM")
    wait_until(gate.exists, "the tool to start")
    lease_from(node, node.cgroup("guarded/bob"), "c1", "--board", B)
    during = open_to(node, holder, [A, B])
    gate.unlink()
    assert load.wait(120) == 0, load.stderr.read()
    assert (during, open_to(node, holder, [A, B])) == ([A], [A])


def test_run_works_from_a_guarded_login(node, guarded):
    login = node.cgroup("guarded/login")
    done = node.configure(guard=guarded).run(
        "run", "--board", A, "--", TENANT, f"read {node.device(A)}", f"read {node.device(B)}",
        **inside(login))
    assert done.stdout.split() == ["ENXIO", "EPERM"], done.stderr
    assert open_to(node, node.tenant(login)) == []


@pytest.mark.parametrize("cgroup_parent", ["leases", "guarded/leases"])
@pytest.mark.parametrize("caller", ["guarded", "fenced"])
def test_a_tool_opens_the_node_from_beneath_a_guard(node, guarded, cgroup_parent, caller):
    tool, paths = node.dir / "load", [node.device(A), node.device(B)]
    tool.write_text(f'#!/bin/sh\ntest "$({TENANT} "write $1")" = ENXIO && echo "$2" >"$1.ip"\n')
    tool.chmod(0o755)
    node.configure(
        f"[type.LAB]\nplugin = command\nallowed = {paths[0]}, {paths[1]}\n"
        f"program = {tool} {{device}} {{ip}}\n",
        guard=guarded, cgroup_parent=f"{node.dir.name}/{cgroup_parent}",
    ).add_ip("GEMM")
    login = node.cgroup("guarded/login")
    node.ok("bootstrap")
    assert open_to(node, node.tenant(login), [A, B]) == []
    if caller == "fenced":
        login = Path(lease_from(node, login, "outer").lease["cgroup"])
    lease = node.ok("pre-start", "--container", "c0", "--board", paths[1], "--ip", "GEMM",
                    **inside(login))
    assert Path(f"{paths[1]}.ip").read_text() == "GEMM\n"
    assert open_to(node, node.tenant(lease["cgroup"]), [A, B]) == [B]
    assert open_to(node, node.tenant(login), [A, B]) == []


@only_v2
def test_a_drained_board_is_open_to_root(node, guarded):
    node.configure(guard=guarded).ok("bootstrap")
    root, user = node.tenant(guarded), node.tenant(guarded, user=NOBODY)
    container = lease_from(node, guarded, "c0")
    holder = lease_from(node, guarded, "c1", "--board", B)
    for board in (A, B):
        node.ok("drain", board)
    assert [open_to(node, tenant) for tenant in (root, user, container)] == [[A], [], []]
    assert open_to(node, holder) == [B]
    node.ok("post-complete", "--container", "c1")
    node.ok("resume", A)
    assert open_to(node, root) == [B]


@only_v1
def test_a_drained_board_stays_closed_where_users_cannot_be_told_apart(node, guarded):
    node.configure(guard=guarded).ok("drain", A)
    assert open_to(node, node.tenant(guarded)) == []
    assert A in open_to(node, node.tenant())


@pytest.mark.parametrize("request_words", [[], ["--board", A]])
def test_a_directory_that_appears_later_is_guarded_at_first_use(node, request_words):
    node.configure(guard=node.cgroups / "slurm").ok("bootstrap")
    assert not (node.cgroups / "slurm").exists()
    skipped_the_hook, job = node.tenant(node.cgroup("slurm/job1")), node.cgroup("slurm/job2")
    node.ok("pre-start", "--container", "job2", "--cgroup", job, *request_words)
    assert open_to(node, skipped_the_hook) == []
    assert open_to(node, node.tenant(job)) == request_words[1:]


def test_a_directory_that_is_made_anew_is_guarded_again(node, guarded):
    node.configure(guard=guarded).ok("bootstrap")
    guarded.rmdir()
    login = node.tenant(node.cgroup("guarded/login"))
    lease_from(node, node.cgroup("guarded/job"), "c0")
    assert open_to(node, login) == []


def test_a_guard_that_leaves_the_file_is_removed(node, guarded):
    node.configure(guard=guarded).ok("bootstrap")
    node.configure().ok("bootstrap")
    assert open_to(node, node.tenant(guarded)) == BOARDS


def test_the_guard_follows_the_boards(node, guarded):
    boards = "[type.MCP]\nplugin = sim\nallowed = {}\n".format
    node.configure(boards(A), guard=guarded).ok("bootstrap")
    node.configure(boards(B), guard=guarded).ok("bootstrap")
    assert open_to(node, node.tenant(guarded), [A, B]) == [A]


def test_it_holds_when_a_runtime_rewrites_its_own_rules(node, guarded):
    job = node.configure(guard=guarded).cgroup("guarded/job")
    tenant = node.tenant(job)
    node.ok("pre-start", "--container", "c0", "--cgroup", job, "--board", A)
    wipe(job)
    assert open_to(node, tenant) == [A]
    node.ok("post-complete", "--container", "c0")
    assert open_to(node, tenant) == []


def test_a_wiped_guard_is_restored(node, guarded):
    node.configure(guard=guarded).ok("bootstrap")
    wipe(guarded)
    assert open_to(node, node.tenant(guarded)) == BOARDS
    node.ok("bootstrap")
    assert open_to(node, node.tenant(guarded)) == []


@only_v1
def test_a_runtime_starts_containers_beneath_it(node, guarded):
    node.configure(guard=guarded).ok("bootstrap")
    container = node.cgroup("guarded/container")
    executor_allows_only(container, "c *:* m", "b *:* m", "c 1:3 rwm")
    node.ok("pre-start", "--container", "c0", "--cgroup", container, "--board", A)
    assert open_to(node, node.tenant(container)) == [A]


@only_v2
@pytest.mark.parametrize("place", ["--cgroup", "--pid"])
def test_it_serves_where_the_executor_holds_the_cgroup_exclusively(node, guarded, place):
    node.configure(guard=guarded)
    tasks = []
    for name, request in (("job1", ["--board", A]), ("job2", ["--board", B]), ("job3", [])):
        job, task = node.cgroup(f"guarded/{name}"), node.cgroup(f"guarded/{name}/task")
        device_filter("override", job, GPU)
        device_filter("exclusive", task, GPU)
        tasks.append(node.tenant(task))
        where = job if place == "--cgroup" else tasks[-1].pid
        node.ok("pre-start", "--container", name, place, where, *request)
    node.ok("bootstrap")
    assert [open_to(node, task, BOARDS + [GPU]) for task in tasks] == [[A], [B], []]
    if place == "--cgroup":
        assert node.ok("post-complete", "--container", "job1")["state"] == "releasing"
        assert open_to(node, tasks[0]) == []


@only_v2
def test_a_guard_that_cannot_be_attached_fails_closed(node, guarded):
    device_filter("exclusive", guarded, GPU)
    job = node.configure(guard=guarded).cgroup("guarded/job")
    error = node.fails("fence", "pre-start", "--container", "c0", "--cgroup", job, "--board", A)
    assert str(guarded) in error["message"]


def test_concurrent_holders_all_get_their_boards(node, guarded):
    numbers = [f"120:{minor}" for minor in range(8)]
    node.configure(f"[type.MCP]\nplugin = sim\nallowed = {', '.join(numbers)}\n", guard=guarded)
    node.ok("bootstrap")
    tenants = [node.tenant(node.cgroup(f"guarded/{minor}")) for minor in range(8)]
    calls = [
        node.spawn("pre-start", "--container", tenant.pid, "--pid", tenant.pid, "--board", number)
        for tenant, number in zip(tenants, numbers)
    ]
    for call in calls:
        assert call.wait(120) == 0, call.stderr.read()
    assert [open_to(node, tenant, numbers) for tenant in tenants] == [[n] for n in numbers]
