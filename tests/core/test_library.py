"""libfpgalease inside another program, with and without root. unit-library has the rest."""

import json
import re
import subprocess
import sys

import pytest
from support.library import LIBRARY
from support.paths import PREFIX, SANITIZED, SOURCE
from support.users import as_user

pytestmark = pytest.mark.skipif(SANITIZED, reason="Python cannot load the sanitized library")


def embed(node, script, **options):
    """Runs the script with `library` set, and gives the JSON that it prints."""
    prelude = (SOURCE / "tests/support/library.py").read_text()
    done = subprocess.run(
        [sys.executable, "-c", f"{prelude}\nimport os\nlibrary = Library()\n{script}"],
        capture_output=True, text=True, timeout=120,
        **{"env": {"FPGALEASE_CONFIG": str(node.config)}, **options})
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


def test_the_library_brings_only_json_c_into_its_host():
    listing = subprocess.check_output(["readelf", "-d", LIBRARY], text=True)
    assert set(re.findall(r"NEEDED.*\[lib(.*)\.so", listing)) == {"json-c", "c"}


def test_the_manual_names_every_function():
    header = (PREFIX / "include/fpgalease/fpgalease.h").read_text()
    declared = re.findall(r"\b(fpgalease_\w+)\(", header)
    manual = (SOURCE / "docs/library.md").read_text()
    assert declared and [name for name in declared if f"`{name}`" not in manual] == []


@pytest.mark.parametrize("caller", [{}, as_user("tenant1")], ids=["root", "user"])
def test_a_release_does_not_kill_the_process_that_asks_for_it(shared_node, caller):
    node = shared_node.configure()
    others_status = embed(node, """
import subprocess
library.ok("pre-start", container="c0", request="MCP=1", pid=os.getpid())
other = subprocess.Popen(["/bin/sleep", "600"])
library.call("post-complete", container="c0")
print(other.wait())
""", **caller)
    assert others_status == -9
    node.ok("post-complete", "--container", "c0")
    assert node.leases() == {}


def test_enter_fences_the_caller_and_hides_the_other_boards(node):
    (node.dir / "dev/dri").mkdir(parents=True)
    own, other = (node.device(f"120:{minor}").rename(node.dir / f"dev/dri/card{minor}")
                  for minor in range(2))
    node.configure(f"[type.MCP]\nplugin = sim\nallowed = {own}, {other}, 120:2\n")
    node.ok("pre-start", "--container", "c0", "--board", own)
    assert embed(node, f"""
import errno
library.ok("enter", container="c0")
def try_to_open(path):
    try:
        os.open(path, os.O_RDWR)
    except OSError as error:
        return errno.errorcode[error.errno]
print(json.dumps([try_to_open(path) for path in ("{own}", "{other}", "{node.device('120:2')}")]))
""") == ["ENXIO", "ENOENT", "EPERM"]


def test_a_relative_configuration_is_found_and_the_environment_stays_behind(node):
    node.configure()
    assert embed(node, """
os.environ["LD_TRACE_LOADED_OBJECTS"] = "1"  # would keep a program from running
print(json.dumps(library.ok("settings")["enabled"]))
""", cwd=node.dir, env={"FPGALEASE_CONFIG": node.config.name})


@pytest.mark.parametrize("user, pre_start", [("tenant1", "ok"), ("outsider", "refused")])
def test_users_have_the_same_rights_as_with_the_command(shared_node, user, pre_start):
    shared_node.configure().ok("bootstrap")
    assert embed(shared_node, """
print(json.dumps([library.call("status")[0], library.call("history")[0],
                  library.call("teardown")[0], library.call("pre-start", container="c0")[0]]))
""", **as_user(user)) == ["ok", "ok", "refused", pre_start]
