"""Every container against every node, in each of the three places where a fence can go."""

import os
import stat
import subprocess
from pathlib import Path

import pytest
from core.fencing import A, B, BOARDS, GPU, beneath, executor_denies, inside, open_to
from support.node import cgroup_of, wait_until
from support.paths import CGROUPS, TENANT, VIEW

ROWS = ["pid", "cgroup", "neither"]


def start(node, row, container, *request):
    if row == "pid":
        return node.start(container, *request)
    place = ["--cgroup", node.cgroup(container)] if row == "cgroup" else []
    lease = node.ok("pre-start", "--container", container, *place, *request)
    tenant = node.tenant(lease["cgroup"])
    tenant.lease = lease
    return tenant


def held(tenant):
    return sorted(board["id"] for board in tenant.lease["boards"])


@pytest.mark.parametrize("row", ROWS)
def test_every_container_against_every_node(node, row):
    node.configure().add_ip("GEMM")
    requests = {
        "one": ["--request", "MCP=1:GEMM"], "both-types": ["--request", "MCP=1,DCP=1"],
        "zero": ["--request", "MCP=0"], "nothing": [],
    }
    tenants = [start(node, row, name, *request) for name, request in requests.items()]
    assert [len(held(tenant)) for tenant in tenants] == [1, 2, 0, 0]
    others = ["120:1", "121:0", "122:2", GPU]
    block_twin = node.dir / "block"
    os.mknod(block_twin, stat.S_IFBLK | 0o600, os.makedev(120, 0))
    for tenant in tenants:
        assert open_to(node, tenant, BOARDS + others) == held(tenant) + others
        made = [n for n in BOARDS + others if tenant.ask("mknod", node.device(n)) == "ok"]
        assert made == held(tenant) + others
        assert tenant.can_open(block_twin)
    assert open_to(node, node.tenant()) == BOARDS


def test_block_devices_of_a_real_driver(node):
    if not os.access("/dev/loop-control", os.W_OK):
        pytest.skip("this host has no loop driver")
    node.configure("[type.SIM]\nplugin = sim\nboards = 2\n")
    tenants = [node.start(name, "--request", "SIM=1") for name in ("c0", "c1")]
    paths = [tenant.lease["boards"][0]["devices"][0]["path"] for tenant in tenants]
    answers = [[tenant.ask("write", path) for path in paths] for tenant in tenants]
    assert answers == [["ok", "EPERM"], ["EPERM", "ok"]]


def test_all_nodes_of_a_board_go_together(node):
    node.configure("[type.MCP]\nplugin = sim\nallowed = 120:0+123:0, 120:1+123:1\n")
    tenant = node.start("c0", "--board", "120:1")
    assert open_to(node, tenant, ["120:0", "123:0", "120:1", "123:1"]) == ["120:1", "123:1"]


def test_a_board_beyond_count_is_fenced_and_never_leased(node):
    node.configure("[type.MCP]\nplugin = sim\nallowed = 120:0, 120:1, 120:2\ncount = 2\n")
    node.fails("unavailable", "pre-start", "--container", "c1", "--request", "MCP=3")
    tenant = node.start("c0", "--request", "MCP=2")
    assert open_to(node, tenant, ["120:0", "120:1", "120:2"]) == held(tenant)


def test_a_discovered_board_that_allowed_leaves_out_is_fenced(node):
    if not os.access("/dev/loop-control", os.W_OK):
        pytest.skip("this host has no loop driver")
    three = "[type.SIM]\nplugin = sim\nboards = 3\n"
    node.configure(three).ok("bootstrap")
    paths = {name: board["devices"][0]["path"] for name, board in node.boards().items()}
    node.configure(three + "allowed = SIM-0, SIM-1\n")
    node.fails("unavailable", "pre-start", "--container", "c1", "--board", "SIM-2")
    tenant = node.start("c0", "--board", "SIM-0")
    assert [name for name, path in paths.items() if tenant.can_open(path)] == ["SIM-0"]


