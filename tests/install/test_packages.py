"""The Debian packages in a fresh root, away from the checkout. The tests run in order."""

import json
import shutil

from support.paths import SOURCE

CONFIG = """
[fpga]
enabled = true
ip_repository = /srv
cgroup_parent = installed

[type.MCP]
plugin = sim
allowed = /dev/fpga0, /dev/fpga1
"""
OPEN_BOTH = "sh -c 'for n in 0 1; do LC_ALL=C cat /dev/fpga$n; done 2>&1; true'"
FENCED = ["cat: /dev/fpga0: No such device or address", "cat: /dev/fpga1: Operation not permitted"]


def test_the_package_has_every_part_and_starts_disabled(root):
    files = root.sh("dpkg -L fpgalease")
    for name in ("bin/fpgalease-runtime", "man1/fpgalease.1.gz", "man1/fpgalease-runtime.1.gz",
                 "man5/node-resource.ini.5.gz", "completions/fpgalease", "/_fpgalease",
                 "fpgalease.timer", "90-fpgalease.rules", "alerts.yml", "/sim.so", "/command.so",
                 "/dfl.so", "/xrt.so", "/aocl.so", "/openfpgaloader.so", "/fpga-manager.so",
                 "/aws.so", "/dfx-mgr.so"):
        assert name + "\n" in files
    assert root.sh("fpgalease --version") == "fpgalease 0.2.0\n"
    assert json.loads(root.sh("fpgalease --json status"))["enabled"] is False


def test_a_real_lease(root):
    (root.path / "etc/fpgalease/node-resource.ini").write_text(CONFIG)
    (root.path / "srv/GEMM.bin").write_text("bits")
    assert root.sh(f"fpgalease run --request MCP=1:GEMM -- {OPEN_BOTH}").splitlines() == FENCED
    assert json.loads(root.sh("fpgalease --json doctor"))["healthy"]


def test_a_member_of_the_group_needs_no_root(root):
    assert root.sh("stat -c '%a %U %G' /usr/libexec/fpgalease/fpgalease-helper").split() == [
        "4750", "root", "fpgalease"
    ]
    root.sh("useradd -G fpgalease member")
    said = root.sh("setpriv --reuid member --regid member --init-groups "
                   f"fpgalease run --request MCP=1:GEMM -- {OPEN_BOTH}")
    assert said.splitlines() == FENCED


def test_the_python_package_leases_and_registers_its_pytest_plugin(root):
    root.install("/packages/python3-fpgalease_*")
    assert root.sh("""python3 -c '
import importlib.metadata, fpgalease
with fpgalease.acquire("MCP:GEMM") as lease:
    print(lease.boards[0].ip, *importlib.metadata.entry_points(group="pytest11").names)'
    """) == "GEMM fpgalease\n"


def test_an_outside_plugin_and_caller_build_with_pkg_config_alone(root):
    root.install("/packages/libfpgalease0_* /packages/libfpgalease-dev_* gcc libc6-dev pkgconf")
    shutil.copytree(SOURCE / "docs/examples", root.path / "root/examples")
    root.add_nodes("acme", 121)
    (root.path / "srv/GEMM.acme").write_text("bits")
    (root.path / "etc/fpgalease/node-resource.ini").write_text(
        CONFIG + "[type.ACME]\nplugin = acme\ntool = true\n"
    )
    said = root.sh("""
        cd /root/examples
        cc -shared -fPIC $(pkg-config --cflags fpgalease) -o acme.so plugin.c
        install -m 644 acme.so "$(pkg-config --variable=plugindir fpgalease)"
        cc -o caller caller.c $(pkg-config --cflags --libs fpgalease)
        ./caller c0 ACME=1:GEMM
    """)
    assert "set FPGALEASE_DEVICES=/dev/acme0\nset FPGALEASE_IP=GEMM\n" in said


def test_purging_leaves_nothing(root):
    root.sh("fpgalease teardown; apt-get purge -y fpgalease")
    assert not (root.path / "var/lib/fpgalease").exists()
    assert not (root.path / "etc/fpgalease").exists()
    assert "fpgalease" not in (root.path / "var/lib/dpkg/statoverride").read_text()
