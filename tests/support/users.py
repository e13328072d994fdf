"""Accounts that exist only inside tests/sandbox, and the node that they can use."""

import os
import subprocess

from support.paths import DEFAULT_CONFIG, PREFIX

HELPER = PREFIX / "libexec/fpgalease/fpgalease-helper"
GROUPS = {"fpgalease": 61000, "executors": 61001}
USERS = {
    "tenant1": (61101, ["fpgalease"]),
    "tenant2": (61102, ["fpgalease"]),
    "executor": (61103, ["fpgalease", "executors"]),
    "outsider": (61104, []),
}


def add_users(directory):
    """Mounts copies of /etc/passwd and /etc/group with USERS added, until remove_users()."""
    passwd = [f"{name}:x:{uid}:{uid}::/:/bin/sh\n" for name, (uid, _) in USERS.items()]
    group = [f"{name}:x:{uid}:\n" for name, (uid, _) in USERS.items()] + [
        f"{name}:x:{gid}:{','.join(user for user in USERS if name in USERS[user][1])}\n"
        for name, gid in GROUPS.items()
    ]
    for name, lines in (("passwd", passwd), ("group", group)):
        with open(f"/etc/{name}") as system:
            kept = [line for line in system if line.split(":")[0] not in {*GROUPS, *USERS}]
        (directory / name).write_text("".join(kept + lines))
        subprocess.run(["mount", "--bind", directory / name, f"/etc/{name}"], check=True)
    mode = HELPER.stat().st_mode
    os.chown(HELPER, 0, GROUPS["fpgalease"])
    HELPER.chmod(mode)


def remove_users():
    subprocess.run(["umount", "/etc/passwd", "/etc/group"], check=True)


def as_user(name):
    """Options that make subprocess run a command as this user."""
    uid, groups = USERS[name]
    return {"user": uid, "group": uid, "extra_groups": [GROUPS[group] for group in groups],
            "cwd": "/"}


def use_default_config(node):
    """Uses the default path for the node's file, since fpgalease-helper reads no other."""
    DEFAULT_CONFIG.parent.mkdir(parents=True, exist_ok=True)
    node.config = DEFAULT_CONFIG
    return node
