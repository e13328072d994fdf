"""Callers who would keep a board, or another's container id, for ever."""

import pytest
from faults.world import World
from support.node import wait_until
from support.users import as_user


@pytest.mark.parametrize("begin", [["reserve"], ["pre-start", "--fence", "later"]])
def test_max_lease_time_ends_a_lease_that_has_no_cgroup(node, begin):
    World(node, keys="max_lease_time = 1")
    node.ok(*begin, "--container", "c0", "--board", "A")

    def ended():
        node.run("reacquire", "--container", "c0")
        return node.ok("bootstrap")["leases"] == []

    wait_until(ended, "the lease to be ended")


def test_a_strangers_attempt_neither_carries_over_nor_hides_ones_own(shared_node):
    node, executor = shared_node, as_user("executor")
    World(node)
    node.ok("post-complete", "--container", "job", "--attempt", "1000", **as_user("tenant1"))
    assert node.ok("reserve", "--container", "job", **executor)["attempt"] == 1
    node.ok("post-complete", "--container", "job", "--attempt", "5", **executor)
    node.ok("post-complete", "--container", "job", "--attempt", "2000", **as_user("tenant1"))
    node.fails("stale", "reserve", "--container", "job", "--attempt", "4", **executor)


def test_a_member_can_list_the_ips_that_an_error_refers_to(shared_node):
    World(shared_node)
    images = shared_node.ok("ip", "list", **as_user("tenant1"))["images"]
    assert {image["ip"] for image in images} == {"X", "Y", "Z"}
    shared_node.fails("refused", "ip", "list", **as_user("outsider"))
