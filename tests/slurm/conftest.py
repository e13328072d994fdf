"""Each module has a cluster of two nodes, which its SETTINGS amend. Each test has new boards."""

import os
import shutil
import stat
import subprocess
import tempfile
from pathlib import Path

import pytest
from support.node import TWO_TYPES, Node
from support.paths import CGROUPS, VIEW
from support.users import add_users, remove_users

from .cluster import PLUGIN, Cluster

SECOND_NODE = "[type.MCP]\nplugin = sim\nallowed = 123:0\n"


def exported(directory, types):
    """A node's Gres= and gres.conf, as the command prints them."""
    with tempfile.TemporaryDirectory(dir="/run") as path:
        node = Node(Path(path)).configure(types)
        text = node.run("export", "slurm-gres").stdout
        node.close()
    # Slurm's own limits: a device that only jobs which ask for it may open.
    return text.split("Gres=")[1].split()[0] + ",nic:1", text + f"Name=nic File={directory}/nic\n"


@pytest.fixture(scope="module")
def cluster(request):
    if VIEW == "v2" and not Path("/proc/self/cgroup").read_text().startswith("0::"):
        pytest.skip("slurmd refuses cgroup v2 on a host that also has v1 hierarchies")
    assert PLUGIN.exists(), "this build was configured without libslurm-dev; remove it"
    # Slurm's name lookups ask for an address that is configured, which 127.0.0.1 is not.
    subprocess.run(["ip", "address", "replace", "127.0.0.2/8", "dev", "lo"], check=True)
    (CGROUPS / "system.slice").mkdir(exist_ok=True)
    directory = Path(tempfile.mkdtemp(prefix="slurm", dir="/run"))
    directory.chmod(0o755)
    os.mknod(directory / "nic", stat.S_IFCHR | 0o644, os.makedev(125, 0))
    add_users(directory)
    nodes = {"n1": exported(directory, TWO_TYPES), "n2": exported(directory, SECOND_NODE)}
    cluster = Cluster(directory, nodes, getattr(request.module, "SETTINGS", ""))
    try:
        cluster.start()
        yield cluster
    finally:
        cluster.stop()
        remove_users()
        shutil.rmtree(directory)


def configure(node, name, types=TWO_TYPES, **fpga):
    """On v2 Slurm's device programs are exclusive, so the fence is a guard above them."""
    if VIEW == "v2":
        fpga["guard"] = f"system.slice/{name}_slurmstepd.scope"
    return node.configure(types, **fpga)


@pytest.fixture
def slurm(cluster, node):
    """The cluster, with `node` as n1, where jobs go first, and `.second` as n2."""
    second = node.dir / f"{node.dir.name}-n2"
    second.mkdir()
    cluster.second = configure(Node(second), "n2", SECOND_NODE)
    cluster.configure = lambda *types, **fpga: configure(node, "n1", *types, **fpga)
    for name, each in (("n1", cluster.configure()), ("n2", cluster.second)):
        each.add_ip("GEMM", "FFT")
        cluster.plug(name, f"config={each.config}")
    yield cluster
    for log in cluster.dir.glob("**/*.log"):
        print(f"---- {log}\n{log.read_text()}")
        log.write_text("")
    cluster.reset()
    cluster.second.close()
