"""Runs each fuzz target from its seeds: briefly and repeatably, or for FUZZ_SECONDS each."""

import os
import subprocess
from pathlib import Path

import pytest
from support.paths import BUILD_DIR

TARGETS = sorted(path for path in (BUILD_DIR / "tests").glob("fuzz-*") if path.is_file())


@pytest.mark.parametrize("target", TARGETS, ids=lambda path: path.name)
def test_target_survives(target, scratch):
    seeds = Path(__file__).parent / "seeds" / target.name.removeprefix("fuzz-")
    seconds = os.environ.get("FUZZ_SECONDS")
    effort = [f"-max_total_time={seconds}"] if seconds else ["-seed=1", "-runs=20000",
                                                             "-max_total_time=5"]
    done = subprocess.run(
        [target, *effort, "-malloc_limit_mb=256", "-timeout=30", f"-artifact_prefix={BUILD_DIR}/",
         scratch, *([seeds] if seeds.is_dir() else [])],
        capture_output=True, text=True, errors="replace",
    )
    assert done.returncode == 0, done.stderr[-6000:]
