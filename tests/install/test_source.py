"""Installing from source, as the README says."""

import subprocess

import pytest
from support.paths import SOURCE, VIEW


@pytest.mark.skipif(VIEW != "v1", reason="one view is enough for a build")
@pytest.mark.skipif(not (SOURCE / ".git").exists(), reason="this is not a git checkout")
def test_a_clone_builds_installs_and_runs(node):
    clone, prefix, stage = node.dir / "clone", node.dir / "prefix", node.dir / "stage"
    for command in (
        ["git", "clone", "-q", SOURCE.as_uri(), clone],
        ["meson", "setup", clone / "build", clone, "--prefix", prefix, "--buildtype", "plain"],
        ["meson", "install", "-C", clone / "build", "--destdir", stage],
    ):
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-3000:] + done.stderr
    staged = stage / prefix.relative_to("/")
    assert not prefix.exists()
    assert all(staged in path.parents for path in stage.rglob("*") if path.is_file())

    staged.rename(prefix)
    subprocess.run(["rm", "-rf", clone], check=True)
    node.configure().add_ip("GEMM")
    (prefix / "etc/fpgalease/node-resource.ini").write_text(node.config.read_text())
    said = subprocess.check_output([prefix / "bin/fpgalease", "run", "--request", "MCP=1:GEMM",
                                    "--", "printenv", "FPGALEASE_IP"], text=True)
    assert said == "GEMM\n"