def test_a_process_moves_to_a_child_of_its_cgroup_which_goes_with_the_lease(node):
    tenant = node.configure().start("c0", "--board", A)
    cgroup = Path(tenant.lease["cgroup"])
    assert cgroup_of(tenant.pid) == cgroup and cgroup.parent == node.cgroup("executor")
    (cgroup / "own").mkdir()
    leftover, neighbour = node.tenant(cgroup / "own"), node.tenant()
    assert open_to(node, leftover) == [A]

    assert node.ok("post-complete", "--container", "c0")["state"] == "released"
    assert (tenant.process.wait(60), leftover.process.wait(60)) == (-9, -9)
    assert not beneath(node.cgroup("executor"))
    assert open_to(node, neighbour) == BOARDS


def test_an_executors_cgroup_is_closed_but_keeps_its_processes_and_its_board(node):
    job = node.configure().cgroup("job")
    step = node.tenant(node.cgroup("job/step"))
    node.ok("pre-start", "--container", "c0", "--cgroup", job, "--board", A)
    assert open_to(node, step) == [A]

    assert node.ok("post-complete", "--container", "c0")["state"] == "releasing"
    assert open_to(node, step) == []
    node.fails("busy", "pre-start", "--container", "c1", "--board", A)
    step.end()
    assert open_to(node, node.start("c1", "--board", A)) == [A]
    assert (job / "step").is_dir()


def test_an_executors_cgroup_can_serve_one_lease_after_another(node):
    job = node.configure().cgroup("job")
    node.cgroup("job/step")
    for container, board in (("c0", A), ("c1", B)):
        node.ok("pre-start", "--container", container, "--cgroup", job, "--board", board)
        step = node.tenant(job / "step")
        assert open_to(node, step) == [board]
        step.end()
        assert node.ok("post-complete", "--container", container)["state"] == "released"


def test_a_cgroup_is_made_for_an_executor_that_has_none(node):
    tenant = start(node.configure(), "neither", "c0", "--board", A)
    cgroup = Path(tenant.lease["cgroup"])
    assert cgroup.parent == node.cgroups / "leases"
    node.ok("post-complete", "--container", "c0")
    assert tenant.process.wait(60) == -9
    assert not cgroup.exists()


@pytest.mark.parametrize("row", ROWS)
def test_a_board_changes_hands_only_when_its_holder_is_gone(node, row):
    tenant = start(node.configure(start_timeout=0), row, "c0", "--board", A)
    node.fails("busy", "pre-start", "--container", "c1", "--board", A)
    tenant.end()
    assert open_to(node, node.start("c1", "--board", A)) == [A]
    if row == "cgroup":
        assert open_to(node, node.tenant(node.cgroup("c0"))) == []


def test_each_cgroup_that_a_lease_gains_is_fenced(node):
    first = node.configure().start("c0", "--board", A)
    second = node.start("c0", "--board", A)
    third = start(node, "cgroup", "c0", "--board", A)
    assert [open_to(node, tenant) for tenant in (first, second, third)] == [[A]] * 3
    entered = node.run("enter", "--container", "c0", "--", TENANT, f"read {node.device(A)}",
                       f"read {node.device(B)}", **inside(node.cgroup("elsewhere")))
    assert entered.stdout.split() == ["ENXIO", "EPERM"], entered.stderr


def test_a_container_started_inside_another_does_not_get_its_board(node):
    outer = node.configure().start("outer", "--board", A)
    inner = node.tenant(outer.lease["cgroup"])
    node.fails("fence", "pre-start", "--container", "inner", "--pid", inner.pid, "--board", B)
    node.ok("pre-start", "--container", "inner", "--pid", inner.pid)
    node.ok("bootstrap")
    assert (open_to(node, outer), open_to(node, inner)) == ([A], [])


