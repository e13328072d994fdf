import shutil
import socket
import subprocess

import pytest

from support.paths import CGROUPS, VIEW
from support.users import add_users
from yarn import hadoop
from yarn.jobs import TYPES, BoardNode, Job

# Each cgroup version runs both Hadoop versions and both executors, and each executor runs on both
# Hadoop versions.
EXECUTOR_OF_LINE = {
    "v1": {"3.3": "Default", "3.4": "Linux"},
    "v2": {"3.3": "Linux", "3.4": "Default"},
}[VIEW]
ONLY_FOR = {
    "test_default_executor.py": "Default", "test_linux_executor.py": "Linux",
    "test_setup.py": "Linux",  # the same code serves both, and each case costs a NodeManager
}


def pytest_collection_modifyitems(items):
    """Drops the cases that would run a file of ONLY_FOR under the other executor."""
    items[:] = [item for item in items if item.path.name not in ONLY_FOR
                or EXECUTOR_OF_LINE[item.callspec.params["cluster"]] == ONLY_FOR[item.path.name]]


@pytest.fixture(scope="session")
def host():
    """The node that the NodeManagers run on. Its mounts end with the sandbox."""
    hadoop.mount_jars()
    add_users(hadoop.HOME)
    (hadoop.HOME / "hosts").write_text(f"127.0.0.1 localhost {socket.gethostname()}\n")
    subprocess.run(["mount", "--bind", hadoop.HOME / "hosts", "/etc/hosts"], check=True)
    (hadoop.HOME / "node").mkdir()
    host = BoardNode(hadoop.HOME / "node")
    yield host
    host.close()


@pytest.fixture(scope="session", params=EXECUTOR_OF_LINE,
                ids=lambda line: f"{line}-{EXECUTOR_OF_LINE[line]}")
def cluster(request, host):
    """Its resource-types.xml is exported from a node that has every name the tests use."""
    host.reset("[type.FIRST]\nplugin = sim\nallowed = 123:0\n" + TYPES)
    host.ok("bootstrap")
    cluster = hadoop.Cluster(request.param, host.export("yarn-resources"))
    host.reset()
    host.ok("bootstrap")
    yield cluster
    cluster.kill()


class Managers:
    """Keeps one NodeManager at a time, and the usual one from test to test."""

    def __init__(self, cluster, host):
        self.cluster, self.node = cluster, host
        self.current = self.usual = None

    def make(self, resources=None, site=()):
        self.stop()
        self.current = hadoop.NodeManager(
            self.cluster, EXECUTOR_OF_LINE[self.cluster.line],
            resources or self.node.export("yarn-resources"),
            {"test.cgroup-parent": CGROUPS / "hadoop-yarn", **dict(site)},
        )
        return self.current

    def get_usual(self):
        if not self.usual or self.usual.process.poll() is not None:
            self.usual = self.make().start()
        return self.usual

    def stop(self):
        if self.current:
            self.current.kill()
            shutil.rmtree(self.current.dir)
            self.current = None


@pytest.fixture(scope="session")
def managers(cluster, host):
    managers = Managers(cluster, host)
    yield managers
    managers.stop()


@pytest.fixture
def manager(managers):
    return managers.get_usual()


@pytest.fixture
def job(managers, host):
    """Asks the ResourceManager for a container. Afterwards no lease may be left."""
    jobs = []

    def ask(resources=(), **options):
        jobs.append(Job(managers.current, host, dict(resources), **options))
        return jobs[-1]

    yield ask
    host.let_go("program")
    host.let_go("scrub")
    print(managers.current.log()[-12000:])  # shown if the test failed
    for each in jobs:
        each.close()
    host.wait_until_idle()
    assert {board["state"] for board in host.boards().values()} == {"free"}
