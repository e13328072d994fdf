"""NodeManagers that are set up differently from the usual one, or wrongly."""

import pytest

from yarn.jobs import DCP, DCP_BOARD, FPGA, MCP_BOARDS


def test_every_type_can_have_a_name_of_its_own(managers, job, host):
    manager = managers.make(host.export("yarn-resources", "--per-type")).start()
    assert manager.report()["resources"][FPGA] == 0
    assert job({"yarn.io/fpga-MCP": 2}).start().running().open_boards() == list(MCP_BOARDS)
    assert job({DCP: 1}).start().running().open_boards() == [DCP_BOARD]


def test_a_type_with_two_names_is_not_scheduled_twice(managers, host):
    both = host.export("yarn-resources", "--per-type").replace("<value>", f"<value>{FPGA},", 1)
    manager = managers.make(both, {f"yarn.nodemanager.resource-type.{FPGA}": 2}).start()
    report = manager.wait_for_state("UNHEALTHY")["report"]
    assert "advertises 2 of yarn.io/fpga but no board type is left" in report


@pytest.mark.parametrize("key, value, words", [
    ("fpgalease.command", "fpgalease", "to its absolute path"),
    ("fpgalease.wait-seconds", "-1", "wait-seconds is negative"),
    ("resource-plugins", FPGA, "take yarn.io/fpga out of yarn.nodemanager.resource-plugins"),
])
def test_a_wrong_setting_keeps_the_nodemanager_from_starting(managers, key, value, words):
    manager = managers.make(site={"yarn.nodemanager." + key: value})
    manager.launch()
    assert manager.process.wait() != 0 and words in manager.log()


def test_hadoop_takes_awkward_type_names_and_ips(managers, host):
    """The IPs are as long as ids may be, and the same in the part that an attribute can hold."""
    longest = "x" * 254
    types = [("520N+.b", 0, longest + "1"), ("A--10", 1, longest + "2"), ("9", 2, "a.b+c")]
    host.reset("".join(f"[type.{name}]\nplugin = sim\nallowed = 124:{minor}\ninitial_ip = {ip}\n"
                       for name, minor, ip in types))
    try:
        host.ok("bootstrap")
        manager = managers.make(host.export("yarn-resources", "--per-type")).start()
        attributes = {("fpga-ip-" + longest)[:255]: "true", "fpga-ip-a_b_c": "true"}
        manager.wait(lambda: manager.report()["attributes"] == attributes, "the attributes")
        assert "yarn.io/fpga-520N_.b=520N+.b" in manager.log()
        assert "yarn.io/fpga-520N_.b: 1" in manager.log()
    finally:
        managers.stop()
        host.reset()
        host.ok("bootstrap")