def test_running_fences_follow_the_boards_at_bootstrap(node):
    executor_denies(node.cgroup("executor"), GPU)
    numbers = ["120:0", "120:1", "120:2", GPU]
    boards = "[type.MCP]\nplugin = sim\nallowed = {}\n".format
    node.configure(boards(f"120:0, 120:1, {GPU}"))
    tenant = node.start("c0", "--board", "120:0")
    assert open_to(node, tenant, numbers) == ["120:0", "120:2"]
    node.configure(boards("120:0, 120:2")).ok("bootstrap")
    assert open_to(node, tenant, numbers) == ["120:0", "120:1"]


def test_a_node_whose_number_moves(node):
    paths = [node.dir / "fpga0", node.dir / "fpga1"]

    def number_them(*minors):
        for path, minor in zip(paths, minors):
            path.unlink(missing_ok=True)
            os.mknod(path, stat.S_IFCHR | 0o600, os.makedev(120, minor))

    number_them(0, 1)
    node.configure(f"[type.MCP]\nplugin = sim\nallowed = {paths[0]}, {paths[1]}\n")
    holder = node.start("c0", "--board", paths[0])
    number_them(1, 2)
    assert [node.start("c1").can_open(path) for path in paths] == [False, False]
    node.ok("bootstrap")
    assert open_to(node, holder, ["120:0", "120:1", "120:2"]) == ["120:0", "120:1"]


def test_a_process_stays_under_its_limits(node):
    executor_denies(node.configure().cgroup("executor"), GPU)
    tenant = node.tenant()
    membership = Path(f"/proc/{tenant.pid}/cgroup")
    before = membership.read_text().splitlines()
    node.ok("pre-start", "--container", "c0", "--pid", tenant.pid, "--board", A)
    moved = [(old, new) for old, new in zip(before, membership.read_text().splitlines())
             if old != new]
    assert len(moved) == 1 and moved[0][1].startswith(moved[0][0] + "/")
    assert open_to(node, tenant, [A, B, GPU]) == [A]


def test_run_keeps_its_command_under_the_callers_limits(node):
    executor_denies(node.configure().cgroup("executor"), GPU)
    orders = [f"read {node.device(number)}" for number in (A, B, GPU)]
    done = node.run("run", "--board", A, "--", TENANT, *orders, **inside(node.cgroup("executor")))
    assert done.stdout.split() == ["ENXIO", "EPERM", "EPERM"], done.stderr
    wait_until(lambda: not beneath(node.cgroup("executor")), "the lease's cgroup to go")


def test_v2_can_be_chosen_on_a_hybrid_host(node):
    unified = CGROUPS.parent / "unified"
    if VIEW != "v1" or not unified.exists():
        pytest.skip("this view is not hybrid")
    node.configure(cgroup_version="v2", cgroup_parent="hybrid")
    tenant = node.start("c0", "--board", A)
    assert Path(tenant.lease["cgroup"]).parent == unified
    assert open_to(node, tenant) == [A]


def test_a_disabled_node_touches_no_container(node):
    tenant = node.configure(enabled="false").start("c0")
    assert cgroup_of(tenant.pid) == node.cgroup("executor")
    assert open_to(node, tenant) == BOARDS


@pytest.mark.parametrize("denied", ["120:0", "121:1"])
def test_without_cap_mknod_only_our_own_denial_is_given_back(node, denied):
    job = node.configure().cgroup("job")
    executor_denies(job, denied)
    tenant = node.tenant(job)
    subprocess.run(["setpriv", "--bounding-set", "-mknod",
                    *node.argv("pre-start", "--container", "c0", "--cgroup", job)], check=True)
    assert open_to(node, tenant) == [] and not beneath(job)
    node.configure("[type.DCP]\nplugin = sim\nallowed = 122:0, 122:1\n").ok("bootstrap")
    assert open_to(node, tenant) == [number for number in (A, B) if number != denied]
