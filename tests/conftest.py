import shutil
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

from support.machine import mounted  # noqa: E402
from support.node import Node  # noqa: E402
from support.users import add_users, remove_users, use_default_config  # noqa: E402


@pytest.fixture
def scratch():
    """A temporary directory that root owns and every user can read. Device nodes work in it."""
    path = Path(tempfile.mkdtemp(prefix="t", dir="/run"))
    path.chmod(0o755)
    yield path
    shutil.rmtree(path, ignore_errors=True)


@pytest.fixture
def node(scratch):
    """A node with an empty repository. Call its configure() first."""
    node = Node(scratch)
    yield node
    node.close()


@pytest.fixture
def shared_node(node):
    """A node that users without root can call, with the accounts of support.users."""
    add_users(node.dir)
    yield use_default_config(node)
    remove_users()


@pytest.fixture
def disk(node):
    """A file system that is small enough to fill."""
    path = node.dir / "disk"
    path.mkdir()
    with mounted("-t", "tmpfs", "-o", "size=2m,nr_inodes=200,mode=755", "tmpfs", path):
        yield path
