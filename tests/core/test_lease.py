"""The life of a lease, in its plainest cases."""

import hashlib
from pathlib import Path

from support.node import cgroup_of

MCP = ["120:0", "121:1"]
DCP = ["122:0", "122:1"]


def free(node, kind):
    return sum(b["type"] == kind and b["state"] == "free" for b in node.boards().values())


def test_four_boards_and_five_containers(node):
    node.configure("""
[type.MCP]
plugin = sim
allowed = 244:0, 245:1
initial_ip = LZO
[type.DCP]
plugin = sim
allowed = 100:0, 100:1
initial_ip = LZO
""").add_ip("GEMM", "LZO")

    c0 = node.ok("pre-start", "--container", "c0", "--request", "MCP=1:GEMM")
    [board] = c0["boards"]
    assert (board["type"], board["ip"], board["reprogrammed"]) == ("MCP", "GEMM", True)

    node.fails("busy", "pre-start", "--container", "c1", "--request", "MCP=2:GEMM")
    assert list(node.leases()) == ["c0"] and free(node, "MCP") == 1

    node.ok("post-complete", "--container", "c0")
    c1 = node.ok("pre-start", "--container", "c1", "--request", "MCP=2:GEMM")
    assert {b["id"]: b["reprogrammed"] for b in c1["boards"]} == {
        id: id != board["id"] for id in ("244:0", "245:1")
    }

    node.ok("post-complete", "--container", "c1")
    c2, c3 = (node.ok("pre-start", "--container", c, "--request", "MCP=1:GEMM")
              for c in ("c2", "c3"))
    assert {c2["boards"][0]["id"], c3["boards"][0]["id"]} == {"244:0", "245:1"}

    for container in ("c2", "c3"):
        node.ok("post-complete", "--container", container)
    c4 = node.ok("pre-start", "--container", "c4", "--request", "MCP=2:GEMM",
                 "--request", "DCP=1:LZO")
    assert (free(node, "MCP"), free(node, "DCP")) == (0, 1)
    assert [(b["type"], b["ip"], b["reprogrammed"]) for b in c4["boards"]] == [
        ("MCP", "GEMM", False), ("MCP", "GEMM", False), ("DCP", "LZO", False)
    ]


def test_a_process_moves_to_a_child_of_its_cgroup_and_dies_with_the_lease(node):
    node.configure().add_ip("GEMM")
    tenant = node.start("c0", "--request", "mcp=1", "--ip", "GEMM")
    cgroup = Path(tenant.lease["cgroup"])
    own = tenant.lease["boards"][0]["id"]
    assert cgroup_of(tenant.pid) == cgroup and cgroup.parent == node.cgroup("executor")
    assert [n for n in MCP + DCP if tenant.can_open(node.device(n))] == [own]
    assert tenant.lease["env"] == {
        "FPGALEASE_BOARDS": own, "FPGALEASE_DEVICES": own, "FPGALEASE_IP": "GEMM",
        "FPGALEASE_IP_SHA256": hashlib.sha256(b"GEMM bits").hexdigest(), "FPGALEASE_CONSOLE": "",
        "FPGALEASE_LEASE": "c0",
    }

    assert node.ok("post-complete", "--container", "c0")["state"] == "released"
    assert tenant.process.wait(10) == -9 and not cgroup.exists()
    assert node.leases() == {}


def test_run_is_the_whole_cycle(node):
    node.configure().add_ip("GEMM")
    script = "echo $FPGALEASE_IP; exit 7"
    done = node.run("run", "--request", "MCP=1:GEMM", "--", "sh", "-c", script)
    assert (done.returncode, done.stdout, done.stderr) == (7, "GEMM\n", "")
    assert node.leases() == {}


def test_run_as_an_unknown_user_fails_before_anything_is_programmed(node):
    node.configure().add_ip("GEMM")
    done = node.run("run", "--request", "MCP=1:GEMM", "--user", "no-such-user", "--", "true")
    assert done.returncode == 125 and "no user no-such-user" in done.stderr
    assert {board["ip"] for board in node.boards().values()} == {"LZO"}


def test_run_says_when_an_ip_has_no_board_to_go_on(node):
    done = node.configure().run("run", "--ip", "GEMM", "--", "true")
    assert done.returncode == 0 and "add --request" in done.stderr
