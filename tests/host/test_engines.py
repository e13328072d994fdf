"""Docker and Podman, with the systemd cgroup driver."""

import pytest
from support.guest import ssh

PODMAN = "podman --runtime /usr/bin/fpgalease-runtime"
ASKS = "--network none -e FPGALEASE_REQUEST=MCP=1"


def keeps_its_board_through_a_reload(guest, engine, options=""):
    guest.ok("rm -f /dev/char/120:*")
    guest.ok(f"{engine} run -d --name app {options} {ASKS} probe busybox sleep 999")
    (board,) = guest.held()
    cgroup = guest.ok(f"cat /proc/$({engine} inspect -f '{{{{.State.Pid}}}}' app)/cgroup")
    assert ".scope" in cgroup
    assert guest.ok(f"{engine} exec app probe") == f"opens: {board[-1]}"
    guest.ok("systemctl daemon-reload")
    assert guest.ok(f"{engine} exec app probe") == f"opens: {board[-1]}"
    guest.ok(f"{engine} kill app; {engine} rm -f app")
    assert guest.held() == set()


def test_docker(guest, docker):
    keeps_its_board_through_a_reload(guest, "docker", "--runtime fpgalease")


@pytest.mark.parametrize("runtime", ["runc", "crun"])
def test_podman(guest, runtime):
    guest.configure(f"[oci]\nruntime = {runtime}")
    guest.ok("podman image exists probe || podman import /image.tar probe")
    keeps_its_board_through_a_reload(guest, PODMAN)


def test_rootless_podman_is_told_to_run_as_root(guest):
    message = guest.fails(ssh("ann", f"mkdir -p empty; {PODMAN} run --rm {ASKS} --rootfs empty /x"))
    assert "run it as root" in message and "chown" not in message
