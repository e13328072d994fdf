"""What the Kubernetes driver adds to a pod's start, what it uses when idle, and 100 pods at once.

    tests/sandbox v1|v2 build/plain /usr/bin/python3 tests/bench/pods.py

Needs tests/kubernetes/prepare. The cluster has two nodes with four simulated boards each.
"""

import os
import statistics
import sys
import time
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from kubernetes.cluster import DRIVER, VIEW, Cluster, Node, until  # noqa: E402
from kubernetes.tenants import Pod, Tenant, config, container, request  # noqa: E402

PODS = 100
ROUNDS = 9
IDLE_S = 15
IPS = "GEMM", "LZO", "FFT"
CONFIG = """
[fpga]
enabled = true
state_dir = /var/lib/fpgalease
ip_repository = /var/lib/images

[type.MCP]
plugin = sim
allowed = /dev/fpga[0-3]
initial_ip = GEMM
program_ms = 100
"""
# It fails unless it can open exactly one board, which no other pod has marked as its own meanwhile.
JOB = """
cd /host/dev
mine=$(for board in fpga[0-3]; do (: <>$board) 2>&1 | grep -q 'No such device' && echo $board; done)
[ "/dev/$mine" = "$FPGALEASE_DEVICES" ] && mkdir held-$mine && sleep 0.3 && rmdir held-$mine
"""


def judge(measure: str, value: float, limit: float, digits: int = 0) -> None:
    print(f"{measure:44}{value:8.{digits}f}   at most {limit}{', missed' if value > limit else ''}")


def pod_from_template(tenant: Tenant, name: str, ip: str, **spec: Any) -> Pod:
    claims = [{"name": "fpga", "resourceClaimTemplateName": ip.lower()}]
    return tenant.pod(name, "fpga", resourceClaims=claims, **spec)


def start_times(tenant: Tenant, node: Node) -> None:
    def start(kind: str, number: int) -> float:
        name, began = f"{kind}{number}", time.perf_counter()
        pod = (pod_from_template(tenant, name, "GEMM", node=node) if kind == "warm"
               else tenant.pod(name, node=node))
        pod.watch_until_ready()
        return time.perf_counter() - began

    times: dict[str, list[float]] = {"plain": [], "warm": []}
    for number in range(ROUNDS):
        if number % 3 == 0:
            # The node has four boards. The first pod after freeing them is not timed.
            tenant.delete_pods()
            start("warm", ROUNDS + number)
        for kind in sorted(times, reverse=number % 2 == 0):
            # A kubelet looks at its containers once a second, and the last pod became Ready at such
            # a look. So the starts of both kinds are spread evenly over that second.
            time.sleep(number / ROUNDS)
            times[kind].append(start(kind, number))
    tenant.delete_pods()
    plain, warm = (statistics.mean(each) for each in times.values())
    print(f"{f'Until Ready, no claim, mean of {ROUNDS} (s)':44}{plain:8.2f}")
    print(f"{'Until Ready, a warm board (s)':44}{warm:8.2f}")
    judge("Ratio", warm / plain, 1.25, 2)


def crowd(cluster: Cluster, tenant: Tenant) -> None:
    def phases() -> list[str]:
        time.sleep(1)
        found = [pod["status"]["phase"] for pod in cluster.api.items("pods", tenant.name)]
        return found if set(found) <= {"Succeeded", "Failed"} else []

    began = time.perf_counter()
    for number in range(PODS):
        pod_from_template(tenant, f"job{number}", IPS[number % len(IPS)], restartPolicy="Never",
                          containers=[container("main", "fpga", script=JOB)])
    succeeded = until(phases, "the pods to finish", 900).count("Succeeded")
    print(f"{f'{PODS} pods over 8 boards (s)':44}{time.perf_counter() - began:8.0f}")
    judge("Pods that failed or shared a board", PODS - succeeded, 0)
    judge("Claims that could not be prepared at once", len(cluster.api.items(
        "events?fieldSelector=reason=FailedPrepareDynamicResources", tenant.name)), 0)
    judge("Leases left", len(tenant.leases()), 0)
    judge("CDI files left", sum(len(node.cdi_files()) for node in cluster.nodes), 0)


def usage(node: Node) -> tuple[float, float]:
    """CPU seconds so far and resident megabytes, of the driver and the commands that it runs."""
    driver = node.driver_pid()
    pids = [str(driver)]
    for thread in Path(f"/proc/{driver}/task").iterdir():
        pids += (thread / "children").read_text().split()
    ticks = pages = 0
    for pid in pids:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        ticks += sum(map(int, fields[11:15]))
        pages += int(fields[21])
    return ticks / os.sysconf("SC_CLK_TCK"), pages * os.sysconf("SC_PAGESIZE") / 1e6


def idle(node: Node) -> None:
    before, _ = usage(node)
    time.sleep(IDLE_S)
    after, megabytes = usage(node)
    judge(f"The idle driver, over {IDLE_S} s (cores)", (after - before) / IDLE_S, 0.01, 4)
    judge("Its resident memory (MB)", megabytes, 60)


def main() -> None:
    cluster = Cluster("runc", "runc")
    try:
        for node in cluster.nodes:
            node.write("/etc/fpgalease/node-resource.ini", CONFIG)
            for ip in IPS:
                node.write(f"/var/lib/images/{ip}.bin", f"{ip} bits")
        cluster.up()
        for node in cluster.nodes:
            node.import_image(DRIVER.with_suffix(".tar"))
        cluster.install_chart("classes.mcp.type=MCP")
        until(lambda: all(cluster.offered(node) for node in cluster.nodes), "the boards")
        tenant = Tenant(cluster, "bench")
        for ip in IPS:
            tenant.claim(ip.lower(), [request()], config(ip=ip), template=True)

        print(f"Kubernetes on cgroup {VIEW}, load average {os.getloadavg()[0]:.1f}")
        start_times(tenant, cluster.nodes[0])
        crowd(cluster, tenant)
        idle(cluster.nodes[0])
    finally:
        cluster.down()


if __name__ == "__main__":
    main()
