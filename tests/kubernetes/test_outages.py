"""Boards that go out of service, and programs and nodes that die."""

import os

import pytest
from kubernetes import site
from kubernetes.cluster import is_ready, until

LAB7 = {"kind": "lab", "where": 'board.id == "lab7"'}


def offered(cluster, node):
    return {device["id"] for device in cluster.offered(node)}


def assert_all_agree(cluster):
    try:
        until(lambda: not site.disagreements(cluster), "claims, leases and files to agree")
    except AssertionError:
        assert site.disagreements(cluster) == []


def kill_driver(cluster, node):
    """Also has the DaemonSet make a new pod, which spares the test a restart's back-off."""
    pod = site.driver_pod(cluster, node)["metadata"]["name"]
    os.kill(node.driver_pid(), 9)
    cluster.api.call("DELETE", f"pods/{pod}", "fpgalease")


def scrubbing_at_release(node):
    return node.edited_file(lambda text: text.replace("[type.LAB]", "[type.LAB]\nscrub = always"))


def test_a_board_that_is_leased_outside_is_not_offered_and_comes_back(cluster, tenant, node1):
    node1.fpgalease("acquire", "--lease", "outside", "--board", "lab7")
    until(lambda: "lab7" not in offered(cluster, node1), "the board to be withdrawn")
    pod = tenant.pod_with("waits", "GEMM", node1, **LAB7)
    until(lambda: pod.warnings("FailedScheduling"), "the scheduler's verdict")
    node1.fpgalease("release", "--lease", "outside")
    assert pod.ready().opens() == ["/dev/fpga7"]


def test_a_missing_board_or_a_broken_file_is_not_offered_and_comes_back(cluster, node1):
    node1.run("mv", "/dev/fpga3", "/dev/unplugged")
    node1.fpgalease("bootstrap")
    until(lambda: len(offered(cluster, node1)) == site.BOARDS - 1, "the board to be withdrawn")
    node1.run("mv", "/dev/unplugged", "/dev/fpga3")

    with node1.edited_file(lambda text: text + "[nonsense\n"):
        until(lambda: not offered(cluster, node1), "all boards to be withdrawn")
        driver = site.driver_pod(cluster, node1)["metadata"]["name"]
        assert "node-resource.ini:" in cluster.api.log(driver, "fpgalease")
    site.await_offers(cluster)


def test_the_driver_is_killed_in_prepare(cluster, tenant, node1):
    hang = node1.file("/var/lib/lab/hang-program")
    hang.touch()
    before = site.lab_calls(node1).count("program lab7 FFT")
    pod = tenant.pod_with("loading", "FFT", node1, **LAB7)
    until(lambda: site.lab_calls(node1).count("program lab7 FFT") > before, "the load to begin")
    kill_driver(cluster, node1)
    site.await_driver(cluster, node1)
    hang.unlink()
    pod.hurry(lambda: is_ready(pod.get()))
    assert pod.opens() == ["/dev/fpga7"]
    assert site.lab_calls(node1).count("program lab7 FFT") == before + 1
    assert_all_agree(cluster)


def test_the_driver_is_killed_in_unprepare(cluster, tenant, node1):
    hang = node1.file("/var/lib/lab/hang-scrub")
    with scrubbing_at_release(node1):
        pod = tenant.pod_with("ending", "GEMM", node1, **LAB7).ready()
        hang.touch()
        calls = len(site.lab_calls(node1))
        pod.delete()
        until(lambda: site.lab_calls(node1)[calls:] == ["scrub lab7"], "the scrub to begin")
        kill_driver(cluster, node1)
        until(lambda: not node1.attempt("pgrep", "-f", "lab scrub").stdout, "the scrub to die")
        hang.unlink()
        site.await_driver(cluster, node1)
        pod.hurry(lambda: not pod.get())
        assert_all_agree(cluster)
    assert tenant.pod_with("next", "GEMM", node1, **LAB7).ready().opens() == ["/dev/fpga7"]
    assert site.lab_calls(node1)[calls:].count("scrub lab7") >= 2


