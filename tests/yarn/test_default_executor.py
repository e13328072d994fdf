"""What only DefaultContainerExecutor has: users who are not the account that runs their jobs."""

import pytest

from yarn.jobs import FPGA


@pytest.mark.parametrize("user", ["root", "no-local-account"])
def test_a_yarn_user_is_only_a_name(manager, job, host, scratch, user):
    (scratch / "OWN.aocx").write_text(f"the bits of {user}")
    one = job({FPGA: 1}, user=user).start("OWN", files={"OWN.aocx": scratch / "OWN.aocx"})
    [board] = one.running().open_boards()
    assert host.contents(board).decode() == f"the bits of {user}"
    assert host.leases()[one.id]["user"] == user
