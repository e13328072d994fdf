"""All tests share one cluster. node1 has plain runc and the default guard. node2 has no guard, and
fpgalease-runtime in place of runc."""

import itertools
import re

import pytest
from kubernetes import site
from kubernetes.cluster import DRIVER, Cluster
from kubernetes.tenants import Tenant

NUMBERS = itertools.count(1)
HARMLESS = re.compile(r"^I|filesystem info|watcher\.go")


@pytest.fixture(scope="session")
def cluster():
    if not DRIVER.exists():
        pytest.skip("building the driver and fetching Kubernetes need go and micromamba")
    cluster = Cluster("runc", "fpgalease-runtime")
    try:
        for node, guard in zip(cluster.nodes, ("auto", "none")):
            site.set_up(node, guard)
        cluster.up()
        site.install(cluster)
        yield cluster
    finally:
        cluster.down()


@pytest.fixture
def node1(cluster):
    return cluster.nodes[0]


@pytest.fixture
def node2(cluster):
    return cluster.nodes[1]


@pytest.fixture
def new_tenant(cluster):
    """Makes namespaces. Once their pods are deleted, they must hold no lease."""
    made = []

    def make(labels=None):
        made.append(Tenant(cluster, f"team{next(NUMBERS)}", labels))
        return made[-1]

    yield make
    for tenant in made:
        tenant.delete_pods()
        assert tenant.leases() == []


@pytest.fixture
def tenant(new_tenant):
    return new_tenant()


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    """Adds the last complaints of the kubelets and drivers to the report of a failure."""
    report = (yield).get_result()
    if report.failed and "cluster" in item.funcargs:
        disk = item.funcargs["cluster"].disk
        for log in [*disk.glob("*/kubelet.log"), *disk.glob("*/var/log/pods/fpgalease_*/*/*")]:
            lines = [line[:400] for line in log.read_text(errors="replace").splitlines()
                     if not HARMLESS.search(line)]
            report.sections.append((str(log.relative_to(disk)), "\n".join(lines[-6:])))
