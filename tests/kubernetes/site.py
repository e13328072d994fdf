"""How the nodes under test are set up, and what must be true of them when nothing is going on."""

from kubernetes.cluster import DRIVER, is_ready, until

SLOW_LOAD_S = 47
CLASSES = ["classes.mcp.type=MCP", "classes.lab.type=lab", "classes.slow.type=SLOW",
           "classes.old.type=MCP", "classes.old.ip=LZO",
           "classes.old.extendedResourceName=example.com/fpga"]
BOARDS = 8

CONFIG = f"""
[fpga]
enabled = true
state_dir = /var/lib/fpgalease
ip_repository = /var/lib/images
guard = {{guard}}

[oci]
runtime = runc
allow_env = false

[type.MCP]
plugin = sim
allowed = /dev/fpga[0-3]
program_ms = 100

[type.SLOW]
plugin = sim
allowed = /dev/fpga[45]
program_ms = {SLOW_LOAD_S * 1000}

[type.LAB]
plugin = command
allowed = lab6 + /dev/fpga6, lab7 + /dev/fpga7
program = /usr/local/bin/lab program {{{{board}}}} {{{{ip}}}}
scrub = /usr/local/bin/lab scrub {{{{board}}}}
health = /usr/local/bin/lab health {{{{board}}}}
max_boards_per_user = 1

[board.lab6]
name = bench
labels = pmod=eth
"""

# The tool of the type LAB. Like a vendor's, it fails if the fence keeps it from its board. A test
# makes a step hang or fail with a file in /var/lib/lab.
LAB_TOOL = """#!/bin/sh
cd /var/lib/lab
[ $1 = health ] || echo "$*" >>calls
if (: <>/dev/fpga${2#lab}) 2>&1 | grep "not permitted"; then exit 1; fi
while [ -e hang-$1 ]; do sleep 0.1; done
if [ -e fail-$1-$2 ] || [ "$3" = BURNT ]; then echo "the cable is loose"; exit 1; fi
"""


def set_up(node, guard):
    node.write("/etc/fpgalease/node-resource.ini", CONFIG.format(guard=guard))
    node.write("/usr/local/bin/lab", LAB_TOOL, 0o755)
    node.write("/var/lib/lab/calls", "")
    node.write("/var/lib/images/EMPTY.bin", "")
    for ip in "GEMM", "LZO", "FFT", "AES", "RARE", "BURNT":
        node.write(f"/var/lib/images/{ip}.bin", f"{ip} bits")


def lab_calls(node):
    return node.file("/var/lib/lab/calls").read_text().splitlines()


def loads(node, lease):
    return [event for event in node.fpgalease("history", "--lease", lease)["events"]
            if event["event"] == "program"]


def await_offers(cluster):
    for node in cluster.nodes:
        until(lambda: len(cluster.offered(node)) == BOARDS, f"the boards of {node.name}")


def install(cluster):
    for node in cluster.nodes:
        node.import_image(DRIVER.with_suffix(".tar"))
    cluster.install_chart(*CLASSES)
    await_offers(cluster)


def driver_pod(cluster, node):
    pods = cluster.api.items(f"pods?fieldSelector=spec.nodeName={node.name}", "fpgalease")
    return pods[0] if len(pods) == 1 else None


def leases_of_claims(node):
    """The wrapper gives each container a lease too, which has no board."""
    return [lease for lease in node.fpgalease("status")["leases"]
            if lease["container"].startswith("k8s-")]


def disagreements(cluster):
    """The claims, leases and CDI files of each node, by the claims' uids, where they differ."""
    found = []
    for node in cluster.nodes:
        claims = {claim["metadata"]["uid"] for claim in cluster.api.items("resourceclaims")
                  for device in claim["status"].get("allocation", {}).get("devices", {}).get(
                      "results", []) if device["pool"] == node.name}
        leases = {lease["container"][len("k8s-"):][:36] for lease in leases_of_claims(node)}
        files = {name.removeprefix("fpgalease.io-claim-").removesuffix(".json")
                 for name in node.cdi_files()}
        if not claims == leases == files:
            found.append((node.name, claims, leases, files))
    return found


def await_driver(cluster, node):
    def is_registered():
        pod = driver_pod(cluster, node)
        return (pod and is_ready(pod) and "deletionTimestamp" not in pod["metadata"]
                and "without a claim" in cluster.api.log(pod["metadata"]["name"], "fpgalease"))
    until(is_registered, "the driver")
