"""Podman, containerd and dockerd, each with its own state and sockets, behind one interface."""

import json
import os
import re
import subprocess
from pathlib import Path

from runtimes.bundles import WRAPPER, call, kill, output
from runtimes.rootfs import IMAGE
from support.node import wait_until
from support.paths import PREFIX, SOURCE, VIEW

# Debian's clients, whatever else is installed, and no setting of whoever runs the tests.
PATH = f"{PREFIX}/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def manual(engine):
    """The shell blocks in the engine's section of docs/containers.md."""
    page = (SOURCE / "docs/containers.md").read_text()
    text = page.split(f"\n## {engine}\n")[1].split("\n## ")[0]
    return re.findall(r"^```sh\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


class Daemon:
    def __init__(self, argv, env, log, is_ready):
        self.argv, self.env, self.log, self.is_ready = argv, env, log, is_ready
        self.start()

    def start(self):
        with open(self.log, "a") as log:
            self.process = subprocess.Popen([str(word) for word in self.argv], env=self.env,
                                            stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        wait_until(lambda: self.process.poll() is not None or self.is_ready(), self.argv[0], 180)
        assert self.process.poll() is None, self.log.read_text()

    def crash(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.process.terminate()
        self.process.wait(120)


class Engine:
    def __init__(self, home):
        self.home = home
        home.mkdir()
        self.env = {"PATH": PATH, "HOME": str(home)}
        self.daemon = None

    def call(self, *words):
        return call(self.client, *words, env=self.env)

    def ok(self, *words):
        return output(self.call(*words))

    def shell(self, script):
        return output(call("bash", "-euo", "pipefail", "-c", script, env=self.env))

    def once(self, *command, request=None, options=()):
        return self.launch("once", ["--rm", *options], request, command)

    def start(self, name, request=None, options=()):
        output(self.launch(name, ["--detach", *options], request, ["sleep", "600"]))

    def stop(self):
        if self.daemon:
            self.daemon.stop()


class DockerLike(Engine):
    def opens(self, name):
        return self.ok("exec", name, "probe").split()

    def pid(self, name):
        return int(self.ok("inspect", "--format", "{{.State.Pid}}", name))

    def remove(self, *names):
        self.ok("kill", *names)
        wait_until(lambda: self.call("rm", "--force", *names).returncode == 0, "the removal")

    def clear(self):
        for container in self.ok("ps", "--all", "--quiet").split():
            self.call("kill", container)
            self.call("rm", "--force", container)

    def restart(self, name):
        self.ok("restart", "--time", "0", name)

    def pause_and_resume(self, name):
        self.ok("pause", name)
        self.ok("unpause", name)


class Podman(DockerLike):
    client = "podman"

    def __init__(self, home, image):
        super().__init__(home)
        Path("/etc/containers/storage.conf").write_text(
            f'[storage]\ndriver = "vfs"\ngraphroot = "{home}/graph"\nrunroot = "{home}/run"\n')
        Path("/etc/containers/containers.conf").write_text(
            '[containers]\npids_limit = 0\ndefault_ulimits = []\n'
            '[engine]\ncgroup_manager = "cgroupfs"\nevents_logger = "none"\nruntime = "runc"\n'
            f'tmp_dir = "{home}/tmp"\nimage_copy_tmp_dir = "{home}"\n')
        self.shell(manual("Podman")[0])
        self.ok("load", "--input", image)

    def launch(self, name, options, request, command, runtime=WRAPPER.name):
        asks = ["--annotation", f"fpgalease.request={request}"] if request else []
        return self.call("--runtime", runtime, "run", "--name", name, "--network", "none", *asks,
                         *options, IMAGE, *command)

    def crash(self, name):
        """There is no daemon; conmon is what watches a container."""
        kill(int(self.ok("inspect", "--format", "{{.State.ConmonPid}}", name)))


class Containerd(Engine):
    client = "ctr"
    # The sandbox's v2 view has no cpu controller.
    limits = ["--cpu-shares", "0"] if VIEW == "v2" else []

    def __init__(self, home, image=None):
        super().__init__(home)
        self.socket = home / "socket"
        self.env.update(CONTAINERD_ADDRESS=str(self.socket), CONTAINERD_SNAPSHOTTER="native")
        (home / "config.toml").write_text(
            f'version = 2\nroot = "{home}/root"\nstate = "{home}/state"\n'
            'disabled_plugins = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt",\n'
            '    "io.containerd.snapshotter.v1.aufs"]\n'
            f'[grpc]\naddress = "{self.socket}"\n')
        self.daemon = Daemon(["containerd", "--config", home / "config.toml"], self.env,
                             home / "log", self.is_ready)
        for namespace in ("default", "other") if image else ():
            self.ok("--namespace", namespace, "image", "import", image)

    def is_ready(self):
        return self.socket.exists() and self.call("version").returncode == 0

    def launch(self, name, options, request, command):
        asks = ["--annotation", f"fpgalease.request={request}"] if request else []
        return self.call("run", "--runc-binary", WRAPPER.name, *self.limits, *asks, *options,
                         IMAGE, name, *command)

    def shell(self, script):
        return super().shell(script.replace("ctr run", " ".join(["ctr run", *self.limits])))

    def opens(self, name):
        return self.ok("task", "exec", "--exec-id", os.urandom(4).hex(), name, "probe").split()

    def pid(self, name):
        return next(int(words[1]) for words in map(str.split, self.ok("task", "ls").splitlines())
                    if words[0] == name)

    def remove(self, name):
        self.ok("task", "delete", "--force", name)
        self.ok("container", "delete", name)

    def clear(self):
        for namespace in ("other", "default"):
            self.env["CONTAINERD_NAMESPACE"] = namespace
            for container in self.ok("container", "ls", "--quiet").split():
                self.call("task", "delete", "--force", container)
                self.call("container", "delete", container)

    def restart(self, name):
        self.ok("task", "delete", "--force", name)
        self.ok("task", "start", "--detach", "--null-io", name)

    def pause_and_resume(self, name):
        self.ok("task", "pause", name)
        self.ok("task", "resume", name)

    def crash(self, name):
        self.daemon.crash()
        self.daemon.start()


class Docker(DockerLike):
    client = "docker"

    def __init__(self, home, image):
        super().__init__(home)
        self.containerd = Containerd(home / "c")
        self.env["DOCKER_HOST"] = f"unix://{home}/socket"
        Path("/etc/docker").mkdir(exist_ok=True)
        Path("/etc/docker/daemon.json").write_text(json.dumps({"labels": ["site=kept"]}))
        self.daemon = Daemon([
            "dockerd", "--host", self.env["DOCKER_HOST"], "--containerd", self.containerd.socket,
            "--data-root", home / "data", "--exec-root", home / "exec", "--pidfile", home / "pid",
            "--storage-driver", "vfs", "--exec-opt", "native.cgroupdriver=cgroupfs",
            "--bridge=none", "--iptables=false", "--ip6tables=false", "--ip-forward=false",
            "--ip-masq=false",
        ], self.env, home / "log", lambda: self.call("version").returncode == 0)
        # What its unit does to reload it.
        self.shell(f"systemctl() {{ kill -HUP {self.daemon.process.pid}; }}\n"
                   + manual("Docker")[0])
        wait_until(lambda: "fpgalease" in self.ok("info", "--format", "{{.Runtimes}}"), "reload")
        assert "site=kept" in Path("/etc/docker/daemon.json").read_text()
        self.ok("load", "--input", image)

    def launch(self, name, options, request, command):
        asks = ["--env", f"FPGALEASE_REQUEST={request}"] if request else []
        return self.call("run", "--runtime", "fpgalease", "--name", name, "--network", "none",
                         *asks, *options, IMAGE, *command)

    def crash(self, name):
        self.daemon.crash()
        (self.home / "pid").unlink()
        self.daemon.start()

    def stop(self):
        super().stop()
        self.containerd.stop()
