"""Runs every test of every Check program, so that each is counted."""

import os
import re
import subprocess

import pytest
from support.paths import BUILD_DIR


def run_programs():
    for program in sorted((BUILD_DIR / "tests").glob("unit-*")):
        if not program.is_file():
            continue
        done = subprocess.run(
            [program], capture_output=True, text=True, errors="replace",
            env={**os.environ, "CK_VERBOSITY": "silent", "CK_TAP_LOG_FILE_NAME": "-"},
        )
        # A test that loops over seeds or cases counts once.
        failures = {}
        for failed, name, said in re.findall(
            r"^(not )?ok \d+ - .*?:all:(\w+): (.*)$", done.stdout, re.MULTILINE
        ):
            failures.setdefault(name, []).extend([said, done.stderr] if failed else [])
        if not failures or (done.returncode and not any(failures.values())):
            failures["program"] = [f"exit {done.returncode}", done.stdout, done.stderr]
        for name, said in failures.items():
            yield pytest.param(said, id=f"{program.name}:{name}")


@pytest.mark.parametrize("failures", run_programs())
def test_check(failures):
    assert not failures, "\n".join(failures)
