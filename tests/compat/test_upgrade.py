"""A node that the last release has been running is taken over, with its containers running."""

import collections
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from compat.released import losses
from support.node import Node, wait_until
from support.paths import CACHE, FPGALEASE, PREFIX, PROGRAMS, TENANT
from support.rig import Rig

RELEASED = Path("/run/fpgalease-released")


@pytest.fixture(scope="module", autouse=True)
def installed():
    built = CACHE / "last-release/build/stage" / RELEASED.relative_to("/")
    if not built.exists():
        pytest.skip("the last release's commit is not in this checkout's history")
    shutil.copytree(built, RELEASED, symlinks=True)
    yield
    shutil.rmtree(RELEASED)


class OldNode(Node):
    """Calls go to the last release until upgrade()."""

    command = RELEASED / "bin/fpgalease"

    def argv(self, *arguments):
        return [str(self.command), *super().argv(*arguments)[1:]]

    def upgrade(self):
        self.command = FPGALEASE


@pytest.fixture
def node(scratch):
    node = OldNode(scratch)
    yield node
    node.upgrade()
    node.close()


def populate(node):
    """A is leased, B reserved, C drained, and D was last used by bin."""
    rig = Rig(node, "ABCD")
    tenant = node.start("running", "--board", "A", "--ip", "X", "--user", "daemon", "--attempt", 2)
    bystander = node.start("bystander")
    node.ok("reserve", "--container", "reserved", "--board", "B")
    node.ok("drain", "C", "--reason", "new fan")
    rig.cycle("--board", "D", "--ip", "Y", "--user", "bin")
    node.ok("post-complete", "--container", "late", "--attempt", 5)
    return rig, tenant, bystander


def test_everything_is_kept(node):
    rig, tenant, bystander = populate(node)
    status, events = node.ok("status"), node.ok("history")["events"]
    node.upgrade()

    assert not losses(node.ok("status", user="nobody"), status)
    assert not losses(node.ok("bootstrap"), status)
    assert not losses(node.ok("history")["events"][:len(events)], events)
    assert (rig.opens(tenant), rig.opens(bystander)) == ("A", "")
    node.fails("stale", "pre-start", "--container", "late", "--attempt", 4)
    node.fails("stale", "post-complete", "--container", "running", "--attempt", 1)
    assert rig.opens(node.start("reserved")) == "B"

    assert not rig.cycle("--board", "D", "--ip", "Y", "--user", "daemon")["reprogrammed"]
    assert rig.calls("scrub") == ["D"]
    assert node.ok("post-complete", "--container", "running")["state"] == "released"
    assert rig.opens(node.start("next", "--board", "A")) == "A"


def test_the_recovery_files_rebuild_a_lost_store(node):
    rig, tenant, _ = populate(node)
    for path in node.state.glob("store.db*"):
        path.unlink()
    node.upgrade()
    boards = node.boards()
    assert (boards["A"]["container"], boards["C"]["reason"]) == ("running", "new fan")
    assert rig.opens(tenant) == "A"


def test_the_way_back_keeps_running_containers(node):
    rig, tenant, _ = populate(node)
    node.upgrade()
    later = node.start("later", "--board", "D", "--ip", "X")
    node.command = OldNode.command
    node.fails("io", "bootstrap")
    for path in node.state.glob("store.db*"):
        path.unlink()
    holders = {board["id"]: board["container"] for board in node.ok("bootstrap")["boards"]}
    assert (holders["A"], holders["D"]) == ("running", "later")
    assert (rig.opens(tenant), rig.opens(later)) == ("A", "D")


def test_the_cache_serves_its_images(node):
    Rig(node).cycle("--board", "A", "--ip", "X")
    cached = node.ok("metrics")["cache"]
    node.upgrade()
    assert node.ok("metrics")["cache"] == cached and cached["images"] == 1
    assert node.ok("ip", "prefetch", "X")["images"][0]["fetched"] is False


def test_an_old_waiter_gets_no_board_and_an_old_run_strands_none(node):
    rig = Rig(node, "A")
    run = node.spawn("run", "--container", "run", "--request", "MCP=1", "--", TENANT,
                     stdin=subprocess.PIPE)
    wait_until(lambda: node.leases().get("run", {}).get("state") == "running")
    waiter = node.spawn("pre-start", "--container", "waiter", "--request", "MCP=1", "--wait", 60)
    wait_until(lambda: node.ok("status")["waiters"])
    node.upgrade()

    assert node.ok("bootstrap")["boards"][0]["container"] == "run"
    run.stdin.close()
    assert (run.wait(60), waiter.wait(70)) == (125, 74)
    assert rig.opens(node.start("next", "--request", "MCP=1")) == "A"


def test_the_migration_survives_a_kill_at_every_step(node):
    rig, tenant, bystander = populate(node)
    status = node.ok("status")
    node.upgrade()
    shutil.copytree(node.state, node.dir / "old-state")

    def migrate(*injection):
        shutil.rmtree(node.state)
        shutil.copytree(node.dir / "old-state", node.state)
        return subprocess.run([PROGRAMS / "inject", *injection, *node.argv("status")],
                              capture_output=True, text=True, timeout=120).stderr

    steps = re.findall(r"^step (.*)", migrate("list", "-", "0"), re.MULTILINE)
    # The migration is over before the first process is started, which is for discovery.
    steps = steps[:next(i for i, step in enumerate(steps) if step.startswith("clone"))]
    assert steps.count("pwrite64") > 10
    for step, count in collections.Counter(steps).items():
        for number in range(1, count + 1):
            assert "injected" in migrate("kill", step, str(number))
            assert not losses(node.ok("status"), status), (step, number)
    assert (rig.opens(tenant), rig.opens(bystander)) == ("A", "")


def test_a_program_and_a_plugin_that_were_built_against_it_run_unchanged(node):
    caller = node.dir / "caller"
    subprocess.run(["cc", "-I", RELEASED / "include", "-L", RELEASED / "lib", "-o", caller,
                    CACHE / "last-release/docs/examples/caller.c", "-lfpgalease"], check=True)
    node.configure(f"[type.MCP]\nplugin = {RELEASED}/lib/fpgalease/sim.so\nallowed = 120:0\n")
    node.add_ip("GEMM")
    node.upgrade()
    printed = subprocess.check_output(
        [caller, "c0", "MCP=1:GEMM"], text=True,
        env={"LD_LIBRARY_PATH": f"{PREFIX}/lib", "FPGALEASE_CONFIG": str(node.config)})
    assert "set FPGALEASE_IP=GEMM\n" in printed
    assert node.ok("history")["events"][-1]["event"] == "released"
