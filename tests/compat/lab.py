"""A node with something of every kind in its store, which each release records in its state/.

The recordings depend on TYPES and on the names in populate(), so only ever add to them.
"""

import re
import shutil
import sqlite3

from compat.released import boot_id
from support.node import wait_until

TYPES = """
[type.MCP]
plugin = sim
allowed = 120:0, 120:1, 120:2, 120:3

[type.DCP]
plugin = command
allowed = 121:0
program = true
health = false

[board.120:1]
labels = pmod=eth
"""
# Beside the store: recovery files, waiters' named pipes, and what the simulated boards carry.
FILES = "holders/*", "out-of-service/*", "serial", "waiters/*", "types/**/ip-*"
# Limits count from the boot. One of this length has not passed in any boot that reads the files.
DECADE_S = 3650 * 86400


def populate(node):
    """Leases that have ended, a running one, a held one and a waiter; a drain and a quarantine."""
    node.configure(TYPES).add_ip("GEMM", "LZO")
    node.ok("drain", "120:2", "--reason", "new fan")
    assert node.run("run", "--lease", "test", "--board", "120:3", "--ip", "LZO", "--user", "bin",
                    "--tag", "commit=3f2a91c", "--", "sh", "-c", "exit 3").returncode == 3
    node.ok("post-complete", "--lease", "done", "--attempt", 4)
    node.tenant(node.cgroup("job"))
    node.ok("pre-start", "--lease", "running", "--board", "120:0", "--ip", "GEMM", "--attempt", 2,
            "--user", "daemon", "--cgroup", node.cgroup("job"), "--tag", "pipeline=nightly")
    node.ok("acquire", "--lease", "held", "--request", "MCP:LZO", "--where", "pmod=eth",
            "--user", "bin", "--time", f"{DECADE_S}s", "--tag", "for=Zoë's \"demo\"")
    node.spawn("acquire", "--lease", "waiting", "--request", "MCP:GEMM", "--where", "pmod",
               "--wait", 600, "--tag", "commit=77e01d4")
    wait_until(lambda: node.ok("status")["waiters"])


def placeholders(node):
    """What differs from one run to the next, by the word that stands for it in a recording.

    It learns how the store identifies the job's cgroup from a lease, and then empties the store.
    """
    node.configure(TYPES).ok("pre-start", "--lease", "probe", "--cgroup", node.cgroup("job"))
    with sqlite3.connect(node.state / "store.db") as store:
        inode, view = store.execute("SELECT inode, view FROM cgroups").fetchone()
    store.close()
    node.ok("teardown", "--force")
    shutil.rmtree(node.state)
    return {"BOOT_ID": boot_id(), "CGROUPS": str(node.cgroups), "NODE_DIR": str(node.dir),
            "JOB_INODE": str(inode), "SIGNED_VIEW": str(view), "UNSIGNED_VIEW": str(view % 2**64)}


def with_placeholders(text, values):
    for name in "BOOT_ID", "CGROUPS", "NODE_DIR":
        text = text.replace(values[name], name)
    inode = values["JOB_INODE"]
    return (text.replace(f",{inode},{values['SIGNED_VIEW']},", ",JOB_INODE,SIGNED_VIEW,")
            .replace(f" {inode} {values['UNSIGNED_VIEW']} ", " JOB_INODE UNSIGNED_VIEW "))


def with_values(text, values):
    return re.sub("|".join(values), lambda name: values[name[0]], text)
