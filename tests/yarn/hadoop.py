"""Real Hadoop daemons on loopback: a ResourceManager with its clients, and NodeManagers."""

import itertools
import json
import os
import pwd
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

from support.node import wait_until
from support.paths import CACHE, FPGALEASE
from support.users import as_user

HOME = Path("/run/yarn")
ACCOUNT = "executor"
# Hadoop 3.3 and 3.4 limit CPU time on cgroup v1 alone.
CPU_CGROUPS = next((shares.with_name("hadoop-yarn")
                    for shares in Path("/sys/fs/cgroup").glob("*/cpu.shares")), None)
JAVA = ["java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
        "--add-opens=java.base/java.lang=ALL-UNNAMED"]
# The jar that sites build, against the older line, is the one that runs on both.
JAR = HOME / "jars/3.3/target/fpgalease-yarn.jar"
PORTS = itertools.count(20000, 20)  # the network is the sandbox's own
PATIENCE = 180

LOG4J = """
log4j.rootLogger=INFO,err
log4j.appender.err=org.apache.log4j.ConsoleAppender
log4j.appender.err.target=System.err
log4j.appender.err.layout=org.apache.log4j.PatternLayout
log4j.appender.err.layout.ConversionPattern=%d{ABSOLUTE} %p %c{1}: %m%n
"""
SCHEDULER = {
    "yarn.scheduler.capacity." + key: value for key, value in {
        "resource-calculator": "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator",
        "root.queues": "default", "root.default.capacity": 100, "maximum-am-resource-percent": 1,
        "root.default.user-limit-factor": 100, "node-locality-delay": -1,
    }.items()
}


def mount_jars():
    """Where every account can read them, wherever the checkout lies."""
    (HOME / "jars").mkdir(parents=True)
    subprocess.run(["mount", "--bind", CACHE / "yarn", HOME / "jars"], check=True)


def write_properties(path, properties):
    root = ElementTree.Element("configuration")
    for name, value in properties.items():
        entry = ElementTree.SubElement(root, "property")
        ElementTree.SubElement(entry, "name").text = name
        ElementTree.SubElement(entry, "value").text = str(value)
    ElementTree.ElementTree(root).write(path)


class Daemon:
    def __init__(self, line, name):
        self.line = line
        self.port = next(PORTS)
        self.dir = HOME / f"{name}-{self.port}"
        self.conf = self.dir / "conf"
        self.conf.mkdir(parents=True)
        (self.conf / "log4j.properties").write_text(LOG4J)
        self.process = None

    def addresses(self, prefix, *names):
        return {prefix + name: f"localhost:{self.port + i}" for i, name in enumerate(names)}

    def spawn(self, main, **options):
        jars = HOME / "jars" / self.line
        classpath = f"{self.conf}:{JAR}:{jars}/classes:{jars}/hadoop/*"
        with open(self.dir / "log", "a") as log:
            self.process = subprocess.Popen(
                [*JAVA, f"-Djava.io.tmpdir={self.dir}", "-cp", classpath, main],
                **{"cwd": self.dir, "stdin": subprocess.DEVNULL, "stdout": log, "stderr": log,
                   **options}
            )

    def log(self):
        return (self.dir / "log").read_text(errors="replace")

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()


class Cluster(Daemon):
    """See java/Cluster.java."""

    def __init__(self, line, resource_types):
        super().__init__(line, "resourcemanager")
        self.site = self.addresses(
            "yarn.resourcemanager.", "address", "scheduler.address", "resource-tracker.address",
            "admin.address", "webapp.address",
        )
        write_properties(self.conf / "yarn-site.xml", {
            **self.site,
            "yarn.minicluster.fixed.ports": "true", "yarn.minicluster.use-rpc": "true",
            "yarn.scheduler.minimum-allocation-mb": 128,
            "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": 50,
            "yarn.resourcemanager.placement-constraints.handler": "scheduler",
            "yarn.resourcemanager.opportunistic-container-allocation.enabled": "true",
            "yarn.node-attribute.fs-store.root-dir": f"file://{self.dir}/attributes",
            "yarn.am.liveness-monitor.expiry-interval-ms": 3600_000,
            "yarn.client.application-client-protocol.poll-interval-ms": 20,
            "yarn.client.nodemanager-connect.retry-interval-ms": 100,
        })
        write_properties(self.conf / "capacity-scheduler.xml", SCHEDULER)
        (self.conf / "resource-types.xml").write_text(resource_types)
        self.spawn("fpgalease.test.Cluster", stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                   text=True)

    def ask(self, verb, **order):
        print(json.dumps({"verb": verb, **order}, default=str), file=self.process.stdin, flush=True)
        while not (line := self.process.stdout.readline()).startswith("{"):
            assert line, self.log()[-4000:]
        answer = json.loads(line)
        assert "error" not in answer, answer["error"]
        return answer["result"]


