"""The wrapper around runc or crun, called as an engine calls it."""

import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

from support.node import wait_until
from support.paths import PREFIX
from support.processes import is_alive

WRAPPER = PREFIX / "bin/fpgalease-runtime"
DENY_ALL = {"allow": False, "access": "rwm"}
ALLOW_ALL = {"allow": True, "access": "rwm"}


def call(*argv, **options):
    """Collects output in files: a container that is left running would hold a pipe open."""
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        done = subprocess.run([str(word) for word in argv], stdout=out, stderr=err, text=True,
                              timeout=180, **options)
        out.seek(0)
        err.seek(0)
        done.stdout, done.stderr = out.read(), err.read()
    assert not re.search(r"Sanitizer|\d: runtime error:", done.stderr), done.stderr
    return done


def output(done):
    assert done.returncode == 0, f"{done.args}: {done.stdout}{done.stderr}"
    return done.stdout


def kill(pid):
    os.kill(pid, 9)
    wait_until(lambda: not is_alive(pid), f"process {pid} to end")


def holders(node):
    """The id of each held board's container, without the hash that its lease adds."""
    return {board: it["container"].rpartition(".")[0] for board, it in node.boards().items()
            if it["container"]}


def make_spec(rootfs, args, request=None, env=(), annotations=None, rules=(DENY_ALL,), nodes=(),
              uid=0):
    return {
        "ociVersion": "1.0.2",
        "root": {"path": str(rootfs)},
        "process": {
            "args": list(args), "cwd": "/", "env": ["PATH=/bin", *env],
            "user": {"uid": uid, "gid": uid},
            "capabilities": dict.fromkeys(("bounding", "effective", "permitted"), ["CAP_MKNOD"]),
        },
        "mounts": [{"destination": "/proc", "type": "proc", "source": "proc"},
                   {"destination": "/dev", "type": "tmpfs", "source": "tmpfs",
                    "options": ["mode=755"]}],
        "annotations": {**({"fpgalease.request": request} if request else {}),
                        **(annotations or {})},
        "linux": {"namespaces": [{"type": kind} for kind in ("pid", "mount", "ipc")],
                  "resources": {"devices": list(rules)}, "devices": list(nodes)},
    }


def numbers(number, **more):
    major, minor = map(int, number.split(":"))
    return {"type": "c", "major": major, "minor": minor, **more}


class Runtime:
    def __init__(self, name, node, rootfs):
        self.name, self.node, self.rootfs = name, node, rootfs
        self.program = f"/usr/bin/{name}"
        self.root = node.dir / "root"
        self.roots = {self.root}

    def configure(self, types=None, oci="", **fpga):
        self.node.configure(*([types] if types else []), **fpga)
        with open(self.node.config, "a") as file:
            file.write(f"\n[oci]\nruntime = {self.program}\n{oci}\n")

    def bundle(self, *args, change=None, **spec):
        path = Path(tempfile.mkdtemp(prefix="bundle", dir=self.node.dir))
        path.chmod(0o755)
        config = make_spec(self.rootfs, args or ("sleep", "600"), **spec)
        config["linux"]["cgroupsPath"] = f"/{self.node.dir.name}/{path.name}"
        if change:
            change(config)
        (path / "config.json").write_text(json.dumps(config))
        return path

    def argv(self, *words, root=None):
        self.roots.add(root or self.root)
        return [str(word) for word in (WRAPPER, "--root", root or self.root, *words)]

    def call(self, *words, root=None, **options):
        return call(*self.argv(*words, root=root), **options)

    def ok(self, *words, **options):
        return output(self.call(*words, **options))

    def spawn(self, *words, **options):
        process = subprocess.Popen(self.argv(*words), **{
            "stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE,
            "text": True, **options})
        self.node.processes.append(process)
        return process

    def run(self, *args, **spec):
        return self.call("run", "--bundle", self.bundle(*args, **spec), "once")

    def create(self, container, root=None, **spec):
        return self.call("create", "--bundle", self.bundle(**spec), container, root=root)

    def start(self, container, root=None, **spec):
        output(self.create(container, root, **spec))
        self.ok("start", container, root=root)

    def state(self, container):
        return json.loads(self.ok("state", container))

    def opens(self, container, root=None):
        return self.ok("exec", container, "probe", root=root).split()

    def close(self):
        for root in filter(os.path.isdir, self.roots):
            for container in os.listdir(root):
                call(self.program, "--root", root, "delete", "--force", container)
