"""A client of the API server. kubectl would spend more time starting than most requests take."""

import http.client
import json
import ssl
from pathlib import Path
from typing import Any

GROUPS = {"resourceclaims": "resource.k8s.io", "resourceclaimtemplates": "resource.k8s.io",
          "resourceslices": "resource.k8s.io", "deviceclasses": "resource.k8s.io",
          "daemonsets": "apps"}


class ApiError(Exception):
    def __init__(self, status: int, text: str) -> None:
        super().__init__(f"{status}: {text}")
        self.status = status


class Api:
    def __init__(self, address: str, authority: Path, token: str) -> None:
        self.address, self.authority, self.token = address, authority, token
        self.tls = ssl.create_default_context(cafile=authority)

    def open(self, method: str, path: str, body: Any = None) -> http.client.HTTPResponse:
        link = http.client.HTTPSConnection(self.address, context=self.tls, timeout=120)
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        link.request(method, path, None if body is None else json.dumps(body), {
            "Authorization": f"Bearer {self.token}", "Content-Type": kind, "Connection": "close"})
        response = link.getresponse()
        if response.status >= 300:
            raise ApiError(response.status, response.read().decode())
        return response

    @staticmethod
    def path(what: str, namespace: str = "") -> str:
        """`what` is RESOURCE[/NAME[/SUBRESOURCE]][?QUERY]."""
        group = GROUPS.get(what.partition("?")[0].partition("/")[0])
        return ((f"/apis/{group}/v1/" if group else "/api/v1/")
                + (f"namespaces/{namespace}/" if namespace else "") + what)

    def call(self, method: str, what: str, namespace: str = "", body: Any = None) -> Any:
        with self.open(method, self.path(what, namespace), body) as response:
            return json.load(response)

    def get(self, what: str, namespace: str = "") -> Any:
        """None if there is no such thing."""
        try:
            return self.call("GET", what, namespace)
        except ApiError as error:
            if error.status != 404:
                raise
            return None

    def items(self, what: str, namespace: str = "") -> list[Any]:
        return list(self.get(what, namespace)["items"])

    def log(self, pod: str, namespace: str) -> str:
        with self.open("GET", self.path(f"pods/{pod}/log", namespace)) as response:
            return response.read().decode()

    def is_ready(self) -> bool:
        try:
            self.open("GET", "/readyz").close()
        except (OSError, ApiError):
            return False
        return True
