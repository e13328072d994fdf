"""`export cdi` under Podman, without the wrapper and with it."""

import json

import pytest
from runtimes.bundles import output
from runtimes.engines import manual
from support.node import wait_until
from vendors.dfl.trees import dfl_cards


class Devices:
    def __init__(self, podman, node, runtime):
        self.podman, self.node, self.runtime = podman, node, runtime
        podman.shell("mkdir -p /etc/cdi; fpgalease export cdi --output /etc/cdi/fpgalease.json")

    def run(self, name, boards, *command, options=("--rm",), request=None):
        devices = [f"--device=fpgalease.io/fpga={board}" for board in boards]
        return self.podman.launch(name, [*options, *devices], request, command, self.runtime)


@pytest.fixture
def podman(engines, node):
    yield engines("podman")
    engines("podman").clear()


@pytest.fixture(params=["runc", "crun", "fpgalease-runtime"])
def devices(request, podman, node, require):
    require("crun" if request.param == "crun" else "runc")
    return Devices(podman, node, request.param)


def test_the_manuals_commands(podman, node):
    assert "fpga-120-0" in podman.shell(manual("Podman")[2]).split()
    assert node.boards()["120:0"]["ip"] == "GEMM"
    wait_until(lambda: not node.leases(), "the release")


def test_named_boards_are_leased_programmed_and_fenced(devices, podman, node):
    output(devices.run("a", ["121:1", "122:1"], "sleep", "600", options=[
        "--detach", "--privileged", "--user=1234", "--env=REQUESTED_FPGA_IP_ID=GEMM"]))
    assert podman.opens("a") == ["121:1", "122:1"]
    assert podman.ok("exec", "a", "probe", "/dev/fpga-121-1").split() == ["fpga-121-1"]
    assert [it["ip"] for it in node.boards().values()] == ["LZO", "GEMM", "LZO", "GEMM"]

    done = devices.run("b", ["120:0", "121:1"], "probe")
    assert done.returncode != 0 and done.stdout == ""
    assert [lease["boards"] for lease in node.leases().values()] == [["121:1", "122:1"]]
    podman.remove("a")
    wait_until(lambda: not node.leases(), "the release")


def test_failed_start_strands_nothing(devices, node):
    assert devices.run("a", ["120:0"], "/missing").returncode != 0
    assert output(devices.run("b", ["120:0"], "probe", request="MCP=1:GEMM")).split() == ["120:0"]
    assert node.boards()["120:0"]["ip"] == "GEMM"


def test_file_from_before_the_numbers_moved_is_refused(podman, node):
    path = node.device("120:0")
    node.configure(f"[type.MCP]\nplugin = sim\nallowed = {path}\n")
    devices = Devices(podman, node, "runc")
    name = node.ok("export", "cdi")["devices"][0]["name"]
    node.device("121:1").rename(path)
    done = devices.run("a", [name], "true")
    assert done.returncode != 0 and "export cdi again" in done.stderr
    assert not node.leases()


def test_the_holder_sees_its_management_node_and_cannot_open_it(devices, podman, node):
    """OPAE drops a card whose FME has no node."""
    node.configure(dfl_cards(node))
    devices = Devices(podman, node, devices.runtime)
    name = node.ok("export", "cdi")["devices"][0]["name"]
    said = output(devices.run("a", [name], "sh", "-c", "cat /dev/dfl-* 2>&1; true"))
    assert [line.rpartition(": ")[2] for line in said.splitlines()] == [
        "Operation not permitted", "No such device or address"]


def test_names_are_valid_and_distinct(node):
    paths = [node.dir / name for name in ("a-b", "a@b", "a-b-")]
    for path, number in zip(paths, ("120:0", "120:1", "120:2")):
        node.device(number).rename(path)
    node.configure(f"[type.MCP]\nplugin = sim\nallowed = {', '.join(map(str, paths))}\n")
    names = [it["name"] for it in json.loads(node.run("export", "cdi").stdout)["devices"]]
    assert [name.rpartition("-a-")[2] for name in names] == ["b", "b_2", "b_3"]
