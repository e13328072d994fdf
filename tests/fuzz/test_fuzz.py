"""Runs each fuzz target from its seeds: briefly, or for FUZZ_SECONDS each."""

import os
import subprocess
from pathlib import Path

import pytest
from support.paths import BUILD_DIR

TARGETS = sorted(path for path in (BUILD_DIR / "tests").glob("fuzz-*") if path.is_file())


@pytest.mark.parametrize("target", TARGETS, ids=lambda path: path.name)
def test_target_survives(target, scratch):
    seeds = Path(__file__).parent / "seeds" / target.name.removeprefix("fuzz-")
    done = subprocess.run(
        [target, "-seed=1", f"-max_total_time={os.environ.get('FUZZ_SECONDS', 3)}",
         "-malloc_limit_mb=256", "-timeout=30", f"-artifact_prefix={BUILD_DIR}/", scratch,
         *([seeds] if seeds.is_dir() else [])],
        capture_output=True, text=True, errors="replace",
    )
    assert done.returncode == 0, done.stderr[-6000:]
