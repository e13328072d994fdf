"""The project's own scripts and suites, on Debian 13."""

import re


def passed(output):
    return int(re.search(r"(\d+) passed", output.splitlines()[-1])[1])


def test_the_unit_tests(inside):
    assert passed(inside("debian13", "VIEWS=v1 scripts/test unit")) > 0


def test_containers_under_runc_and_crun(inside):
    assert passed(inside("debian13", """
        . scripts/lib.sh
        build_for_tests plain
        tests/sandbox v1 build/plain python3 -B -m pytest -q tests/runtimes/test_{fence,specs}.py
    """)) > 0


def test_slurm_24_11(inside):
    assert inside("debian13", "cat build/cache/slurm/version").startswith("24.11.")
    assert passed(inside("debian13", "VIEWS=v1 scripts/test slurm")) > 0


def test_the_demo(inside):
    said = inside("debian13", "scripts/demo")
    assert said.count(": opened") == said.count(": EPERM") == 2 and "needed no programming" in said


def test_the_packages_pass_lintian_and_keep_to_usr(inside):
    files = inside("debian13", "rm -rf dist; scripts/package; dpkg-deb -c dist/fpgalease_*.deb")
    assert "./usr/lib/systemd/system/fpgalease.timer" in files and " ./lib/" not in files
