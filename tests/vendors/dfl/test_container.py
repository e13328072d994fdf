"""What an OCI container sees of a DFL card. OPAE drops a card whose FME has no node."""

import pytest
from runtimes.bundles import ALLOW_ALL, DENY_ALL, Runtime, output
from runtimes.rootfs import make_rootfs
from vendors.dfl.trees import dfl_cards


@pytest.mark.parametrize("rule", [DENY_ALL, ALLOW_ALL], ids=["plain", "privileged"])
def test_the_holder_sees_its_fme_and_cannot_open_it(shared_node, rule):
    node = shared_node
    runtime = Runtime("runc", node, make_rootfs(node.dir / "rootfs"))
    runtime.configure(dfl_cards(node))
    script = "stat -c '%n %F' /dev/dfl-*; cat /dev/dfl-* 2>&1; true"
    try:
        said = output(runtime.run("sh", "-c", script, request="PAC=1", rules=[rule])).splitlines()
    finally:
        runtime.close()
    assert said[:2] == [f"/dev/dfl-{it}.0 character special file" for it in ("fme", "port")]
    assert [line.rpartition(": ")[2] for line in said[2:]] == [
        "Operation not permitted", "No such device or address"]
