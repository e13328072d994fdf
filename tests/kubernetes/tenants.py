"""What a user of the cluster does: claims and pods, in a namespace of their own."""

import json
import time
from contextlib import suppress
from typing import Any, Callable, Optional

from kubernetes.api import ApiError
from kubernetes.cluster import BUSYBOX, Cluster, Node, is_ready, until

IDLE = "trap exit TERM; sleep 365d & wait"
# The kernel answers ENXIO for a device that the cgroup allows but that has no driver.
PROBE = 'for n in 0 1 2 3 4 5 6 7; do (: <>/host/dev/fpga$n) 2>&1; done; true'


def request(name: str = "board", kind: str = "mcp", where: str = "", **more: Any) -> Any:
    """`where` is a condition in CEL, in which `board` stands for the driver's attributes."""
    expression = where.replace("board.", 'device.attributes["fpgalease.io"].') or "true"
    return {"name": name, "exactly": {"deviceClassName": f"{kind}.fpgalease.io", **more,
                                      "selectors": [{"cel": {"expression": expression}}]}}


def config(*requests: str, **parameters: Any) -> Any:
    return {"requests": requests, "opaque": {"driver": "fpgalease.io", "parameters": parameters}}


def container(name: str = "main", *claims: Any, script: str = IDLE, **more: Any) -> Any:
    """It can reach the nodes of all the host's boards, so only its cgroup keeps it from them."""
    uses = [{"name": claim} if isinstance(claim, str) else claim for claim in claims]
    return {"name": name, "image": BUSYBOX, "command": ["sh", "-c", script],
            "resources": {"claims": uses},
            "volumeMounts": [{"name": "dev", "mountPath": "/host/dev"}], **more}


def opened(answers: str) -> list[str]:
    """The boards that PROBE could open."""
    lines = answers.splitlines()
    allowed = [n for n, line in enumerate(lines) if line.endswith("No such device or address")]
    assert len(allowed) + answers.count("Operation not permitted") == len(lines) == 8, answers
    return [f"/dev/fpga{n}" for n in allowed]


class Tenant:
    def __init__(self, cluster: Cluster, name: str, labels: Optional[Any] = None) -> None:
        self.cluster, self.api, self.name = cluster, cluster.api, name
        self.api.call("POST", "namespaces", body={"metadata": {"name": name, "labels": labels}})
        until(lambda: bool(self.api.get("serviceaccounts/default", name)), "the service account")

    def claim(self, name: str, requests: Any = None, *configs: Any, template: bool = False) -> str:
        spec: Any = {"devices": {"requests": requests or [request()], "config": configs}}
        self.api.call("POST", "resourceclaimtemplates" if template else "resourceclaims", self.name,
                      {"metadata": {"name": name}, "spec": {"spec": spec} if template else spec})
        return name

    def pod(self, name: str, *claims: str, node: Optional[Node] = None, **spec: Any) -> "Pod":
        """By default it has one container, which uses all the claims."""
        self.api.call("POST", "pods", self.name, {"metadata": {"name": name}, "spec": {
            "containers": [container("main", *claims)], "automountServiceAccountToken": False,
            "resourceClaims": [{"name": claim, "resourceClaimName": claim} for claim in claims],
            "nodeSelector": {"kubernetes.io/hostname": node.name} if node else {},
            "volumes": [{"name": "dev", "hostPath": {"path": "/dev"}}], **spec}})
        return Pod(self, name)

    def pod_with(self, name: str, ip: str, node: Optional[Node] = None, **wanted: Any) -> "Pod":
        """A pod with a claim of the same name for one board."""
        return self.pod(name, self.claim(name, [request(**wanted)], config(ip=ip)), node=node)

    def leases(self) -> list[Any]:
        return [lease for node in self.cluster.nodes for lease in node.fpgalease("status")["leases"]
                if lease["user"] == f"k8s:{self.name}"]

    def delete_pods(self) -> None:
        self.api.call("DELETE", "pods", self.name)
        until(lambda: not self.api.items("pods", self.name), "the pods to go")
        until(lambda: not any(claim["status"].get("allocation")
                              for claim in self.api.items("resourceclaims", self.name)),
              "the claims to be deallocated")


class Pod:
    def __init__(self, tenant: Tenant, name: str) -> None:
        self.cluster, self.api = tenant.cluster, tenant.api
        self.namespace, self.name = tenant.name, name

    def get(self) -> Any:
        return self.api.get(f"pods/{self.name}", self.namespace)

    def ready(self) -> "Pod":
        try:
            until(lambda: is_ready(self.get()), f"pod {self.name}")
        except AssertionError as error:
            raise AssertionError(f"{error}: {self.warnings()} {self.get()['status']}") from None
        return self

    def warnings(self, reason: str = "") -> list[str]:
        return [event["message"] for event in self.api.items(
            f"events?fieldSelector=involvedObject.name={self.name},type=Warning", self.namespace)
            if reason in ("", event["reason"])]

    def prepare_failures(self) -> list[str]:
        return until(lambda: self.warnings("FailedPrepareDynamicResources"),
                     f"an event of pod {self.name}")

    def shell(self, script: str, container: str = "main") -> str:
        return self.cluster.run("kubectl", "exec", "--namespace", self.namespace, self.name,
                                "--container", container, "--", "sh", "-c", script)

    def opens(self, container: str = "main") -> list[str]:
        return opened(self.shell(PROBE, container))

    def environment(self, container: str = "main") -> dict[str, str]:
        return dict(line.split("=", 1) for line in self.shell("env", container).splitlines())

    def opens_only_its_boards(self, container: str = "main") -> list[str]:
        boards = sorted(self.environment(container)["FPGALEASE_DEVICES"].split(","))
        assert self.opens(container) == boards
        return boards

    def watch_until_ready(self) -> None:
        """Like ready(), but without polling."""
        watch = f"pods?watch=1&fieldSelector=metadata.name={self.name}"
        with self.api.open("GET", self.api.path(watch, self.namespace)) as changes:
            assert any(is_ready(json.loads(line)["object"]) for line in changes)

    def delete(self, force: bool = False) -> "Pod":
        query = "?gracePeriodSeconds=0" if force else ""
        self.api.call("DELETE", f"pods/{self.name}{query}", self.namespace)
        return self

    def hurry(self, condition: Callable[[], object]) -> None:
        """Waits, while changing the pod. Otherwise the kubelet retries only after a minute."""
        def change_and_check() -> object:
            with suppress(ApiError):
                self.api.call("PATCH", f"pods/{self.name}", self.namespace,
                              {"metadata": {"annotations": {"time": str(int(time.time()))}}})
            return condition()
        until(change_and_check, f"the kubelet to retry pod {self.name}")

    def gone(self) -> None:
        until(lambda: not self.get(), f"pod {self.name} to go")
