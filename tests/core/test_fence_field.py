"""The fence beside executors' own rules, and when it cannot be applied or is lost."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from core.fencing import (
    A, B, BOARDS, GPU, beneath, device_filter, executor_allows_only, executor_denies, inside,
    only_v1, only_v2, open_to, wipe,
)
from support.node import cgroup_of
from support.paths import CGROUPS, VIEW


def assert_nothing_is_held(node):
    assert node.leases() == {}
    assert {board["state"] for board in node.boards().values()} == {"free"}


def assert_nothing_was_programmed(node):
    assert {board["ip"] for board in node.boards().values()} == {"LZO"}


def test_a_foreign_filter_survives_the_lease(node):
    job = node.configure().cgroup("job")
    executor_denies(job, GPU)
    tenant = node.tenant(job)
    node.ok("pre-start", "--container", "c0", "--cgroup", job, "--board", A)
    node.ok("reacquire", "--container", "c0")
    assert open_to(node, tenant, [A, B, GPU]) == [A]
    node.ok("post-complete", "--container", "c0")
    node.ok("teardown", "--force")
    assert open_to(node, tenant, [GPU, "125:4"]) == ["125:4"]


@pytest.mark.parametrize("repair", [["reacquire", "--container", "c0"], ["bootstrap"]])
def test_a_wiped_fence_is_restored(node, repair):
    job = node.configure().cgroup("job")
    tenant = node.tenant(job)
    node.ok("pre-start", "--container", "c0", "--cgroup", job, "--board", A)
    wipe(job)
    assert open_to(node, tenant) == BOARDS
    node.ok(*repair)
    assert open_to(node, tenant) == [A]


@only_v1
def test_a_failed_second_denial_leaves_no_lease(node):
    job = node.configure().cgroup("job")
    node.ok("bootstrap")
    done = subprocess.run(
        ["strace", "-o", os.devnull, "-P", job / "devices.deny", "-e",
         "inject=write:error=ENOMEM:when=2",
         *node.argv("--json", "pre-start", "--container", "c0", "--cgroup", job, "--board", A)],
        capture_output=True, text=True, env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"},
    )
    error = json.loads(done.stdout)["error"]
    assert (done.returncode, error["code"]) == (70, "fence") and str(job) in error["message"]
    assert_nothing_is_held(node)


@only_v2
def test_a_failed_attach_leaves_no_lease(node):
    job = node.configure().cgroup("job")
    for _ in range(64):  # all that the kernel takes
        device_filter("multi", job, GPU)
    error = node.fails("fence", "pre-start", "--container", "c0", "--cgroup", job, "--board", A)
    assert str(job) in error["message"]
    assert_nothing_is_held(node)


def test_a_removed_parent_is_made_again(node):
    node.configure().ok("pre-start", "--container", "c0")
    node.ok("post-complete", "--container", "c0")
    for cgroup in sorted(beneath(node.cgroups), reverse=True):
        cgroup.rmdir()
    lease = node.ok("pre-start", "--container", "c1", "--board", A)
    assert open_to(node, node.tenant(lease["cgroup"])) == [A]


def test_an_unwritable_parent_is_refused_before_programming(node):
    node.configure().add_ip("GEMM")
    node.ok("bootstrap")
    parent = node.cgroup("leases")
    subprocess.run(["mount", "--bind", "-o", "ro", parent, parent], check=True)
    try:
        error = node.fails("fence", "pre-start", "--container", "c0", "--request", "MCP=1:GEMM")
    finally:
        subprocess.run(["umount", parent], check=True)
    for words in (str(parent), "user 0", "mount it for writing"):
        assert words in error["message"]
    assert_nothing_is_held(node)
    assert_nothing_was_programmed(node)


def test_a_board_that_the_executor_denies_is_refused_before_programming(node):
    node.configure().add_ip("GEMM")
    executor_denies(node.cgroup("executor"), A)
    tenant = node.tenant()
    error = node.fails("fence", "pre-start", "--container", "c0", "--pid", tenant.pid,
                       "--board", A, "--ip", "GEMM")
    assert A in error["message"]
    assert_nothing_is_held(node)
    assert_nothing_was_programmed(node)
    assert cgroup_of(tenant.pid) == node.cgroup("executor")
    assert not beneath(node.cgroup("executor"))


def test_a_board_that_the_executor_denies_is_refused_without_programming_too(node):
    executor_denies(node.configure().cgroup("executor"), A)
    tenant = node.tenant()
    node.fails("fence", "pre-start", "--container", "c0", "--pid", tenant.pid, "--board", A)
    assert_nothing_is_held(node)
    assert cgroup_of(tenant.pid) == node.cgroup("executor")
    assert not beneath(node.cgroup("executor"))


def test_only_a_containers_cgroup_is_fenced(node):
    node.configure()
    node.fails("usage", "pre-start", "--container", "c0", "--cgroup", CGROUPS, "--board", A)
    for path in (node.dir, node.cgroups / "none"):
        error = node.fails("fence", "pre-start", "--container", "c0", "--cgroup", path)
        assert str(path) in error["message"]
    assert_nothing_is_held(node)


def test_no_cgroups_at_all_is_refused_by_name(node):
    hide = 'mount -t tmpfs tmpfs /sys/fs/cgroup && exec "$@"'
    done = subprocess.run(
        ["unshare", "--mount", "sh", "-c", hide, "sh",
         *node.configure().argv("pre-start", "--container", "c0", "--board", A)],
        capture_output=True, text=True,
    )
    assert done.returncode == 70 and "nor cgroup2 is mounted" in done.stderr, done.stderr


@pytest.mark.parametrize("covered", [False, True])
def test_a_long_mount_table_is_read_as_far_as_it_matters(node, covered):
    job = node.configure(cgroup_version=VIEW).cgroup("job")
    cover = f"mount --bind {node.cgroups} {CGROUPS}" if covered else "true"
    crowd = f'for i in $(seq 70); do mount -t tmpfs tmpfs {node.repository}; done; {cover}; "$@"'
    done = subprocess.run(
        ["unshare", "--mount", "sh", "-ec", crowd, "sh",
         *node.argv("run", "--container", "c0", "--board", A, "--", "cat", "/proc/self/cgroup")],
        capture_output=True, text=True, **inside(job),
    )
    assert f":/{node.cgroups.name}/job/fpgalease-c0-" in done.stdout, done


@only_v1
@pytest.mark.parametrize("place", ["--cgroup", "--pid"])
def test_wildcards_do_not_swallow_the_fence(node, place):
    job = node.configure().cgroup("job")
    executor_allows_only(job, "c *:* m", "c 120:* rwm", "c 121:* rwm", "c 122:* rwm")
    tenant = node.tenant(job)
    node.ok("pre-start", "--container", "c0", place, job if place == "--cgroup" else tenant.pid,
            "--board", A)
    numbers = BOARDS + ["121:0", GPU]
    assert open_to(node, tenant, numbers) == [A, "121:0"]
    assert [n for n in numbers if tenant.ask("mknod", node.device(n)) == "ok"] == [A, "121:0", GPU]


@only_v1
def test_a_cgroup_that_lists_its_devices_is_granted_its_board(node):
    job = node.configure().cgroup("job")
    executor_allows_only(job, "c 1:3 rwm")
    tenant = node.tenant(node.cgroup("job/container"))
    node.ok("pre-start", "--container", "c0", "--cgroup", job, "--board", A)
    assert open_to(node, tenant, BOARDS + [GPU]) == [A]


@only_v2
@pytest.mark.parametrize("place", ["--cgroup", "--pid"])
def test_an_exclusive_program_is_refused_before_programming(node, place):
    node.configure().add_ip("GEMM")
    job = node.cgroup("job")
    device_filter("exclusive", job, GPU)
    tenant = node.tenant(job)
    error = node.fails("fence", "pre-start", "--container", "c0", "--request", "MCP=1:GEMM",
                       place, job if place == "--cgroup" else tenant.pid)
    assert str(job) in error["message"] and "guard" in error["message"]
    assert_nothing_is_held(node)
    assert_nothing_was_programmed(node)
    assert not beneath(job) and open_to(node, tenant, [GPU]) == []


@only_v2
def test_an_overridable_filter_stays_in_force(node):
    device_filter("override", node.configure().cgroup("executor"), GPU)
    tenant = node.start("c0", "--board", A)
    node.ok("bootstrap")
    assert Path(tenant.lease["cgroup"]).parent == node.cgroup("executor")
    assert open_to(node, tenant, BOARDS + [GPU]) == [A]
