"""Services that hold boards, and services that are guarded."""

import re
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs/systemd.md"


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


def test_a_program_that_systemd_moves_keeps_its_board(guest):
    device = guest.boards()["LOOP-0"]["devices"][0]["path"]
    guest.write("/run/mover", f"fpgalease run --request LOOP -- sh -c 'exec 7<>{device}; "
                              "exec systemd-run --scope --unit test-moved sleep 999'")
    guest.ok("sh /run/mover >/dev/null 2>&1 &")
    guest.until("systemctl is-active --quiet test-moved.scope")
    guest.ok("fpgalease bootstrap")
    assert guest.run("fpgalease run --request LOOP --busy-exit-code 9 true")[0] == 9
    guest.ok("systemctl stop test-moved.scope")
    guest.ok("fpgalease run --request LOOP --wait 120 true")


def test_a_guarded_service_is_guarded_from_each_start(guest):
    guest.write("/run/systemd/system/test-guarded.service",
                "[Service]\nType=oneshot\nExecStart=probe\nStandardOutput=append:/run/guarded\n")
    guest.configure("guard = auto, system.slice/test-guarded.service")
    guest.ok("systemctl daemon-reload; systemctl start test-guarded; systemctl start test-guarded")
    assert guest.ok("grep opens /run/guarded") == "opens:\nopens:"