def test_a_pod_is_deleted_by_force_while_the_driver_is_down(cluster, tenant, node2):
    stays = tenant.pod_with("stays", "GEMM", node2).ready()
    goes = tenant.pod_with("goes", "GEMM", node2, **LAB7).ready()
    cluster.install_chart(*site.CLASSES, r"daemonSet.nodeSelector.kubernetes\.io/hostname=node1")
    until(lambda: not node2.driver_pid(), "the driver to stop")
    goes.delete(force=True)
    cluster.api.call("DELETE", "resourceclaims/goes", tenant.name)
    until(lambda: not cluster.api.get("resourceclaims/goes", tenant.name), "the claim to go")
    assert len(tenant.leases()) == 2

    # The scrub of the board that was left behind holds up no other pod.
    hang, calls = node2.file("/var/lib/lab/hang-scrub"), len(site.lab_calls(node2))
    with scrubbing_at_release(node2):
        hang.touch()
        cluster.install_chart(*site.CLASSES)
        until(lambda: site.lab_calls(node2)[calls:] == ["scrub lab7"], "the scrub to begin")
        tenant.pod_with("new", "GEMM", node2).ready()
        hang.unlink()
        assert_all_agree(cluster)
    assert sorted(lease["tags"]["k8s.pod"] for lease in tenant.leases()) == ["new", "stays"]
    stays.opens_only_its_boards()
    for node in cluster.nodes:
        site.await_driver(cluster, node)


def test_the_kubelet_and_containerd_restart(cluster, tenant, node1):
    pod = tenant.pod_with("old", "GEMM", node1).ready()
    board, [lease] = pod.opens_only_its_boards(), tenant.leases()
    node1.kill("kubelet")
    node1.kill("containerd")
    node1.start_containerd()
    node1.start_kubelet()
    new = tenant.pod_with("new", "LZO", node1).ready()
    assert new.opens_only_its_boards() != board == pod.opens()
    assert tenant.pod("sharer", "old").ready().opens() == board
    assert len(site.loads(node1, lease["container"])) <= 1 and len(tenant.leases()) == 2
    assert_all_agree(cluster)


def test_the_node_reboots(cluster, tenant, node1):
    pod = tenant.pod_with("survivor", "GEMM", node1).ready()
    board = pod.opens_only_its_boards()
    node1.power_off()
    node1.power_on()
    assert node1.cdi_files() == []
    node1.start_kubelet()
    until(node1.is_ready, "the node")
    pod.hurry(lambda: pod.get()["status"]["containerStatuses"][0]["restartCount"])
    assert pod.ready().opens_only_its_boards() == board
    assert_all_agree(cluster)


@pytest.mark.parametrize("taints", ["false", "true"])
def test_a_drained_or_quarantined_board_is_not_offered_until_it_is_resumed(
        cluster, tenant, node2, taints):
    if taints == "true":
        cluster.gates += ",DRADeviceTaints=true"
        cluster.restart_control_plane()
    holder = tenant.pod_with("holder", "GEMM", node2, **LAB7).ready()
    node2.fpgalease("drain", "lab7")
    sickness = node2.file("/var/lib/lab/fail-health-lab6")
    sickness.touch()
    node2.fpgalease("bootstrap")
    until(lambda: not offered(cluster, node2) & {"lab6", "lab7"}, "the boards to be withdrawn")
    assert holder.opens() == ["/dev/fpga7"]
    tenant.delete_pods()

    pod = tenant.pod_with("waits", "GEMM", node2, kind="lab")
    until(lambda: pod.warnings("FailedScheduling"), "the scheduler's verdict")
    sickness.unlink()
    node2.fpgalease("resume", "lab6")
    assert pod.ready().opens() == ["/dev/fpga6"]
    node2.fpgalease("resume", "lab7")
    site.await_offers(cluster)
