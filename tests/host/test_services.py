"""Services that hold boards, and services that are guarded."""

import re
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[2] / "docs/systemd.md"
IN_SERVICE = "systemd-run --quiet --wait --pipe"


def test_the_manuals_unit(guest):
    unit = re.search(r"```ini\n(.*?)```", PAGE.read_text(), re.S)[1]
    guest.write("/run/systemd/system/test-app.service",
                unit + "[Service]\nStandardOutput=file:/run/app")
    guest.write("/usr/local/bin/app", "#!/bin/sh\ntrap probe USR1\nid -un\nprobe\n"
                                      "while :; do sleep 1; done\n")
    guest.ok("chmod 755 /usr/local/bin/app; rm -f /run/app; systemctl start test-app")
    guest.until("grep -q opens /run/app")
    (board,) = guest.held()
    guest.ok("systemctl daemon-reload; systemctl kill --kill-whom=main -s USR1 test-app")
    guest.until("[ $(grep -c opens /run/app) = 2 ]")
    assert guest.ok("cat /run/app").splitlines() == ["ann"] + [f"opens: {board[-1]}"] * 2
    guest.ok("systemctl stop test-app")
    assert guest.ok("systemctl show -P ActiveState test-app") == "inactive"
    assert guest.held() == set()


def test_a_plain_service_stops_cleanly(guest):
    guest.ok("systemd-run --unit test-plain fpgalease run --board 120:0 -- "
             "sh -c 'touch /run/plain; exec sleep 999'")
    guest.until("[ -e /run/plain ]")
    guest.ok("systemctl stop test-plain")
    assert guest.ok("systemctl show -P ActiveState test-plain") == "inactive"
    assert guest.held() == set()


@pytest.mark.parametrize("options", [
    "-p User=ann -p ProtectSystem=strict -p ReadWritePaths=/var/lib/fpgalease -p ProtectHome=yes "
    "-p PrivateTmp=yes",
    "-p DevicePolicy=closed -p 'DeviceAllow=/dev/char/120:1 rw'",
])
def test_options_that_work(guest, options):
    output = guest.ok(f"{IN_SERVICE} {options} fpgalease run --board 120:1 -- probe")
    assert output.splitlines()[-1] == "opens: 1"


@pytest.mark.parametrize("option", ["NoNewPrivileges=yes", "ProtectSystem=strict",
                                    "ProtectControlGroups=yes"])
def test_an_option_that_stops_run_is_named(guest, option):
    message = guest.fails(f"{IN_SERVICE} -p User=ann -p {option} fpgalease run --request MCP true")
    assert option.split("=")[0] + "=" in message and guest.held() == set()


@pytest.mark.parametrize("start, end", [
    ("fpgalease run --request LOOP --", "fpgalease bootstrap"),
    ("fpgalease acquire --lease moved --request LOOP; exec fpgalease enter --lease moved --",
     "fpgalease release --lease moved"),
    ("fpgalease pre-start --container moved --request LOOP --pid $$; exec", "fpgalease bootstrap"),
], ids=["run", "enter", "pre-start"])
def test_a_program_that_systemd_moves_keeps_its_board(guest, start, end):
    device = guest.boards()["LOOP-0"]["devices"][0]["path"]
    guest.write("/run/mover", f"{start} sh -c 'exec 7<>{device}; "
                              "exec systemd-run --scope --unit test-moved sleep 999'")
    guest.ok("sh /run/mover >/dev/null 2>&1 &")
    guest.until("systemctl is-active --quiet test-moved.scope")
    guest.ok(end)
    assert guest.run("fpgalease run --request LOOP --busy-exit-code 9 true")[0] == 9
    guest.ok("systemctl stop test-moved.scope")
    guest.ok("fpgalease run --request LOOP --wait 120 true")


def test_a_daemon_that_restarts_during_a_lease_does_not_keep_the_board(guest):
    device = guest.boards()["LOOP-0"]["devices"][0]["path"]
    guest.ok(f"systemd-run --unit test-daemon -p Type=exec -p StandardInput=file:{device} "
             "sleep 999")
    guest.ok("fpgalease run --request LOOP -- systemctl restart test-daemon")
    assert guest.held() == set()


def test_a_guarded_service_is_guarded_from_each_start(guest):
    guest.write("/run/systemd/system/test-guarded.service",
                "[Service]\nType=oneshot\nExecStart=probe\nStandardOutput=append:/run/guarded\n")
    guest.configure("guard = auto, system.slice/test-guarded.service")
    guest.ok("systemctl daemon-reload; systemctl start test-guarded; systemctl start test-guarded")
    assert guest.ok("grep opens /run/guarded") == "opens:\nopens:"


def test_a_guarded_slice_is_guarded_before_its_first_program(guest):
    guest.configure("guard = auto, test.slice/test-jobs.slice")
    guest.ok("systemctl daemon-reload")
    for _ in range(2):
        assert guest.ok(f"{IN_SERVICE} --slice test-jobs probe") == "opens:"
        guest.ok("systemctl stop test.slice; test ! -e /sys/fs/cgroup/test.slice")
