"""What can be had here of EL9 and Ubuntu 22.04, the oldest systems that the project supports."""

import re
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import pytest
from support.paths import CACHE, PREFIX, SOURCE, TENANT

FLOOR = CACHE / "floor"
pytestmark = pytest.mark.skipif(not (FLOOR / "done").exists(),
                                reason="tests/floor/prepare needs micromamba")


def run(*argv, **options):
    done = subprocess.run(argv, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr[-3000:]
    return done.stdout


@pytest.fixture(scope="module")
def rpm():
    """The RPM, built with gcc 11, meson 0.61, Python 3.9, EL9's C headers and libcurl 7.76's."""
    version = re.search(r"version: '(.*?)'", (SOURCE / "meson.build").read_text())[1]
    with tempfile.TemporaryDirectory(dir="/run") as name:
        top = Path(name)
        for part in ("SOURCES", "bin", "include"):
            (top / part).mkdir()
        with tarfile.open(top / f"SOURCES/fpgalease-{version}.tar.gz", "w") as tar:
            for path in SOURCE.iterdir():
                if path.name not in ("build", "dist", ".git"):
                    tar.add(path, f"fpgalease-{version}/{path.name}")
        for tool in ("meson", "python3"):
            (top / "bin" / tool).symlink_to(FLOOR / "tools/bin" / tool)
        (top / "include/curl").symlink_to(FLOOR / "curl-7.76/include/curl")
        [sysroot] = FLOOR.glob("tools/x86_64-conda-linux-gnu/sysroot/usr/include")
        log = run("rpmbuild", "-bb", "--nodeps", "--with", "slurm", "--dbpath", top / "db",
                  "--define", f"_topdir {top}", "--define", "set_build_flags :",
                  SOURCE / "rpm/fpgalease.spec",
                  env={"PATH": f"{top}/bin:/usr/bin", "HOME": name, "CC": "gcc-11",
                       "CFLAGS": f"-Werror -isystem {top}/include -isystem {sysroot}"})
        assert "Version: 0.61." in log and "(gcc 11." in log
        yield next(top.glob(f"RPMS/*/fpgalease-{version}-*.rpm"))


def test_the_rpm_needs_neither_libcgroup_nor_libbpf(rpm):
    needs = run("rpm", "-qp", "--requires", rpm)
    assert "libjson-c" in needs and "libcgroup" not in needs and "libbpf" not in needs
    assert re.search(r"^-rwsr-x--- .* root +fpgaleas.*-helper$", run("rpm", "-qplv", rpm), re.M)


def test_the_rpm_programs_and_fences_a_board(rpm, node):
    node.configure().add_ip("GEMM")
    run("sh", "-c", f"rpm2cpio {rpm} | cpio -id", cwd=node.dir)
    orders = [f"read {node.device(number)}" for number in ("120:0", "121:1")]
    said = run("unshare", "--mount", "sh", "-ec",
               f'mount -t overlay overlay -o lowerdir={node.dir}/usr:/usr /usr; exec "$@"', "-",
               "/usr/bin/fpgalease", "--config", node.config, "run", "--board", "120:0",
               "--ip", "GEMM", "--", TENANT, input="\n".join(orders) + "\n")
    assert said.split() == ["ENXIO", "EPERM"]
    assert node.boards()["120:0"]["ip"] == "GEMM"


@pytest.mark.parametrize("version", ["7.76", "7.81"])
def test_downloads_and_s3_signatures_with_an_old_libcurl(scratch, version):
    """The library goes into the loader's cache, since our programs pass no environment on."""
    libraries = FLOOR / f"curl-{version}/lib"
    run("ldconfig", "-X", "-C", scratch / "cache", libraries)
    said = run("unshare", "--mount", "sh", "-ec",
               f"mount --bind {scratch}/cache /etc/ld.so.cache\n"
               f'ldd {PREFIX}/libexec/fpgalease/fpgalease-fetch; exec "$@"', "-",
               sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider",
               "tests/supply/test_access.py", "tests/supply/test_s3_signature.py",
               cwd=SOURCE)
    assert f"{libraries}/libcurl.so.4" in said and " passed" in said
