"""A Slurm that confines no devices."""

import pytest
from support.paths import VIEW

SETTINGS = "TaskPlugin=task/none"


@pytest.mark.skipif(VIEW == "v2", reason="on v2 proctrack/cgroup alone makes the job's cgroup")
def test_no_job_starts_unfenced_and_the_node_says_what_to_set(slurm):
    output = slurm.fails("srun", "-wn1", "echo", "it ran")
    assert "ConstrainDevices=yes" in output and "it ran" not in output
    assert slurm.reason().startswith("fpgalease cannot fence jobs: Slurm makes no cgroup")
