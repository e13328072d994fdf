"""Stands in for Hadoop's container-executor, which Maven Central does not have.

It runs under a setuid copy of the interpreter and takes the same arguments. Like the real one it
needs that privilege, joins the cgroups that it is given, and becomes the job's account. It has none
of the real one's checks.
"""

import os
import pwd
import shutil
import sys
from pathlib import Path

NODEMANAGER = pwd.getpwuid(os.getuid())
NO_SUCH_PROCESS, BAD_PERMISSIONS = 9, 22


def become(account):
    os.initgroups(account.pw_name, account.pw_gid)
    os.setgid(account.pw_gid)
    os.setuid(account.pw_uid)
    os.umask(0o027)


def make(account, *directories):
    for directory in directories:
        if not directory.exists():
            make(account, directory.parent)
            directory.mkdir(exist_ok=True)
            os.chown(directory, account.pw_uid, NODEMANAGER.pw_gid)
            directory.chmod(0o2750)


def give(account, source, target):
    shutil.copyfile(source, target)
    os.chown(target, account.pw_uid, account.pw_gid)
    target.chmod(0o700)


def tell_nodemanager(path, number):
    Path(f"{path}.tmp").write_text(str(number))
    os.chown(f"{path}.tmp", NODEMANAGER.pw_uid, NODEMANAGER.pw_gid)
    os.rename(f"{path}.tmp", path)


def localize(account, user, app, container, tokens, local_dir, log_dir, *command):
    app_dir = Path(local_dir, "usercache", user, "appcache", app)
    make(account, app_dir, Path(log_dir, app, container))
    give(account, tokens, app_dir / Path(tokens).name)
    become(account)
    os.chdir(app_dir)
    os.execv(command[0], command)


def launch(account, user, app, container, work_dir, script, tokens, http, pid_file, local_dir,
           log_dir, cgroups):
    child = os.fork()
    if child:
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        code = code if code >= 0 else 128 - code
        tell_nodemanager(f"{pid_file}.exitcode", code)
        return code
    os.setsid()
    tell_nodemanager(pid_file, os.getpid())
    for procs in cgroups.removeprefix("cgroups=").split("%"):
        if procs != "none":
            Path(procs).write_text(str(os.getpid()))
    make(account, Path(work_dir), Path(log_dir, app, container))
    give(account, script, Path(work_dir, "launch_container.sh"))
    become(account)
    os.chdir(work_dir)
    os.closerange(0, 3)
    os.execl("launch_container.sh", "launch_container.sh")


def send_signal(account, user, group, number):
    become(account)
    try:
        os.killpg(int(group), int(number))
    except OSError:
        return NO_SUCH_PROCESS


def delete(account, user, name, *bases):
    become(account)
    for path in [Path(base, name) for base in bases] or [Path(name)]:
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink(missing_ok=True)


def main(first, *arguments):
    if os.geteuid() != 0:
        return BAD_PERMISSIONS
    if first == "--checksetup":
        return 0
    user, operation, *rest = arguments
    return (localize, launch, send_signal, delete)[int(operation)](pwd.getpwnam(first), user, *rest)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
