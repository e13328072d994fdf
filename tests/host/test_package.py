"""A reboot, an upgrade and a removal."""

import pytest
from support.guest import FILES, ssh

AT_BOOT = """[Service]
Type=oneshot
Slice=test-early.slice
ExecStart=probe
ExecStart=fpgalease run --board 120:0 -- probe
StandardOutput=append:/run/early
[Install]
WantedBy=multi-user.target
"""


def test_a_reboot_ends_leases_and_guards_logins_before_it_allows_them(guest):
    guest.configure("guard = auto, test.slice/test-early.slice")
    guest.write("/etc/systemd/system/test-early.service", AT_BOOT)
    guest.ok("systemctl enable --no-reload test-early; "
             "fpgalease acquire --board 120:0; fpgalease drain 120:1 --reason test")
    guest.reboot()
    guarded, allowed = (int(guest.ok(f"systemctl show -P {moment}TimestampMonotonic {unit}"))
                        for moment, unit in (("ExecMainExit", "fpgalease"),
                                             ("ExecMainStart", "systemd-user-sessions")))
    assert 0 < guarded < allowed
    assert "ordering cycle" not in guest.ok("journalctl --boot _PID=1")
    # Root may open a drained board.
    assert guest.ok("grep opens /run/early") == "opens: 1\nopens: 0"
    assert guest.ok(ssh("bob", "probe")) == "opens:"
    assert guest.held() == {"120:1"}
    guest.ok("systemctl disable --no-reload test-early; fpgalease resume 120:1; fpgalease doctor")


def test_removal_waits_for_leases_and_lifts_the_guard(guest):
    guest.ok("fpgalease acquire --lease kept --board 120:0")
    assert "end its leases" in guest.fails("dpkg --purge fpgalease")
    guest.ok("systemctl is-active fpgalease.timer")
    assert guest.held() == {"120:0"} and guest.ok(ssh("bob", "probe")) == "opens:"
    guest.ok("fpgalease release --lease kept; dpkg --purge fpgalease; test ! -e /var/lib/fpgalease")
    assert guest.ok(ssh("bob", "probe")) == "opens: 0 1"


def test_an_upgrade_keeps_a_running_containers_board(machine, docker):
    if not (FILES / "old").exists():
        pytest.skip("the last release is built from the project's history, which is not here")
    machine.ok("dpkg --purge fpgalease")
    machine.install("old", "fpgalease")
    machine.configure()
    # udev lists a real board there. 0.1.1 does not make up for it, and an upgrade reloads systemd.
    machine.ok("ln -sf /srv/b0 /dev/char/120:0; ln -sf /srv/b1 /dev/char/120:1")
    machine.ok("docker run -d --name app --runtime fpgalease --network none "
               "-e FPGALEASE_REQUEST=MCP=1 probe busybox sleep 999")
    (board,) = machine.held()
    (other,) = {"0", "1"} - {board[-1]}
    machine.install("new", "fpgalease")
    assert machine.held() == {board}
    assert machine.ok("docker exec app probe") == f"opens: {board[-1]}"
    assert machine.ok(ssh("ann", "probe; fpgalease run --request MCP -- probe")) == (
        f"opens:\nopens: {other}")
    machine.ok("docker rm -f app")
    assert machine.held() == set()
