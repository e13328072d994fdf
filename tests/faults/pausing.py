"""Ways to pause a command, and to run it up to one of its steps."""

import os
import signal
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from faults.injection import SystemCalls
from faults.world import LONG
from support.node import wait_until
from support.paths import PROGRAMS, VIEW
from support.processes import send, state_of


@contextmanager
def frozen(node, pid, stopped=False):
    """Freezes the process in a cgroup of its own. One that was `stopped` is then only frozen."""
    if VIEW == "v1":
        top = Path("/sys/fs/cgroup/freezer")
        if not top.is_dir():
            pytest.skip("the freezer controller is not mounted")
        control, values = "freezer.state", ("THAWED", "FROZEN")
        report, done = control, "FROZEN"
    else:
        top = node.cgroups
        control, values = "cgroup.freeze", ("0", "1")
        report, done = "cgroup.events", "frozen 1"
    cgroup = top / f"{node.dir.name}-frozen-{pid}"
    cgroup.mkdir()
    try:
        (cgroup / "cgroup.procs").write_text(str(pid))
        (cgroup / control).write_text(values[True])
        wait_until(lambda: done in (cgroup / report).read_text(), "the freezer")
        if stopped:
            os.kill(pid, signal.SIGCONT)
        yield
        assert (cgroup / control).read_text().strip() == values[True], "it was thawed"
    finally:
        (cgroup / control).write_text(values[False])
        wait_until(lambda: evacuate(cgroup, top), "the freezer's cgroup to empty")


def evacuate(cgroup, to):
    with suppress(OSError):
        for pid in (cgroup / "cgroup.procs").read_text().split():
            (to / "cgroup.procs").write_text(pid)
        cgroup.rmdir()
    return not cgroup.exists()


class Stops(SystemCalls):
    def __init__(self):
        super().__init__("stop")

    def sample(self, random, most):
        steps = self.faults(random)
        return steps if LONG else random.sample(steps, min(len(steps), most))

    @contextmanager
    def stopped_at(self, node, arguments, step):
        """Gives the call, stopped. Its `hit` is false if it ended without reaching the step.

        Afterwards the call has been continued to its end, and `done` is its result.
        """
        call = subprocess.Popen(
            [PROGRAMS / "inject", "stop", *map(str, step), *node.argv("--json", *arguments)],
            stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        node.processes.append(call)
        said = ""
        while (line := call.stderr.readline()) and not line.startswith("injected "):
            said += line
        pids = [int(pid) for pid in line.split()[1:]]
        call.hit, call.command = bool(pids), pids and pids[0]
        try:
            if call.hit:
                wait_until(lambda: state_of(call.command) in "TZ", "the command to stop")
            yield call
        finally:
            for pid in reversed(pids):
                send(pid, signal.SIGCONT)
        output, errors = call.communicate(timeout=120)
        node.processes.remove(call)
        call.done = subprocess.CompletedProcess(arguments, call.returncode, output, said + errors)
        call.done.died = call.returncode == 128 + signal.SIGKILL
