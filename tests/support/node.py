"""A node under test: its configuration, repository, stand-in devices and containers."""

import json
import os
import stat
import subprocess
import time
from contextlib import suppress

from support.paths import CGROUPS, FPGALEASE, TENANT, VIEW
from support.processes import send

TWO_TYPES = """
[type.MCP]
plugin = sim
allowed = 120:0, 121:1
initial_ip = LZO

[type.DCP]
plugin = sim
allowed = 122:0, 122:1
initial_ip = LZO
"""


def wait_until(condition, what="the condition", timeout=60):
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return value


def cgroup_of(pid):
    with open(f"/proc/{pid}/cgroup") as lines:
        for line in lines:
            _, controllers, path = line.rstrip("\n").split(":", 2)
            if controllers == ("devices" if VIEW == "v1" else ""):
                return CGROUPS / path.lstrip("/")


class Tenant:
    """A process that really opens devices when asked."""

    def __init__(self, cgroup=None, **options):
        self.process = subprocess.Popen(
            [TENANT], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, **options
        )
        self.pid = self.process.pid
        if cgroup:
            with open(f"{cgroup}/cgroup.procs", "w") as procs:
                procs.write(str(self.pid))

    def ask(self, verb, path):
        print(verb, path, file=self.process.stdin, flush=True)
        return self.process.stdout.readline().strip()

    def can_open(self, path):
        """Whether the cgroup allows the device. ENXIO means that it does, but it has no driver."""
        answers = {self.ask(verb, path) for verb in ("read", "write")}
        assert answers <= {"ok", "ENXIO"} or answers == {"EPERM"}, answers
        return answers != {"EPERM"}

    def end(self):
        self.process.kill()
        self.process.wait()


class Node:
    def __init__(self, directory):
        self.dir = directory
        self.config = directory / "node-resource.ini"
        self.state = directory / "state"
        self.repository = directory / "repository"
        self.cgroups = CGROUPS / directory.name  # everything this node makes is beneath it
        self.processes = []
        self.repository.mkdir()
        self.cgroups.mkdir()

    def configure(self, types=TWO_TYPES, **fpga):
        """Writes node-resource.ini. `fpga` overrides keys of [fpga], and `types` is appended."""
        keys = {
            "enabled": "true", "state_dir": self.state, "ip_repository": self.repository,
            "cgroup_parent": f"{self.dir.name}/leases", **fpga,
        }
        lines = [f"{key} = {value}\n" for key, value in keys.items() if value is not None]
        self.config.write_text("[fpga]\n" + "".join(lines) + types)
        return self

    def add_ip(self, *ips, content=None, extension="bin"):
        for ip in ips:
            (self.repository / f"{ip}.{extension}").write_bytes(content or f"{ip} bits".encode())

    def device(self, number, kind=stat.S_IFCHR):
        """The path of a node for "major:minor"."""
        path = self.dir / ("dev-" + number.replace(":", "-"))
        if not path.exists():
            os.mknod(path, kind | 0o600, os.makedev(*map(int, number.split(":"))))
            path.chmod(0o666)
        return path

    def cgroup(self, name):
        """A cgroup as an executor would make it."""
        (self.cgroups / name).mkdir(parents=True, exist_ok=True)
        return self.cgroups / name

    def tenant(self, cgroup=None, **options):
        tenant = Tenant(cgroup or self.cgroup("executor"), **options)
        self.processes.append(tenant.process)
        return tenant

    def argv(self, *arguments):
        return [str(word) for word in (FPGALEASE, "--config", self.config, *arguments)]

    def run(self, *arguments, **options):
        done = subprocess.run(
            self.argv(*arguments), **{"capture_output": True, "text": True, "timeout": 120,
                                      **options}
        )
        assert "Sanitizer" not in str(done.stderr), done.stderr
        return done

    def spawn(self, *arguments, **options):
        process = subprocess.Popen(
            self.argv(*arguments), **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE,
                                      "text": True, **options}
        )
        self.processes.append(process)
        return process

    def ok(self, *arguments, **options):
        """The JSON of a command that must succeed."""
        done = self.run("--json", *arguments, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout)

    def fails(self, code, *arguments, **options):
        """The error of a command that must fail with `code`."""
        done = self.run("--json", *arguments, **options)
        assert done.returncode != 0, done.stdout
        error = json.loads(done.stdout)["error"]
        assert error["code"] == code, error
        return error

    def start(self, container, *arguments):
        """Starts a container, and returns its Tenant. The lease's JSON is in `.lease`."""
        tenant = self.tenant()
        tenant.lease = self.ok("pre-start", "--container", container, "--pid", tenant.pid,
                               *arguments)
        return tenant

    def boards(self):
        return {board["id"]: board for board in self.ok("status")["boards"]}

    def leases(self):
        return {lease["container"]: lease for lease in self.ok("status")["leases"]}

    def close(self):
        for process in self.processes:
            process.kill()
            process.wait()
            for pipe in filter(None, (process.stdin, process.stdout, process.stderr)):
                pipe.close()
        if self.config.exists():
            self.run("teardown", "--force")
        remove_cgroups(self.cgroups)


def remove_cgroups(top):
    """Kills every process in and beneath the cgroup, and removes them all."""
    def removed():  # it walks anew each time, since a process may make a cgroup before it dies
        for directory, _, _ in os.walk(top, topdown=False):
            with suppress(OSError):
                with open(f"{directory}/cgroup.procs") as procs:
                    for pid in filter(None, map(int, procs)):
                        send(pid, 9)
                os.rmdir(directory)
        return not os.path.exists(top)

    wait_until(removed, f"{top} to empty")
