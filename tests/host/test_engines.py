"""Docker, with the systemd cgroup driver."""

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
