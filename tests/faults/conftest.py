import collections

import pytest

pytest.register_assert_rewrite("faults.world", "faults.injection", "faults.scenes",
                               "faults.pausing")

from faults.world import SEED  # noqa: E402

TALLY = collections.Counter()


@pytest.fixture
def tally():
    """Counts of what was injected, for the end of the run."""
    return TALLY


def pytest_terminal_summary(terminalreporter):
    counts = "".join(f", {what}: {count}" for what, count in sorted(TALLY.items()))
    terminalreporter.write_line(f"FAULTS_SEED={SEED}{counts}")
