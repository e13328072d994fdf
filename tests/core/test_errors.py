"""A failure's JSON has a reason that the manual lists, and its remedy apart from the message."""

import json
import re
import subprocess

import pytest
from support.paths import SANITIZED, SOURCE
from support.users import as_user

CODE_OF = dict(re.findall(r"^\| `([a-z-]+)` \| `([a-z-]+)` \|",
                          (SOURCE / "docs/commands.md").read_text(), re.MULTILINE))

TYPES = """
[type.MCP]
plugin = sim
allowed = 120:0, 120:1
[type.DCP]
plugin = sim
allowed = 122:0
"""


@pytest.fixture
def lab(shared_node):
    shared_node.configure(TYPES).add_ip("GEMM")
    shared_node.ok("bootstrap")
    return shared_node


@pytest.fixture(params=["root", "tenant1"])
def caller(request):
    """Options for running the command. A tenant's calls go through the privileged entry point."""
    if request.param == "root":
        return {}
    if SANITIZED:
        pytest.skip("a sanitizer's runtime must not run setuid")
    return as_user(request.param)


def failure(node, reason, line, **options):
    done = node.run("--json", *line.split(), **options)
    error = json.loads(done.stdout)["error"]
    assert done.returncode != 0
    assert (error["reason"], error["code"]) == (reason, CODE_OF[reason]), error
    assert done.stderr.endswith(f"fpgalease: {error['message']}\n")
    if error["remedy"] is not None:
        assert error["message"].endswith(f"; {error['remedy']}") and error["remedy"]
    return error


@pytest.mark.parametrize("reason, line, remedy", [
    ("argument", "stauts", "did you mean 'status'?"),
    ("argument", "reserve --contianer c0", "did you mean --container?"),
    ("argument", "drain", "see 'fpgalease drain --help'"),
    ("argument", "status --watch", "leave one out"),
    ("argument", "history --since yesterday", "an age such as 2h"),
    ("argument", "history --limit many", "a whole number"),
    ("argument", "export xml", "slurm-gres"),
    ("argument", "metrics --output /", "standard output"),
    ("argument", "reserve", "give it"),
    ("argument", "reserve --container no/slash", "letter"),
    ("argument", "reserve --container c0 --wait soon", "seconds"),
    ("file", "metrics --output /no/such/directory/file", "its directory"),
    pytest.param("too-large", "reserve" + " --board=b" * 2049, "", id="many flags"),
    pytest.param("too-large", "reserve" + " --reprogram" * 4096, "fewer", id="many words"),
    ("argument", "reserve --container c0 --request MCP=x", ""),
    ("no-type", "reserve --container c0 --request NOPE=1", ""),
    ("no-board", "reserve --container c0 --request MCP=3", ""),
    ("no-board", "reserve --container c0 --board 9:9", ""),
    ("no-image", "run --request MCP=1:ABSENT -- true", ""),
    ("pin", "run --request MCP=1:GEMM@sha256:000000000000 -- true", ""),
    ("no-lease", "load --container c0 --ip GEMM", ""),
    ("no-lease", "reacquire --container c0", ""),
    ("policy", "run --request MCP=1 --image /etc/passwd -- true", ""),
])
def test_a_bad_call(lab, caller, reason, line, remedy):
    assert remedy in (failure(lab, reason, line, **caller)["remedy"] or "")


@pytest.mark.parametrize("reason, setting, line", [
    ("quota", "max_boards_per_user = 1", "reserve --container c1 --request MCP=1 --user tenant1"),
    ("no-free-board", "", "reserve --container c1 --request MCP=2"),
    ("superseded", "", "reserve --container c0 --request MCP=1 --user tenant1 --attempt 1"),
    ("conflict", "", "run --container c0 -- true"),
])
def test_a_call_beside_a_lease(lab, caller, reason, setting, line):
    lab.configure(TYPES.replace("[type.DCP]", f"{setting}\n[type.DCP]"))
    lab.ok("reserve", "--container=c0", "--request=MCP=1", "--user=tenant1", "--attempt=2",
           **caller)
    failure(lab, reason, line, **caller)


def test_a_program_that_cannot_be_executed(lab):
    failure(lab, "not-found", "run -- /no/such/program")
    failure(lab, "not-executable", "run -- /etc/passwd")


def test_a_drained_board(lab, caller):
    lab.ok("drain", "122:0")
    failure(lab, "unhealthy", "status --check", **caller)
    failure(lab, "drained", "reserve --container c0 --request DCP=1", **caller)


def test_a_disabled_node(lab, caller):
    lab.configure(TYPES, enabled="false")
    for line in "status --check", "reserve --container c0 --request MCP=1":
        assert "enabled = true" in failure(lab, "disabled", line, **caller)["remedy"]


def test_a_wrong_setting(lab, caller):
    lab.configure(TYPES, enabled="perhaps")
    assert "true" in failure(lab, "setting", "bootstrap", **caller)["remedy"]
    lab.configure(TYPES)


@pytest.mark.skipif(SANITIZED, reason="a sanitizer's runtime must not run setuid")
@pytest.mark.parametrize("user, line", [
    ("outsider", "reserve --container c0"),
    ("tenant1", "teardown"),
    ("tenant1", "reserve --container c0 --user tenant2"),
])
def test_a_caller_without_the_right(lab, user, line):
    assert failure(lab, "privilege", line, **as_user(user))["remedy"]


def test_a_read_only_state_directory_names_the_options_of_a_unit(node):
    node.configure().ok("bootstrap")
    subprocess.run(["mount", "--bind", "-o", "ro", node.state, node.state], check=True)
    try:
        assert "ReadWritePaths=" in node.fails("io", "reserve", "--container", "c0")["remedy"]
    finally:
        subprocess.run(["umount", node.state], check=True)
