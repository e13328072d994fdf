"""The README's "Use" section, followed word for word on a fresh root, gives a safe node."""

import json
import os
import re
import stat
import subprocess
import textwrap
from pathlib import Path

import pytest
from support.paths import CGROUPS, SOURCE

LOADER = """#!/bin/sh
cat "$2" >"/srv/on-${1##*/}" && echo "${1##*/} $(cat "$2")" >>/srv/loads
"""
OPEN_BOTH = "sh -c 'for n in 0 1; do cat /dev/fpga$n >/dev/null 2>&1 && echo $n; done; true'"


def as_login(user, command):
    """Runs a command as a user whose session is beneath user.slice."""
    return (f"echo $$ >{CGROUPS}/user.slice/{user}/cgroup.procs\n"
            f"setpriv --reuid {user} --regid {user} --init-groups {command}")


@pytest.fixture(scope="module")
def loops(root):
    """Boards that really open: /dev/fpga0 and /dev/fpga1 are loop devices."""
    devices = []
    try:
        for number in range(2):
            memory = root.path / f"srv/memory{number}"
            memory.write_bytes(bytes(4096))
            made = subprocess.run(["losetup", "--find", "--show", memory], capture_output=True,
                                  text=True)
            if made.returncode:
                pytest.skip("this host offers no loop devices")
            devices.append(Path(made.stdout.strip()))
            node = root.path / f"dev/fpga{number}"
            node.unlink()
            os.mknod(node, stat.S_IFBLK, devices[-1].stat().st_rdev)
            node.chmod(0o666)
        yield
    finally:
        for device in devices:
            subprocess.run(["losetup", "--detach", device], check=True)


@pytest.fixture(scope="module")
def node(root, loops):
    use = (SOURCE / "README.md").read_text().split("## Use\n")[1].split("\n## ")[0]
    commands, section = map(textwrap.dedent, re.findall(r"(?:^    .*\n)+", use, re.MULTILINE))
    root.install("sudo")
    root.sh("useradd one; useradd -G fpgalease two; mkdir /srv/bitstreams")
    sessions = [CGROUPS / "user.slice" / user for user in ("one", "two")]
    for session in sessions:
        session.mkdir(parents=True)
    programs = {
        "load-board": LOADER,
        "edit": "#!/bin/sh\nfor file; do :; done\nsed -i 's/^;ip_repository/ip_repository/' $file\n"
                f"cat >>$file <<END\n{section}END\n",
    }
    for name, text in programs.items():
        (root.path / "usr/local/bin" / name).write_text(text)
        (root.path / "usr/local/bin" / name).chmod(0o755)
    root.sh("cd /root; echo first >GEMM.bin; export USER=one SUDO_EDITOR=/usr/local/bin/edit\n"
            + commands)
    yield root
    root.sh("fpgalease teardown --force")
    for cgroup in (*sessions, sessions[0].parent):
        cgroup.rmdir()


def loads(node):
    return (node.path / "srv/loads").read_text().splitlines()


def run(node, user, request, program="true"):
    return node.sh(as_login(user, f"fpgalease run {request} -- {program}"))


def test_a_login_opens_only_what_it_has_leased(node):
    assert node.sh(as_login("one", OPEN_BOTH)) == ""
    assert run(node, "one", "--request MCP=1:GEMM", OPEN_BOTH) == "0\n"
    assert run(node, "one", "", OPEN_BOTH) == ""


def test_a_job_that_cannot_be_fenced_does_not_start(node):
    said = node.sh("unshare --mount sh -c 'mount -t tmpfs none /sys/fs/cgroup; "
                   "fpgalease run --request MCP=1 -- echo started || echo $?'")
    assert said == "125\n"


def test_a_board_that_is_still_open_goes_to_nobody(node):
    said = node.sh("""
        exec 3</dev/fpga0
        setpriv --reuid one sh -c 'kill -STOP $$' & exec 3<&-
        until grep -q stopped /proc/$!/status; do sleep 0.01; done
        fpgalease --json pre-start --container c0 --board /dev/fpga0 --user two || true
        kill -9 $!
    """)
    assert json.loads(said)["error"]["code"] == "busy"


def test_the_next_user_gets_a_fresh_load(node):
    run(node, "one", "--board /dev/fpga0 --ip GEMM")
    before = loads(node)
    run(node, "two", "--board /dev/fpga0")
    assert loads(node) == before + ["fpga0 first"]


def test_a_job_gets_the_image_that_the_repository_has_now(node):
    node.sh("cd /root; echo second >GEMM.bin; fpgalease ip add GEMM.bin --force")
    run(node, "two", "--board /dev/fpga0 --ip GEMM")
    assert (node.path / "srv/on-fpga0").read_text() == "second\n"
