"""The recipes of docs/plugins/recipes.md, and how vendors' tools behave under `command`."""

import re
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
from support.node import wait_until
from support.paths import SOURCE
from support.processes import is_alive
from vendors.xrt.kernel_tree import KernelTree

HERE, RECIPES = Path(__file__).parent, SOURCE / "docs/plugins/recipes"
CARD, CABLES = "0000:03:00", ["210319A00001", "210319A00002"]


def recipe(name, tree):
    page = RECIPES.with_suffix(".md").read_text()
    return re.search(rf"\[type\.{name}\][^`]*", page)[0].replace("/dev/", f"{tree.dev}/")


@pytest.fixture
def local():
    """An empty /usr/local, in the sandbox's mount namespace."""
    subprocess.run(["mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", "/usr/local"], check=True)
    for name in ("bin", "lib"):
        Path("/usr/local", name).mkdir()
    yield Path("/usr/local")
    subprocess.run(["umount", "--lazy", "/usr/local"], check=True)


@pytest.fixture
def v80(node, local):
    tree, card = KernelTree(node.dir), local / "cards" / CARD
    for tool in (HERE / "v80-smi", RECIPES / "v80-board"):
        shutil.copy(tool, local / "bin")
    card.mkdir(parents=True)
    (card / "state").write_text("OK")
    (card / "events").touch()
    (tree.dev / "v80").mkdir()
    for name, function, number in (("slash_ctl", 2, "120:0"), ("slash_qdma_ctl", 1, "120:1")):
        (tree.dev / f"v80/{name}_{CARD}.{function}").symlink_to(tree.node(f"{name}0", number))
    node.configure(recipe("V80", tree)).add_ip("GEMM", content=b"HARDWARE", extension="vbin")
    return card


def test_a_v80_is_loaded_and_reset_between_users(node, v80):
    for user in ("ann", "bob"):
        node.start("c", "--request", "V80=1:GEMM", "--user", user).end()
        node.ok("post-complete", "--container", "c")
    assert (v80 / "events").read_text().splitlines()[-3:] == [
        "program HARDWARE", "reset", "program HARDWARE"]


def test_a_v80_gets_no_emulation_image(node, v80):
    node.add_ip("EMU", content=b"EMULATION", extension="vbin")
    error = node.fails("vendor", "pre-start", "--container", "c", "--request", "V80=1:EMU")
    assert "not a .vbin for hardware" in error["message"]
    assert "program" not in (v80 / "events").read_text()


def test_a_v80_that_is_not_ready_is_quarantined(node, v80):
    (v80 / "state").write_text("NOT READY")
    assert node.ok("bootstrap")["boards"][0]["state"] == "quarantined"


@pytest.fixture
def hw_server(node, local):
    tree = KernelTree(node.dir)
    for minor, cable in enumerate(CABLES):
        tree.node(f"jtag/{cable}", f"120:{minor}")
    shutil.copy(RECIPES / "jtag-load.tcl", local / "lib")
    xsdb = shutil.copy(HERE / "xsdb", local / "bin")
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        node.configure(recipe("JTAG", tree).replace("/opt/Xilinx/Vivado/bin/xsdb", xsdb)
                       .replace(":3121", f":{server.getsockname()[1]}"))
        node.add_ip("GEMM", extension="bit")
        yield server


def begin_load(node, server, cable):
    request = node.spawn("pre-start", "--container", cable, "--board",
                         node.dir / "dev/jtag" / cable, "--ip", "GEMM")
    connection = server.accept()[0]
    with connection.makefile() as lines:
        assert lines.readline() == f"{cable} GEMM bits\n"
    return request, connection


def test_two_loads_share_a_jtag_server_that_is_a_service(node, hw_server):
    for request, connection in [begin_load(node, hw_server, cable) for cable in CABLES]:
        with connection:
            connection.sendall(b"done\n")
            assert request.wait() == 0


def test_a_jtag_servers_refusal_fails_the_load(node, hw_server):
    request, connection = begin_load(node, hw_server, CABLES[0])
    connection.close()
    assert "no targets found" in request.communicate()[1] and request.returncode == 70


def configure_tool(node, script):
    tool = node.dir / "tool"
    tool.write_text(f"#!/bin/sh\ncd {node.dir}\n{script}")
    tool.chmod(0o755)
    node.configure(f"[type.LAB]\nplugin = command\nallowed = 120:0, 120:1\n"
                   f"program = {tool} {{board}}\n").add_ip("GEMM")


def test_two_loads_share_a_jtag_server_that_the_first_one_started(node):
    configure_tool(node, """
        [ -e server ] || { setsid sleep 60 >/dev/null 2>&1 & echo $! >server; }
        touch "began-$1"
        until [ -e "end-$1" ]; do sleep 0.05; done
        grep -q '^State:.S' "/proc/$(cat server)/status"
    """)
    requests = {}
    for minor in range(2):
        board = f"120:{minor}"
        requests[board] = node.spawn("pre-start", "--container", f"c{minor}", "--board", board,
                                     "--ip", "GEMM")
        wait_until((node.dir / f"began-{board}").exists)
    for board, request in requests.items():
        (node.dir / f"end-{board}").touch()
        assert request.wait() == 0
    assert not is_alive(int((node.dir / "server").read_text()))


@pytest.mark.parametrize("start, end", [("sleep 60", ""), ("setsid sleep 60", "kill -9 $$")],
                         ids=["no daemon", "its tool was cut off"])
def test_what_is_no_server_ends_with_its_operation_while_another_load_runs(node, start, end):
    configure_tool(node, f"""
        [ $1 = 120:1 ] || {{ touch began; exec sleep 60; }}
        {start} >/dev/null 2>&1 & echo $! >left
        until grep -q sleep /proc/$!/comm; do sleep 0.01; done
        {end}
    """)
    node.spawn("pre-start", "--container", "c0", "--board", "120:0", "--ip", "GEMM")
    wait_until((node.dir / "began").exists)
    node.run("pre-start", "--container", "c1", "--board", "120:1", "--ip", "GEMM")
    assert not is_alive(int((node.dir / "left").read_text()))


def test_a_server_that_has_its_board_open_does_not_outlive_the_load(node):
    configure_tool(node, """
        [ $1 != 120:0 ] || { touch began; exec sleep 60; }
        setsid sleep 60 >/dev/null 2>&1 3<board & echo $! >left
        until grep -q sleep /proc/$!/comm; do sleep 0.01; done
    """)
    (node.dir / "board").symlink_to(node.device("1:7"))  # as /dev/full, so that it can be opened
    node.config.write_text(node.config.read_text().replace("120:1", "1:7"))
    node.spawn("pre-start", "--container", "c0", "--board", "120:0", "--ip", "GEMM")
    wait_until((node.dir / "began").exists)
    node.ok("pre-start", "--container", "c1", "--board", "1:7", "--ip", "GEMM")
    assert not is_alive(int((node.dir / "left").read_text()))


@pytest.mark.parametrize("after", ["seq -f 'INFO: line %g of the clean-up' 60", "echo warning >&2"],
                         ids=["before much else", "on the other stream"])
def test_a_tools_error_is_in_the_log_that_the_history_names(node, after):
    configure_tool(node, f"echo 'ERROR: no target on cable 0'\n{after}\nexit 1\n")
    node.fails("vendor", "pre-start", "--container", "c", "--board", "120:0", "--ip", "GEMM")
    log = re.search(rf"{node.state}/logs/[\w.-]*\w", str(node.ok("history")))[0]
    assert "ERROR: no target on cable 0" in Path(log).read_text()
