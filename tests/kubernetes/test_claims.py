"""What a pod gets for its claims. Two slow loads run in the background of all these tests."""

from datetime import datetime

import pytest
from kubernetes import site
from kubernetes.cluster import VIEW, until
from kubernetes.tenants import PROBE, Tenant, config, container, opened, request

PRIVILEGED = {"securityContext": {"privileged": True}}


@pytest.fixture(scope="module", autouse=True)
def slow_pod(cluster):
    tenant = Tenant(cluster, "patient")
    yield tenant.pod_with("slow", "GEMM", cluster.nodes[0], kind="slow")
    tenant.delete_pods()


@pytest.fixture(scope="module", autouse=True)
def deleted_pod(cluster):
    tenant = Tenant(cluster, "impatient")
    pod = tenant.pod_with("slow", "GEMM", cluster.nodes[1], kind="slow")
    [lease] = until(tenant.leases, "the lease")
    return pod.delete(), lease["container"]


@pytest.fixture(params=["node1", "node2"])
def node(request):
    return request.getfixturevalue(request.param)


def boards(node):
    return {board["id"]: board for board in node.fpgalease("status")["boards"]}


def test_a_pod_opens_its_programmed_board_and_no_other(tenant, node):
    tenant.claim("fpga", [request()], config(ip="GEMM", tags={"commit": "3f2a"}))
    pod = tenant.pod("first", "fpga", node=node, containers=[
        container("main", "fpga"), container("user", "fpga", securityContext={"runAsUser": 1000})
    ]).ready()
    [path] = pod.opens_only_its_boards()
    [lease] = tenant.leases()
    board = boards(node)[lease["boards"][0]]
    assert (board["ip"], board["devices"][0]["path"]) == ("GEMM", path)
    assert lease["tags"] == {"commit": "3f2a", "k8s.claim": "fpga", "k8s.pod": "first"}
    env = pod.environment()
    assert [env[f"FPGALEASE_{name}"] for name in ("LEASE", "BOARDS", "IP", "IP_SHA256")] == [
        lease["container"], board["id"], "GEMM", board["sha256"]]
    assert "No such device or address" in pod.shell(f"(: <>{path}) 2>&1; true", "user")

    tenant.delete_pods()
    assert boards(node)[board["id"]]["state"] == "free"
    assert not any(lease["container"][4:40] in name for name in node.cdi_files())


def test_a_slow_load_delays_no_other_claim(node1):
    events = node1.fpgalease("history")["events"]
    slow = [event["event"] for event in events if event["user"] == "k8s:patient"]
    others = [at for at, event in enumerate(events)
              if event["event"] == "program" and event["user"] != "k8s:patient"]
    ends = [at for at, event in enumerate(events)
            if event["event"] == "program" and event["user"] == "k8s:patient"]
    assert slow and others[0] < min(ends, default=len(events))


def test_devices_are_in_placement_order_with_their_attributes(cluster, tenant, node1):
    tenant.pod_with("load", "FFT", node1).ready()
    tenant.delete_pods()
    ranked = sorted((b for b in boards(node1).values() if b["type"] == "MCP"),
                    key=lambda board: board["rank"])
    assert [board["ip"] for board in ranked][:2] == [None, None]
    until(lambda: [(d["id"], d["ip"]) for d in cluster.offered(node1) if d["type"] == "MCP"] == [
        (board["id"], board["ip"] or "") for board in ranked], "the order")

    labelled = 'device.attributes["label.fpgalease.io"].?pmod.orValue("") == "eth"'
    pod = tenant.pod_with("labelled", "GEMM", node1, kind="lab",
                          where=f'board.name == "bench" && {labelled}').ready()
    assert pod.opens_only_its_boards() == ["/dev/fpga6"]


def test_a_pod_finds_the_node_and_the_board_that_have_its_ip(cluster, tenant, node):
    ip = {"node1": "RARE", "node2": "AES"}[node.name]
    label = f"ip.fpgalease.io/{ip}"
    warm = node.fpgalease("ip", "prefetch", "--type", "MCP", "--load", ip)["images"][0]["board"]
    until(lambda: label in cluster.api.get(f"nodes/{node.name}")["metadata"]["labels"], "the label")

    choices = [{"name": "warm", "deviceClassName": "mcp.fpgalease.io", "selectors": [
        {"cel": {"expression": f'device.attributes["fpgalease.io"].ip == "{ip}"'}}]},
        {"name": "any", "deviceClassName": "mcp.fpgalease.io"}]
    tenant.claim("fpga", [{"name": "board", "firstAvailable": choices}], config(ip=ip))
    preference = {"weight": 100, "preference": {
        "matchExpressions": [{"key": label, "operator": "Exists"}]}}
    pod = tenant.pod("steered", "fpga", affinity={"nodeAffinity": {
        "preferredDuringSchedulingIgnoredDuringExecution": [preference]}}).ready()
    [lease] = tenant.leases()
    assert (pod.get()["spec"]["nodeName"], lease["boards"]) == (node.name, [warm])
    assert site.loads(node, lease["container"]) == []
    until(lambda: label not in cluster.api.get(f"nodes/{node.name}")["metadata"]["labels"],
          "the label of a board in use to go")


