"""A Debian 12 guest in QEMU, with systemd as process 1 and only cgroup v2.

tests/host/prepare makes its disk. Scripts run as root in the service of QEMU's guest agent, which
is outside every login and so outside the default guard.
"""

import base64
import json
import os
import shlex
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

FILES = Path(os.environ["TEST_CACHE"]) / "host"
CONFIG = "/etc/fpgalease/node-resource.ini"
PATIENCE = 600  # seconds, since the processor is emulated and the machine may be busy

TYPES = """
[type.MCP]
plugin = sim
allowed = 120:0, 120:1

[type.LOOP]
plugin = sim
boards = 1
"""

# Prints the minor numbers of the MCP boards that its cgroup allows. No driver has their major.
PROBE = """#!/bin/busybox sh
printf 'opens:'
for minor in 0 1; do
    case $( (: <"/srv/b$minor") 2>&1) in
    *'No such device'*) printf ' %s' $minor ;;
    *'not permitted'*) ;;
    *) printf ' (no node %s)' $minor ;;
    esac
done
echo
"""

SET_UP = """
mknod -m 666 /srv/b0 c 120 0
mknod -m 666 /srv/b1 c 120 1
chmod 755 /usr/bin/probe
mkdir -p /etc/docker /image/bin /image/srv
echo '{"bridge": "none", "iptables": false,
       "runtimes": {"fpgalease": {"path": "fpgalease-runtime"}}}' >/etc/docker/daemon.json
cp /bin/busybox /usr/bin/probe /image/bin
cp -a /srv/b? /image/srv
tar -cf /image.tar -C /image .
ssh-keygen -q -t ed25519 -N '' -f /root/.ssh/id_ed25519
echo 'NoHostAuthenticationForLocalhost yes' >/root/.ssh/config
install -D /root/.ssh/id_ed25519.pub /etc/skel/.ssh/authorized_keys
cp /root/.ssh/id_ed25519.pub /root/.ssh/authorized_keys
useradd -m ann
useradd -m bob
# The timer would repair what a test means to find broken.
mkdir /etc/systemd/system/fpgalease.timer.d
printf '[Timer]\\nOnActiveSec=\\nOnActiveSec=1d\\n' >/etc/systemd/system/fpgalease.timer.d/late.conf
"""


class Guest:
    def __init__(self, directory):
        self.socket_path = directory / "agent"
        self.console = directory / "console"

    def start(self):
        self.qemu = subprocess.Popen([
            "qemu-system-x86_64", "-accel", "tcg", "-machine", "q35", "-m", "2G", "-nodefaults",
            "-display", "none", "-serial", f"file:{self.console}", "-kernel", FILES / "kernel",
            "-append", "root=/dev/nvme0n1 rw quiet console=ttyS0 mitigations=off "
                       "systemd.default_timeout_start_sec=600 "
                       "systemd.mask=serial-getty@ttyS0.service",
            "-drive", f"id=root,if=none,format=raw,snapshot=on,file={FILES / 'disk'}",
            "-device", "nvme,serial=root,drive=root", "-device", "virtio-rng",
            "-chardev", f"socket,id=agent,server=on,wait=off,path={self.socket_path}",
            "-device", "virtio-serial",
            "-device", "virtserialport,chardev=agent,name=org.qemu.guest_agent.0",
        ])
        self.await_boot()

    def await_boot(self, earlier_boot=None):
        deadline = time.monotonic() + PATIENCE
        while True:
            try:
                self.ask("guest-ping", timeout=3)
                if self.boot_id(timeout=10) != earlier_boot:
                    break
            except (OSError, ValueError, KeyError, AssertionError):
                pass  # the agent is not there yet, or is being stopped
            assert time.monotonic() < deadline, self.console.read_text(errors="replace")
            time.sleep(1)
        self.run("systemctl is-system-running --wait")

    def boot_id(self, **options):
        return self.ok("cat /proc/sys/kernel/random/boot_id", **options)

    def reboot(self):
        earlier = self.boot_id()
        self.ok("systemd-run --on-active=2 --timer-property=AccuracySec=1s systemctl reboot")
        self.await_boot(earlier)

    def ask(self, command, timeout=PATIENCE, **arguments):
        """Calls the agent. An answer with another id is to a call that had timed out."""
        request = {"execute": command, "arguments": arguments, "id": time.monotonic_ns()}
        with socket.socket(socket.AF_UNIX) as agent:
            agent.settimeout(timeout)
            agent.connect(str(self.socket_path))
            agent.sendall(json.dumps(request).encode() + b"\n")
            with agent.makefile("rb") as lines:
                while (answer := json.loads(lines.readline())).get("id") != request["id"]:
                    pass
        return answer["return"]

    def run(self, script, data=b"", timeout=PATIENCE):
        """The status of a script that stops at its first failure, and all that it printed."""
        # Through a file, since the agent would wait for every process that has its pipe.
        outer = 'log=$(mktemp); sh -ec "$0" >$log 2>&1; status=$?; cat $log; exit $status'
        started = self.ask("guest-exec", timeout, path="/bin/sh", arg=["-c", outer, script],
                           env=["PATH=/usr/sbin:/usr/bin", "HOME=/root"],
                           **{"capture-output": True,
                              "input-data": base64.b64encode(data or b"\n").decode()})
        deadline = time.monotonic() + timeout
        while not (state := self.ask("guest-exec-status", timeout, pid=started["pid"]))["exited"]:
            assert time.monotonic() < deadline, f"gave up waiting for: {script}"
            time.sleep(0.2)
        return state["exitcode"], base64.b64decode(state.get("out-data", "")).decode().strip()

    def ok(self, script, **options):
        status, output = self.run(script, **options)
        assert status == 0, f"{script}\n{output}"
        return output

    def fails(self, script):
        status, output = self.run(script)
        assert status != 0, f"{script}\n{output}"
        return output

    def until(self, condition):
        self.ok(f"until {condition}; do sleep 1; done")

    def write(self, path, content):
        self.ok(f"mkdir -p {Path(path).parent}; cat >{path}",
                data=content.encode() if isinstance(content, str) else content)

    def install(self, which, *names):
        """Installs packages of the checkout ("new") or of the last release ("old")."""
        for name in names:
            (package,) = (FILES / which).glob(f"{name}_*.deb")
            self.write(f"/root/{name}.deb", package.read_bytes())
        self.ok("dpkg --force-confold -i " + " ".join(f"/root/{name}.deb" for name in names))
        self.ok("usermod -aG fpgalease ann")

    def configure(self, fpga=""):
        text = f"[fpga]\nenabled = true\nip_repository = /srv\n{fpga}\n{TYPES}"
        self.ok(f"cat >{CONFIG}; fpgalease bootstrap", data=text.encode())

    def boards(self):
        status = json.loads(self.ok("fpgalease --json status 2>/dev/null"))
        return {board["id"]: board for board in status["boards"]}

    def held(self):
        """The boards that are not free."""
        return {name for name, board in self.boards().items() if board["state"] != "free"}


def ssh(user, script):
    """The command for a script in a login of its own."""
    return f"ssh -n {user}@localhost {shlex.quote(script)}"


@contextmanager
def booted(directory):
    """A guest with two stand-in devices and the users ann and bob, and as yet no fpgalease."""
    if not (FILES / "disk").exists():
        pytest.skip("the guest is made only on Debian 12 for x86-64")
    guest = Guest(directory)
    try:
        guest.start()
        guest.write("/usr/bin/probe", PROBE)
        guest.ok(SET_UP)
        yield guest
    finally:
        guest.qemu.kill()
        guest.qemu.wait()
