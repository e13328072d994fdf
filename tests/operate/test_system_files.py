"""The installed units, udev rule and man pages, read by the programs that they are for."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from support.paths import DEFAULT_CONFIG, PREFIX

UNITS = PREFIX / "lib/systemd/system"
RULE = PREFIX / "lib/udev/rules.d/90-fpgalease.rules"


def test_systemd_accepts_the_units():
    done = subprocess.run(
        ["systemd-analyze", "verify", *UNITS.iterdir()],
        capture_output=True, text=True, env={**os.environ, "MANPATH": str(PREFIX / "share/man")})
    assert done.returncode == 0 and "fpgalease" not in done.stdout + done.stderr, done.stderr


def test_the_services_command_bootstraps(node):
    unit = (UNITS / "fpgalease.service").read_text()
    assert f"ConditionPathExists={DEFAULT_CONFIG}\n" in unit
    node.configure()
    subprocess.run(shlex.split(re.search("ExecStart=(.*)", unit)[1]), check=True,
                   env={"FPGALEASE_CONFIG": str(node.config)}, stdout=subprocess.DEVNULL)
    assert node.state.is_dir()


def drop_ins(node, guard):
    """What the generator adds to each unit."""
    node.configure(guard=guard)
    out = node.dir / "generated"
    out.mkdir()
    subprocess.run([PREFIX / "lib/systemd/system-generators/fpgalease-generator", out, out, out],
                   check=True, env={"FPGALEASE_CONFIG": str(node.config)})
    return {path.parent.stem: path.read_text() for path in out.glob("*/*")}


def test_the_generator_has_each_guarded_unit_run_bootstrap(node):
    wants = "[Unit]\nWants=fpgalease.service\n"
    first = "fpgalease-guard@sys-fs-cgroup-user.slice.service"
    assert drop_ins(node, "auto, system.slice/a.service, system.slice/b.scope, jobs") == {
        "a.service": f'[Service]\nExecStartPre=-+"{PREFIX}/bin/fpgalease" bootstrap\n',
        "b.scope": wants, "user.slice": f"{wants}[Unit]\nWants={first}\nAfter={first}\n",
        first: "[Unit]\nConditionPathExists=!/run/nologin\n",
        "fpgalease.service": "[Unit]\nAfter=b.scope\n[Unit]\nAfter=user.slice\n"}


@pytest.mark.parametrize("written", ["a.slice//a-b.slice/", r"/sys/fs/cgroup/a\x2db_c.slice"])
def test_a_slice_waits_for_a_service_that_is_named_after_its_cgroup(node, written):
    cgroup = Path("/sys/fs/cgroup", written)
    service = subprocess.check_output(
        ["systemd-escape", "--path", "--template", "fpgalease-guard@.service", cgroup], text=True)
    assert f"After={service}" in drop_ins(node, written)[cgroup.name]


def test_the_slice_of_the_early_boot_waits_for_nothing(node):
    assert "After=" not in drop_ins(node, "system.slice")["system.slice"]


def udev_reads(rule, scratch):
    """What udev says of `rule` for a made-up FPGA manager, with a /sys and /dev of its own."""
    (scratch / "rules").mkdir(exist_ok=True)
    shutil.copy(rule, scratch / "rules" / RULE.name)
    script = """set -e
        for dir in /run/udev /run/systemd /etc/udev /sys /dev; do
            mkdir -p $dir
            mount -t tmpfs tmpfs $dir
        done
        mount --bind "$0" /lib/udev/rules.d
        mkdir -p /run/systemd/system /sys/class/fpga_manager /sys/devices/fpga0
        touch /sys/devices/fpga0/uevent
        ln -s ../../class/fpga_manager /sys/devices/fpga0/subsystem
        SYSTEMD_DEVICE_VERIFY_SYSFS=0 udevadm test --action add /sys/devices/fpga0"""
    return subprocess.run(["unshare", "--mount", "sh", "-c", script, scratch / "rules"], text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT).stdout


def test_udev_would_start_the_service_for_a_new_board(scratch):
    said = udev_reads(RULE, scratch)
    assert "run: '/bin/systemctl --no-block start fpgalease.service'" in said, said
    assert not re.search(f"{RULE.name}:.*(invalid|ignoring)", said, re.IGNORECASE), said


def test_the_man_pages_format_without_warnings():
    pages = sorted((PREFIX / "share/man").glob("man?/*"))
    assert PREFIX / "share/man/man1/fpgalease.1" in pages
    for page in pages:
        done = subprocess.run(["man", "--warnings", "--local-file", page], capture_output=True,
                              text=True, env={**os.environ, "MANWIDTH": "80", "LC_ALL": "C.UTF-8"})
        assert "NAME" in done.stdout and done.stderr == "", page
