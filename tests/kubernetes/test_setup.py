"""The chart, the host service and the manual. These tests leave the cluster without the suite's
classes, so they come last."""

import re
import shlex

import pytest
from kubernetes import site
from kubernetes.api import Api, ApiError
from kubernetes.cluster import API_ADDRESS, CHART, DRIVER, SOURCE, is_ready, until
from support.paths import PROGRAMS

UNIT = SOURCE / "integrations/kubernetes/fpgalease-kubernetes.service"


def uninstall(cluster):
    cluster.run("helm", "uninstall", "fpgalease", "--namespace=fpgalease", "--ignore-not-found")
    for node in cluster.nodes:
        until(lambda: not node.driver_pid(), "the driver to stop")


def test_a_nodes_driver_can_change_nothing_but_its_own(cluster, tenant, node1, node2):
    pod = site.driver_pod(cluster, node1)["metadata"]
    token = cluster.api.call("POST", "serviceaccounts/fpgalease/token", "fpgalease", {"spec": {
        "boundObjectRef": {"kind": "Pod", "name": pod["name"], "uid": pod["uid"]}}})
    driver = Api(API_ADDRESS, cluster.certificate, token["status"]["token"])
    tenant.pod("near", node=node1).ready()
    tenant.pod("far", node=node2).ready()
    [theirs] = cluster.api.items("resourceslices?fieldSelector=spec.nodeName=node2")
    label = {"metadata": {"labels": {"ip.fpgalease.io/X": "true"}}}
    woken = {"metadata": {"annotations": {"fpgalease.io/woken": "now"}}}

    driver.call("PATCH", "nodes/node1?dryRun=All", body=label)
    driver.call("PATCH", "pods/near/status?dryRun=All", tenant.name, woken)
    for method, what, namespace, body in [
        ("PATCH", "nodes/node2", "", label),
        ("PATCH", "nodes/node1", "", {"metadata": {"labels": {"zone": "a"}}}),
        ("PATCH", "nodes/node1", "", {"metadata": {"labels": {"kubernetes.io/os": None}}}),
        ("PATCH", "nodes/node1", "", {"spec": {"unschedulable": True}}),
        ("PATCH", "pods/far/status", tenant.name, woken),
        ("PATCH", "pods/near/status", tenant.name, {"status": {"message": "x"}}),
        ("PATCH", "pods/near", tenant.name, woken),
        ("DELETE", f"resourceslices/{theirs['metadata']['name']}", "", None),
        ("GET", "secrets", tenant.name, None),
    ]:
        with pytest.raises(ApiError, match="the driver may change only|is forbidden"):
            driver.call(method, what + "?dryRun=All" * (method != "GET"), namespace, body)


def test_a_mistyped_value_is_refused(cluster):
    done = cluster.attempt("helm", "template", CHART, "--kube-version=1.34.0",
                           "--set=classes.mcp.typ=MCP")
    assert done.returncode != 0 and "typ" in done.stderr


def test_pods_run_on_through_an_upgrade_and_an_uninstall(cluster, tenant, node1):
    pod = tenant.pod_with("runs", "GEMM", node1).ready()
    board, leases = pod.opens_only_its_boards(), tenant.leases()
    old = node1.driver_pid()
    cluster.install_chart(*site.CLASSES, "daemonSet.resources.requests.cpu=20m")
    until(lambda: node1.driver_pid() not in (0, old), "the new driver")
    site.await_driver(cluster, node1)
    tenant.pod_with("later", "LZO", node1).ready().delete().gone()

    uninstall(cluster)
    assert (pod.opens(), tenant.leases()) == (board, leases)
    assert cluster.api.items("deviceclasses") == []
    pod.delete()
    cluster.install_chart(*site.CLASSES)
    site.await_driver(cluster, node1)
    pod.hurry(lambda: not pod.get())


def test_the_log_says_why_a_node_offers_no_board(cluster, node1):
    def log():
        pod = site.driver_pod(cluster, node1)
        return pod and is_ready(pod) and cluster.api.log(pod["metadata"]["name"], "fpgalease") or ""

    uninstall(cluster)
    cluster.install_chart(*site.CLASSES, "host.fpgalease=/opt/fpgalease")
    until(lambda: re.search("no board is on offer: .*/opt/fpgalease: No such file", log()), "why")
    until(lambda: not cluster.offered(node1), "the boards to be withdrawn")


def test_a_type_that_begins_to_fail_keeps_no_other_from_being_offered(cluster, node1):
    uninstall(cluster)
    until(lambda: not cluster.offered(node1), "the boards to be withdrawn")
    node1.write("/var/lib/orders/boards", "")
    failing = f"[type.BAD]\nplugin = {PROGRAMS}/unruly.so\norders = /var/lib/orders\n"
    with node1.edited_file(lambda text: text + failing):
        node1.fpgalease("bootstrap")
        node1.write("/var/lib/orders/discover", "fail")
        assert node1.attempt("fpgalease", "bootstrap").returncode != 0
        cluster.install_chart(*site.CLASSES)
        site.await_driver(cluster, node1)
        site.await_offers(cluster)


def test_the_units_command_serves_pods_with_the_kubelets_identity(cluster, tenant, node1):
    uninstall(cluster)
    cluster.install_chart(*site.CLASSES, "daemonSet.enabled=false")
    assert cluster.api.items("daemonsets") == []
    command = shlex.split(re.search(r"(?m)^ExecStart=(.*)", UNIT.read_text())[1])
    node1.run("install", DRIVER, command[0])
    assert node1.attempt("systemd-analyze", "verify", "--man=no", UNIT).returncode == 0

    hang = node1.file("/var/lib/lab/hang-program")
    hang.touch()
    node1.fpgalease("acquire", "--lease=k8s-uid-board", f"--user=k8s:{tenant.name}",
                    "--tag=k8s.claim=gone", "--request=MCP")
    node1.start(*command)
    until(lambda: not tenant.leases(), "the lease whose claim is gone to be released")
    log = node1.disk / f"{DRIVER.name}.log"
    until(lambda: "without a claim" in log.read_text(), "the kubelet to register the driver")
    pod = tenant.pod_with("served", "AES", node1, kind="lab")
    assert "not ready yet" in pod.prepare_failures()[0]
    hang.unlink()
    pod.ready().opens_only_its_boards()
    assert "fpgalease.io/woken" in pod.get()["metadata"]["annotations"]
    tenant.delete_pods()

    def labels():
        return [label for label in cluster.api.get("nodes/node1")["metadata"]["labels"]
                if label.startswith("ip.fpgalease.io/")]

    until(lambda: "ip.fpgalease.io/AES" in labels(), "the label")
    node1.kill(DRIVER.name, 15)
    assert labels() == []


def test_the_manual_leads_to_a_first_pod(cluster, tmp_path):
    uninstall(cluster)
    page = (SOURCE / "docs/kubernetes.md").read_text()
    build, load, *steps = re.findall(r"(?ms)^```sh\n(.*?)^```", page)
    # `prepare` ran this one, since it needs the network.
    assert build == "integrations/kubernetes/build-image\n"
    (tmp_path / "integrations").symlink_to(SOURCE / "integrations")
    for node in cluster.nodes:
        node.run("sh", "-ec", f"cd {DRIVER.parent}\n{load}")
    output = "".join(cluster.run("sh", "-ec", step, cwd=tmp_path) for step in steps)
    for line in re.search(r"(?ms)^```text\n(.*?)^```", page)[1].splitlines():
        assert re.search(re.escape(line).replace("…", r"\S+"), output), output
    until(lambda: not any(map(site.leases_of_claims, cluster.nodes)), "the board to be free")