def test_each_container_opens_the_boards_of_the_requests_that_it_lists(tenant, node):
    tenant.claim("big", [request("pair", count=2), request("single")],
                 config("pair", ip="GEMM"), config("single", ip="LZO"))
    tenant.claim("small", [request()], config(ip="FFT"))
    pod = tenant.pod("many", "big", "small", node=node, containers=[
        container("main", "big", "small"), container("pair", {"name": "big", "request": "pair"}),
        container("small", "small"), container("none")]).ready()

    env = pod.environment()
    requests = "BIG_PAIR", "BIG_SINGLE", "SMALL_BOARD"
    assert [env[f"FPGALEASE_IP_{name}"] for name in requests] == ["GEMM", "LZO", "FFT"]
    pair, single, small = (sorted(env[f"FPGALEASE_DEVICES_{name}"].split(",")) for name in requests)
    assert pod.opens() == sorted(pair + single + small) == [f"/dev/fpga{n}" for n in range(4)]
    assert pod.opens("pair") == pair and len(pair) == 2
    assert pod.opens("small") == small
    assert pod.opens("none") == []


def test_two_pods_share_a_claim_until_the_last_has_gone(tenant, node1):
    first = tenant.pod_with("first", "GEMM", node1).ready()
    second = tenant.pod("second", "first").ready()
    board = first.opens_only_its_boards()
    assert second.opens() == board
    first.delete().gone()
    assert second.opens() == board and len(tenant.leases()) == 1


def test_the_lease_stays_while_no_container_runs(tenant, node1):
    def assert_lease_stays():
        node1.fpgalease("bootstrap")
        [now] = tenant.leases()
        assert (now["container"], now["since"]) == (lease["container"], lease["since"])
        outsider = node1.attempt("fpgalease", "acquire", "--board", lease["boards"][0])
        assert outsider.returncode == 75, outsider

    def state(kind, index):
        return (pod.get()["status"].get(kind) or [{"state": {}}] * 2)[index]["state"]

    tenant.claim("fpga", [request()], config(ip="GEMM"))
    pod = tenant.pod("restarts", "fpga", node=node1, initContainers=[
        container("uses", "fpga", script="true"),
        container("gap", script="until [ -e /go ]; do sleep 0.1; done; sleep 1")
    ], containers=[container("main", "fpga", script=f"{PROBE}; exit 1")])
    until(lambda: "running" in state("initContainerStatuses", 1), "the second init container")
    [lease] = tenant.leases()
    assert_lease_stays()

    pod.shell("touch /go", "gap")
    until(lambda: pod.get()["status"]["containerStatuses"][0]["restartCount"]
          and "running" not in state("containerStatuses", 0), "a second crash")
    assert_lease_stays()
    assert opened(tenant.api.log(pod.name, tenant.name)) == [
        boards(node1)[lease["boards"][0]]["devices"][0]["path"]]


def test_each_mistake_gives_one_clear_event_and_holds_no_board(tenant, node1, node2):
    mistakes = [
        (node1, [request()], [config(ip="NOPE")], ["NOPE", "(no-image)"]),
        (node1, [request()], [config(ip="EMPTY")], ["EMPTY", "(not-an-image)"]),
        (node1, [request()], [config(image="GEMM")], ['unknown field "image"', "{ip: GEMM"]),
        (node1, [request()], [config(ip="../../etc/passwd")], ["(argument)"]),
        (node1, [request(kind="lab")], [config(ip="BURNT")], ["cable is loose", "(vendor-failed)"]),
        (node2, [request("good"), request("bad")], [config(ip="GEMM"), config("bad", ip="NOPE")],
         ["request bad:", "(no-image)"])]
    pods = [tenant.pod(f"mistake{n}", tenant.claim(f"mistake{n}", requests, *configs), node=node)
            for n, (node, requests, configs, _) in enumerate(mistakes)]
    for pod, (*_, words) in zip(pods, mistakes):
        [event] = pod.prepare_failures()
        assert all(word in event for word in words), event
    assert tenant.leases() == []


