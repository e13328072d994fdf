"""Runs of pytest that use the plugin, as an ordinary user."""

import hashlib
from xml.etree import ElementTree

import pytest
from support.node import wait_until
from support.rig import Rig
from support.users import as_user

CI = as_user("tenant1")


@pytest.fixture
def start(python):
    def started(text, *arguments):
        (python.dir / "test_it.py").write_text("import os, time, pytest\n" + text)
        return python("-m", "pytest", "-q", "-rs", "--strict-markers", "--junitxml=report.xml",
                      *arguments, "test_it.py", **CI)
    return started


@pytest.fixture
def run(python, start):
    """Gives each test's outcome and properties, from the JUnit report."""
    def cases(text, *arguments):
        output = start(text, *arguments).communicate(timeout=100)[0]
        print(output)
        return {
            case.get("name"): (
                next((it.tag for it in case if it.tag != "properties"), "passed"),
                {it.get("name"): it.get("value") for it in case.iter("property")})
            for case in ElementTree.parse(python.dir / "report.xml").iter("testcase")}
    return cases


def test_the_marker_the_fixture_the_tags_and_the_report(shared_node, run):
    Rig(shared_node, "A")
    cases = run("""
@pytest.mark.fpga("MCP:X", tags={"suite": "smoke"})
def test_marked():
    assert os.environ["FPGALEASE_IP"] == "X"

def test_loads(fpga):
    fpga.load("Y")
    assert False

@pytest.mark.parametrize("text", ["\\u00e9\\t" * 100])
def test_long_\u00e9(fpga, text):
    assert fpga.boards[0].id == "A"

def test_plain():
    assert "FPGALEASE_LEASE" not in os.environ
""", "--fpga-tag", "commit=3f2a")
    assert [it[0] for it in cases.values()] == ["passed", "failure", "passed", "passed"]
    for name, ip in ("test_marked", "X"), ("test_loads", "Y"):
        properties = cases[name][1]
        assert (properties["fpga_board"], properties["fpga_ip"]) == ("A", ip)
        assert properties["fpga_sha256"] == hashlib.sha256(f"{ip} bits".encode()).hexdigest()
    last = shared_node.ok("history", "--lease", cases["test_marked"][1]["fpga_lease"])["events"][-1]
    assert last["tags"] == {"test": "test_it.py::test_marked", "commit": "3f2a", "suite": "smoke"}
    assert cases["test_plain"][1] == {} and shared_node.leases() == {}


@pytest.mark.parametrize("flags, outcome", [([], "error"), (["--fpga-missing=skip"], "skipped")])
def test_only_a_test_that_no_board_fits_may_be_skipped(shared_node, run, flags, outcome):
    Rig(shared_node, "AB")
    shared_node.ok("acquire", "--board", "A")
    cases = run("""
@pytest.mark.fpga("NONE")
def test_type(): pass
@pytest.mark.fpga("MCP", where={"pmod": "eth"})
def test_label(): pass
@pytest.mark.fpga("MCP=3")
def test_count(): pass
@pytest.mark.fpga("MCP:MISSPELT")
def test_image(): pass
@pytest.mark.fpga(board="A")
def test_busy(): pass
""", "--fpga-wait=0.1s", *flags)
    assert [it[0] for it in cases.values()] == [outcome] * 3 + ["error"] * 2


def test_more_workers_than_boards(shared_node, run):
    Rig(shared_node, "AB")
    paths = {board: str(shared_node.device(f"120:{minor}")) for minor, board in enumerate("AB")}
    cases = run(f"""
@pytest.mark.parametrize("number", range(9))
def test_alone(fpga, number):
    own = fpga.boards[0].id
    os.mkdir(own)
    time.sleep(0.1)
    assert [board for board, path in {paths}.items() if os.access(path, os.W_OK)] == [own]
    os.rmdir(own)
""", "-n", "3")
    assert [it[0] for it in cases.values()] == ["passed"] * 9
    assert {it[1]["fpga_board"] for it in cases.values()} <= {"A", "B"}
    assert shared_node.leases() == {}


def test_a_killed_run_strands_no_board(shared_node, python, start):
    Rig(shared_node, "A")
    process = start("""
def test_hangs(fpga):
    os.system("sleep 600 & touch started")
    time.sleep(600)
""")
    wait_until((python.dir / "started").exists)
    shared_node.fails("busy", "acquire")
    process.kill()
    assert shared_node.ok("acquire", "--wait", "30s")["boards"][0]["id"] == "A"
