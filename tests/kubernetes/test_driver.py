"""What needs no cluster."""

import re
import subprocess

import pytest
from kubernetes.cluster import CACHE, CHART, SOURCE


def test_the_go_unit_tests_pass():
    if not (CACHE / "driver.test").exists():
        pytest.skip("building the driver's unit tests needs go")
    done = subprocess.run([CACHE / "driver.test", "-test.v"], capture_output=True, text=True)
    assert done.returncode == 0 and "--- PASS" in done.stdout, done.stdout + done.stderr


def test_the_chart_has_the_projects_version():
    version = re.search(r" version: '(.*)'", (SOURCE / "meson.build").read_text())[1]
    assert re.findall(r"(?m)^(?:version|appVersion): (.*)",
                      (CHART / "Chart.yaml").read_text()) == [version] * 2