def test_a_privileged_pod_opens_only_what_it_claims(cluster, tenant, node):
    tenant.claim("fpga", [request()], config(ip="GEMM"))
    holder = tenant.pod("holder", "fpga", node=node,
                        containers=[container("main", "fpga", **PRIVILEGED)]).ready()
    stranger = tenant.pod("stranger", node=node, containers=[container(**PRIVILEGED)]).ready()
    holder.opens_only_its_boards()

    log = cluster.api.log(site.driver_pod(cluster, node)["metadata"]["name"], "fpgalease")
    guarded = VIEW == "v2" and node.name == "node1"
    assert ("a privileged pod without a claim can open the boards" in log) == (not guarded), log
    if guarded or node.runtime == "fpgalease-runtime":
        assert stranger.opens() == []
    else:
        assert len(stranger.opens()) == site.BOARDS


def test_a_container_whose_lease_has_ended_does_not_start(tenant, node):
    first = tenant.pod_with("first", "GEMM", node).ready()
    [lease] = tenant.leases()
    node.fpgalease("release", "--lease", lease["container"])
    assert first.opens() == []
    second = tenant.pod("second", "first")
    assert lease["container"] in until(lambda: second.warnings("Failed"), "the failure")[0]
    assert {lease["state"] for lease in tenant.leases()} <= {"releasing"}


def test_admin_access_leaves_the_holders_board_alone(new_tenant, node1):
    tenant, admin = new_tenant(), new_tenant({"resource.kubernetes.io/admin-access": "true"})
    where = 'board.id == "lab7"'
    holder = tenant.pod_with("holder", "GEMM", node1, kind="lab", where=where).ready()
    calls, leases = site.lab_calls(node1), tenant.leases()
    watcher = admin.pod_with("watcher", "LZO", node1, kind="lab", where=where, adminAccess=True)
    assert watcher.ready().opens() == [] and admin.leases() == []
    admin.delete_pods()
    assert (site.lab_calls(node1), tenant.leases()) == (calls, leases)
    assert holder.opens() == ["/dev/fpga7"]


def test_each_namespace_is_a_user_for_scrubs_and_quotas(new_tenant, node2):
    def scrubs_for(tenant, name):
        before = site.lab_calls(node2).count("scrub lab7")
        tenant.pod_with(name, "GEMM", node2, kind="lab", where='board.id == "lab7"').ready()
        return site.lab_calls(node2).count("scrub lab7") - before

    ann, bob = new_tenant(), new_tenant()
    scrubs_for(ann, "first")
    ann.delete_pods()
    assert scrubs_for(ann, "again") == 0
    ann.delete_pods()
    assert scrubs_for(bob, "other") == 1
    [event] = bob.pod_with("greedy", "GEMM", node2, kind="lab").prepare_failures()
    assert "(quota)" in event


def test_an_extended_resource_gets_the_ip_of_its_class(tenant):
    old = container(resources={"limits": {"example.com/fpga": 2}})
    pod = tenant.pod("old", containers=[old]).ready()
    assert len(pod.opens_only_its_boards()) == 2
    assert pod.environment()["FPGALEASE_IP"] == "LZO"


def test_a_pod_that_is_deleted_during_its_load_leaves_no_lease(deleted_pod, node2):
    pod, lease = deleted_pod
    pod.gone()
    assert lease not in [each["container"] for each in node2.fpgalease("status")["leases"]]
    assert site.loads(node2, lease) == []


def test_a_slow_load_runs_once_shows_its_progress_and_wakes_its_pod(slow_pod, node1):
    events = slow_pod.ready().prepare_failures()
    assert all("not ready yet (programming, " in event for event in events), events
    slow_pod.opens_only_its_boards()
    [load] = site.loads(node1, slow_pod.environment()["FPGALEASE_LEASE"])
    assert load["duration_ms"] > 45_000
    # Without the annotation, the kubelet would try again over 30 s after the load.
    pod = slow_pod.get()
    assert "fpgalease.io/woken" in pod["metadata"]["annotations"]
    started = pod["status"]["containerStatuses"][0]["state"]["running"]["startedAt"]
    delay = datetime.fromisoformat(started) - datetime.fromisoformat(load["time"])
    assert delay.total_seconds() < 30
