"""Logins over ssh, under the default guard. ann is in the group fpgalease, and bob is not."""

from support.guest import ssh


def test_a_login_opens_only_what_it_has_leased(guest):
    script = "cat /proc/self/cgroup; probe; fpgalease run --board 120:1 -- probe"
    for user in ("ann", "root"):
        cgroup, *opened = guest.ok(ssh(user, script)).splitlines()
        assert cgroup.startswith("0::/user.slice/") and opened == ["opens:", "opens: 1"]
    refusal = guest.fails(ssh("bob", script))
    assert "opens:\n" in refusal and "membership of the group fpgalease" in refusal
    assert guest.ok("probe") == "opens: 0 1" and guest.held() == set()


def test_a_held_lease_lasts_through_a_logout_and_a_reload(guest):
    assert guest.ok(ssh("ann", "fpgalease acquire --board 120:0 >/dev/null 2>&1; "
                               "fpgalease enter -- probe")) == "opens: 0"
    guest.until("! loginctl list-sessions | grep -q ann")
    guest.ok("systemctl daemon-reload; systemctl start fpgalease")
    assert guest.held() == {"120:0"}
    assert guest.ok(ssh("ann", "probe; fpgalease enter -- probe")) == "opens:\nopens: 0"
    guest.ok(ssh("ann", "fpgalease release"))
    assert guest.held() == set()


def test_the_guard_returns_with_the_slice_of_logins(guest):
    guest.ok("systemctl stop user.slice; test ! -e /sys/fs/cgroup/user.slice")
    assert guest.ok(ssh("bob", "probe")) == "opens:"