class NodeManager(Daemon):
    """Runs without root, set up as docs/yarn.md says."""

    def __init__(self, cluster, executor, resources, site=()):
        super().__init__(cluster.line, "nodemanager")
        self.cluster = cluster
        self.executor = executor
        self.account = pwd.getpwnam(ACCOUNT)
        os.chown(self.dir, self.account.pw_uid, self.account.pw_gid)
        settings = {
            "container-executor.class": f"fpgalease.yarn.Fpga{executor}ContainerExecutor",
            "fpgalease.command": FPGALEASE, "fpgalease.check-interval-ms": 300,
            "hostname": "localhost", "local-dirs": self.dir / "local",
            "log-dirs": self.dir / "logs", "remote-app-log-dir": self.dir / "remote",
            "recovery.enabled": "true", "recovery.supervised": "true",
            "recovery.dir": self.dir / "recovery",
            "resource.memory-mb": 65536, "resource.cpu-vcores": 64,
            "opportunistic-containers-max-queue-length": 10,
            "pmem-check-enabled": "false", "vmem-check-enabled": "false",
            "disk-health-checker.enable": "false", "container-retry-minimum-interval-ms": 0,
            "resourcemanager.connect.retry-interval.ms": 100,
            "container-localizer.java.opts": " ".join(JAVA[1:]),
            "node-attributes.provider": "script",
            "node-attributes.provider.script.path": FPGALEASE,
            "node-attributes.provider.script.opts": "export,yarn-attributes",
            "node-attributes.provider.fetch-interval-ms": 500,
            **(self.container_executor() if executor == "Linux" else {}),
        }
        write_properties(self.conf / "yarn-site.xml", {
            **cluster.site,
            **self.addresses("yarn.nodemanager.", "address", "localizer.address", "webapp.address"),
            **{"yarn.nodemanager." + key: value for key, value in settings.items()},
            **dict(site),
        })
        for name in ("resource-types.xml", "node-resources.xml"):
            (self.conf / name).write_text(resources)

    def container_executor(self):
        """Installs $TEST_CONTAINER_EXECUTOR, from a Hadoop distribution, or else the stand-in."""
        home = HOME / f"hadoop-{self.port}"
        (home / "bin").mkdir(parents=True)
        (home / "etc/hadoop").mkdir(parents=True)
        (home / "etc/hadoop/container-executor.cfg").write_text(
            f"yarn.nodemanager.linux-container-executor.group={ACCOUNT}\nmin.user.id=1000\n"
        )
        program = setuid = home / "bin/container-executor"
        if real := os.environ.get("TEST_CONTAINER_EXECUTOR"):
            shutil.copy(real, program)
        else:
            setuid = Path(shutil.copy("/usr/bin/python3", home / "bin"))
            source = Path(__file__).with_name("container_executor.py").read_text()
            program.write_text(f"#!{setuid} -IS\n{source}")
            program.chmod(0o755)
        os.chown(setuid, 0, self.account.pw_gid)
        setuid.chmod(0o6050)
        if CPU_CGROUPS:
            CPU_CGROUPS.mkdir(exist_ok=True)
            subprocess.run(["chown", "-R", ACCOUNT, CPU_CGROUPS], check=True)
        return {
            "resource.cpu.enabled": bool(CPU_CGROUPS),
            "linux-container-executor.path": program,
            "runtime.linux.allowed-runtimes": "default,docker",
            "linux-container-executor.nonsecure-mode.limit-users": "false",
            "linux-container-executor.resources-handler.class": "fpgalease.test.CgroupPerContainer",
        }

    def launch(self):
        self.spawn(
            "org.apache.hadoop.yarn.server.nodemanager.NodeManager",
            # A job that names no IP must not get the NodeManager's.
            env={"PATH": "/usr/bin:/bin", "REQUESTED_FPGA_IP_ID": "ABSENT"}, **as_user(ACCOUNT),
        )

    def start(self):
        registered = "Registered with ResourceManager"
        before = self.log().count(registered) if self.process else 0
        self.cluster.ask("node", port=0)
        self.launch()
        self.wait(lambda: self.log().count(registered) > before and self.report(), "the node")
        return self

    def wait(self, condition, what):
        def holds():
            assert self.process.poll() is None, self.log()[-4000:]
            return condition()
        return wait_until(holds, what, PATIENCE)

    def report(self):
        """What the ResourceManager knows of this node."""
        return self.cluster.ask("node", port=self.port)

    def wait_for_state(self, state):
        return self.wait(lambda: (node := self.report())["state"] == state and node, state)
