"""The examples in docs/, built against the installed tree with pkg-config alone."""

import os
import subprocess

import pytest
from support.paths import PREFIX, SANITIZED, SOURCE


def build(example, output, *flags):
    wanted = ["--cflags"] if "-shared" in flags else ["--cflags", "--libs"]
    env = {**os.environ, "PKG_CONFIG_PATH": f"{PREFIX}/lib/pkgconfig"}
    found = subprocess.check_output(["pkg-config", *wanted, "fpgalease"], text=True, env=env)
    subprocess.run(["cc", "-std=c11", "-D_DEFAULT_SOURCE", "-Wall", "-Wextra", "-Wpedantic",
                    "-Werror", *flags, "-o", output, SOURCE / "docs/examples" / example,
                    *found.split()], check=True)


def test_the_example_plugin_serves_beside_another_vendors(node):
    build("plugin.c", node.dir / "acme.so", "-shared", "-fPIC")
    for minor in range(2):
        node.device(f"120:{minor}").rename(node.dir / f"acme{minor}")
    tool = node.dir / "acme"
    tool.write_text(f'#!/bin/sh\necho "$1 $2 $(cat "$3")" >{node.dir}/called\n')
    tool.chmod(0o755)
    node.configure(f"""
[type.ACME]
plugin = {node.dir}/acme.so
dev_root = {node.dir}
tool = {tool}
[type.SIM]
plugin = sim
allowed = 121:0
""").add_ip("GEMM", extension="acme")
    tenant = node.start("c0", "--request", "ACME=1:GEMM,SIM=1")
    assert (node.dir / "called").read_text() == f"load {node.dir}/acme0 GEMM bits\n"
    assert [tenant.can_open(node.device(n)) for n in ("120:0", "120:1", "121:0")] == [
        True, False, True
    ]


@pytest.mark.skipif(SANITIZED, reason="a plain program cannot load the sanitized library")
def test_the_example_caller_leases_and_releases(node):
    build("caller.c", node.dir / "caller", f"-Wl,-rpath,{PREFIX}/lib")
    node.configure().add_ip("GEMM")

    def call(request):
        return subprocess.run([node.dir / "caller", "c0", request], capture_output=True, text=True,
                              env={"FPGALEASE_CONFIG": str(node.config)})

    assert "set FPGALEASE_IP=GEMM\n" in call("MCP=1:GEMM").stdout
    assert call("MCP=3").returncode == 69 and node.leases() == {}
