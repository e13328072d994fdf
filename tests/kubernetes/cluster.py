"""A real cluster inside tests/sandbox: a control plane, and nodes with kubelet and containerd.

The control plane runs in the sandbox itself, on a bridge to which each node is wired. There is no
DNS, kube-proxy or route to the outside.
"""

import json
import os
import secrets
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Callable, Iterator, TypeVar

from kubernetes.api import Api

SOURCE = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("TEST_CACHE", SOURCE / "build/cache")) / "kubernetes"
CHART = SOURCE / "integrations/kubernetes/chart"
DRIVER = CACHE / "dist/fpgalease-kubernetes"
VIEW = os.environ["TEST_VIEW"]
BUSYBOX = "docker.io/library/busybox:1.37"
GATEWAY = "10.77.0.1"
# The first address of the services is the API server's. Giving it that very address lets pods
# reach it without kube-proxy.
API_ADDRESS = "10.78.0.1"
PATH = f"{CACHE}/conda/bin:{CACHE}/debian/usr/bin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

Value = TypeVar("Value")


def until(condition: Callable[[], Value], what: str, timeout: float = 120) -> Value:
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return value


def flags(**values: object) -> list[str]:
    return [f"--{name.replace('_', '-')}={value}" for name, value in values.items()]


class Host:
    """Somewhere to run programs. Each daemon writes to NAME.log in `disk`."""

    def __init__(self, disk: Path) -> None:
        self.disk = disk
        self.prefix: list[str] = []
        self.environment = {"PATH": PATH, "HOME": str(disk)}
        self.daemons: dict[str, subprocess.Popen[bytes]] = {}
        disk.mkdir(exist_ok=True)

    def attempt(self, *argv: object, **options: Any) -> "subprocess.CompletedProcess[str]":
        return subprocess.run([*self.prefix, *map(str, argv)], env=self.environment, text=True,
                              capture_output=True, timeout=300, **options)

    def run(self, *argv: object, **options: Any) -> str:
        done = self.attempt(*argv, **options)
        assert done.returncode == 0, f"{argv}: {done.stdout}{done.stderr}"
        return done.stdout

    def start(self, *argv: object) -> None:
        name = Path(str(argv[0])).name
        with open(self.disk / f"{name}.log", "a") as log:
            self.daemons[name] = subprocess.Popen(
                [*self.prefix, *map(str, argv)], env=self.environment, stdin=subprocess.DEVNULL,
                stdout=log, stderr=log)

    def kill(self, name: str) -> None:
        daemon = self.daemons.pop(name)
        daemon.kill()
        daemon.wait()


class Node(Host):
    """A machine in namespaces of its own, with the build under test and /dev/fpga0 to 7."""

    def __init__(self, cluster: "Cluster", number: int, runtime: str) -> None:
        self.cluster, self.number, self.runtime = cluster, number, runtime
        self.name = f"node{number}"
        super().__init__(cluster.disk / self.name)
        top = Path("/sys/fs/cgroup")
        hierarchies = [top] if VIEW == "v2" else [
            path for path in top.iterdir() if path.name != "unified"]
        self.cgroups = [hierarchy / self.name for hierarchy in hierarchies]
        self.address = f"10.77.0.{10 + number}"
        self.write("/etc/resolv.conf", "")
        self.write("/etc/machine-id", secrets.token_hex(16))
        self.write("/etc/fpgalease/node-resource.ini", "")
        self.write("/etc/kubernetes/kubelet.conf",
                   cluster.new_identity(f"system:node:{self.name}", "system:nodes"))
        self.configure_kubernetes()

    def write(self, path: str, text: str, mode: int = 0o644) -> None:
        """While the node is off, only /etc, /usr/local and /var/lib can be written."""
        file = self.file(path) if self.prefix else self.disk / path.lstrip("/")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        file.chmod(mode)

    def file(self, path: str) -> Path:
        return Path(f"/proc/{self.pid}/root{path}")

    @contextmanager
    def edited_file(self, edit: Callable[[str], str]) -> Iterator[None]:
        """Changes node-resource.ini for a while."""
        file = self.file("/etc/fpgalease/node-resource.ini")
        text = file.read_text()
        file.write_text(edit(text))
        try:
            yield
        finally:
            file.write_text(text)

    def configure_kubernetes(self) -> None:
        # The sandbox's cgroup v2 has no CPU or memory controller, so there pods have no limits.
        limits = VIEW == "v1"
        self.write("/etc/containerd/config.toml", f"""
            version = 2
            disabled_plugins = ["io.containerd.internal.v1.opt",
                                "io.containerd.snapshotter.v1.aufs"]
            [plugins."io.containerd.grpc.v1.cri"]
            enable_cdi = true
            sandbox_image = "{BUSYBOX}"
            disable_cgroup = {json.dumps(not limits)}
            disable_apparmor = true
            restrict_oom_score_adj = true
            cni.bin_dir = "{CACHE}/debian/usr/lib/cni"
            cni.conf_dir = "/etc/pod-network"
            containerd.runtimes.runc.runtime_type = "io.containerd.runc.v2"
            containerd.runtimes.runc.options.BinaryName = "{self.runtime}"
        """)
        self.write("/etc/pod-network/pods.conflist", json.dumps({
            "cniVersion": "1.0.0", "name": "pods", "plugins": [{
                "type": "bridge", "isGateway": True, "ipam": {
                    "type": "host-local", "subnet": f"10.79.{self.number}.0/24",
                    "dataDir": "/run/pod-addresses", "routes": [{"dst": f"{API_ADDRESS}/32"}]}}]}))
        self.write("/etc/kubernetes/kubelet.json", json.dumps({
            "apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration",
            "authentication": {"x509": {"clientCAFile": str(self.cluster.certificate)}},
            "authorization": {"mode": "AlwaysAllow"}, "clusterDNS": ["127.0.0.1"],
            "cgroupsPerQOS": limits, "enforceNodeAllocatable": [], "failCgroupV1": False,
            # Leave the machine's settings alone, and do not mind how full it is.
            "protectKernelDefaults": True, "makeIPTablesUtilChains": False, "oomScoreAdj": 0,
            "volumePluginDir": "/var/lib/volume-plugins", "failSwapOn": False,
            "evictionHard": {"memory.available": "1Mi"}, "imageGCHighThresholdPercent": 100,
            "localStorageCapacityIsolation": False}))

    def power_on(self) -> None:
        for cgroup in self.cgroups:
            cgroup.mkdir()
            if cgroup.parent.name == "cpuset":
                for name in "cpuset.cpus", "cpuset.mems":
                    (cgroup / name).write_text((cgroup.parent / name).read_text())
        joins = "".join(f"echo 0 >{cgroup}/cgroup.procs && " for cgroup in self.cgroups)
        in_cgroups = ["sh", "-c", joins + 'exec "$@"', "sh"]
        namespaces = ["--mount", "--net", "--pid", "--cgroup", "--ipc", "--uts"]
        self.machine = subprocess.Popen(
            [*in_cgroups, "unshare", *namespaces, "--fork", "--mount-proc",
             Path(__file__).with_name("boot-node"), self.name, self.disk],
            env=self.environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT)
        assert self.machine.stdout
        said = self.machine.stdout.readline()
        assert said == b"booted\n", said
        self.pid = children(self.machine.pid)[0]
        self.prefix = [*in_cgroups, "nsenter", f"--target={self.pid}", *namespaces]

        self.cluster.run("ip", "-batch", "-", input=f"""
            link add {self.name} master cluster up type veth peer eth0 netns {self.pid}
            route replace 10.79.{self.number}.0/24 via {self.address}""")
        self.run("ip", "-batch", "-", input=f"""
            link set eth0 up
            address add {self.address}/24 dev eth0
            route add {API_ADDRESS} via {GATEWAY}""")
        self.start_containerd()

    def start_containerd(self) -> None:
        self.start("containerd")
        until(lambda: self.attempt("ctr", "version").returncode == 0, "containerd")
        if VIEW == "v2":
            # Without limits the kubelet makes no cgroups, and runc makes them beside its own.
            cgroup = self.cgroups[0] / "kubepods/runtime"
            cgroup.mkdir(parents=True, exist_ok=True)
            (cgroup / "cgroup.procs").write_text(str(children(self.daemons["containerd"].pid)[0]))

    def start_kubelet(self) -> None:
        self.start("kubelet", *flags(
            config="/etc/kubernetes/kubelet.json", kubeconfig="/etc/kubernetes/kubelet.conf",
            node_ip=self.address, feature_gates=self.cluster.gates))

    def kill(self, name: str, signal: int = 9) -> None:
        """The daemon is the child of the nsenter that we started."""
        daemon = self.daemons.pop(name)
        os.kill(children(daemon.pid)[0], signal)
        daemon.wait()

    def import_image(self, archive: Path) -> None:
        self.run("ctr", "--namespace", "k8s.io", "images", "import", archive)

    def is_ready(self) -> bool:
        node = self.cluster.api.get(f"nodes/{self.name}")
        boot = self.file("/proc/sys/kernel/random/boot_id").read_text().strip()
        return bool(node and node["status"]["nodeInfo"]["bootID"] == boot
                    and is_ready(node) and not node["spec"].get("taints"))

    def power_off(self) -> None:
        self.cluster.attempt("ip", "link", "delete", self.name)
        os.kill(self.pid, 9)
        for process in self.machine, *self.daemons.values():
            process.communicate()
        self.prefix, self.daemons = [], {}
        for cgroup in self.cgroups:
            until(lambda: self.attempt("find", cgroup, "-type", "d", "-delete").returncode == 0,
                  f"{cgroup} to empty")

    def fpgalease(self, *arguments: object) -> Any:
        return json.loads(self.run("fpgalease", "--json", *arguments))

    def driver_pid(self) -> int:
        """The driver's process, by the sandbox's number for it, or 0."""
        for cgroup, _, _ in os.walk(self.cgroups[0]):  # rglob() fails if a pod's cgroup goes
            try:
                for pid in Path(cgroup, "cgroup.procs").read_text().split():
                    program = Path(f"/proc/{pid}/cmdline").read_text().partition("\0")[0]
                    if Path(program).name == DRIVER.name:
                        return int(pid)
            except OSError:
                continue
        return 0

    def cdi_files(self) -> list[str]:
        return sorted(path.name for path in self.file("/run/cdi").glob("*"))


def children(pid: int) -> list[int]:
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def is_ready(thing: Any) -> bool:
    """Of a node or a pod."""
    return any(condition["type"] == "Ready" and condition["status"] == "True"
               for condition in thing["status"].get("conditions", []))


class Cluster(Host):
    """Has a node for each of `runtimes`. Commands run as the cluster's administrator."""

    def __init__(self, *runtimes: str) -> None:
        super().__init__(Path(tempfile.mkdtemp(prefix="fpgalease-cluster-", dir="/var/tmp")))
        self.gates = "DRAExtendedResource=true"
        # One self-signed certificate serves as the authority, the server's and its client's.
        self.certificate, self.key = self.disk / "cluster.crt", self.disk / "cluster.key"
        self.run("openssl", "req", "-x509", "-nodes", "-newkey", "rsa:2048", "-subj", "/CN=cluster",
                 "-addext", f"subjectAltName=IP:{API_ADDRESS}",
                 "-out", self.certificate, "-keyout", self.key)
        self.tokens: dict[str, str] = {}
        self.kubeconfig = self.disk / "admin.conf"
        self.kubeconfig.write_text(self.new_identity("admin", "system:masters"))
        self.environment["KUBECONFIG"] = str(self.kubeconfig)
        self.api = Api(API_ADDRESS, self.certificate, self.tokens["admin"])
        self.nodes = [Node(self, number, runtime) for number, runtime in enumerate(runtimes, 1)]

    def new_identity(self, user: str, group: str) -> str:
        """Returns its kubeconfig."""
        token = self.tokens[user] = secrets.token_hex(16)
        with open(self.disk / "tokens.csv", "a") as tokens:
            print(token, user, user, group, sep=",", file=tokens)
        server = {"server": f"https://{API_ADDRESS}",
                  "certificate-authority": str(self.certificate)}
        return json.dumps({
            "apiVersion": "v1", "kind": "Config", "current-context": "only",
            "contexts": [{"name": "only", "context": {"cluster": "only", "user": "only"}}],
            "clusters": [{"name": "only", "cluster": server}],
            "users": [{"name": "only", "user": {"token": token}}]})

    def start_api_server(self) -> None:
        self.start("kube-apiserver", *flags(
            etcd_servers="http://127.0.0.1:2379", secure_port=443, advertise_address=GATEWAY,
            service_cluster_ip_range="10.78.0.0/24", feature_gates=self.gates,
            tls_cert_file=self.certificate, tls_private_key_file=self.key,
            kubelet_client_certificate=self.certificate, kubelet_client_key=self.key,
            kubelet_preferred_address_types="InternalIP", token_auth_file=self.disk / "tokens.csv",
            service_account_issuer="https://cluster", service_account_key_file=self.certificate,
            service_account_signing_key_file=self.key, authorization_mode="Node,RBAC",
            enable_admission_plugins="NodeRestriction", allow_privileged="true",
            runtime_config="resource.k8s.io/v1alpha3=true"))  # which DRADeviceTaints needs

    def start_controllers(self) -> None:
        until(self.api.is_ready, "the API server")
        common = flags(kubeconfig=self.kubeconfig, feature_gates=self.gates, secure_port=0,
                       leader_elect="false")
        self.start("kube-scheduler", *common)
        self.start("kube-controller-manager", *common, *flags(
            root_ca_file=self.certificate, flex_volume_plugin_dir=self.disk / "volume-plugins",
            kube_api_qps=200, kube_api_burst=400))

    def restart_control_plane(self) -> None:
        for name in "kube-scheduler", "kube-controller-manager", "kube-apiserver":
            self.kill(name)
        self.start_api_server()
        self.start_controllers()

    def pack_busybox(self) -> Path:
        root, archive = self.disk / "busybox", self.disk / "busybox.tar"
        (root / "bin").mkdir(parents=True)
        busybox = shutil.copy(CACHE / "debian/usr/bin/busybox", root / "bin")
        self.run(busybox, "--install", root / "bin")
        self.run("tar", "-cf", "layer.tar", "bin", cwd=root)
        digest = self.run("sha256sum", root / "layer.tar").split()[0]
        (root / "config.json").write_text(json.dumps({
            "os": "linux", "architecture": self.run("dpkg", "--print-architecture").strip(),
            "config": {"Env": ["PATH=/bin"], "Cmd": ["sleep", "365d"]},
            "rootfs": {"type": "layers", "diff_ids": [f"sha256:{digest}"]}}))
        (root / "manifest.json").write_text(json.dumps(
            [{"RepoTags": [BUSYBOX], "Config": "config.json", "Layers": ["layer.tar"]}]))
        self.run("tar", "-cf", archive, "manifest.json", "config.json", "layer.tar", cwd=root)
        return archive

    def up(self) -> None:
        # Without an address of its own, the bridge would get another when a node reboots.
        self.run("ip", "-batch", "-", input=f"""
            link add cluster up address 02:00:00:00:00:01 type bridge
            address add {GATEWAY}/24 dev cluster
            address add {API_ADDRESS}/32 dev cluster""")
        self.start("etcd", "--unsafe-no-fsync", *flags(
            data_dir=self.disk / "etcd", heartbeat_interval=20, election_timeout=200))
        self.start_api_server()
        busybox = self.pack_busybox()
        for node in self.nodes:
            node.power_on()
            node.import_image(busybox)
        self.start_controllers()
        for node in self.nodes:
            node.start_kubelet()
        for node in self.nodes:
            until(node.is_ready, node.name)

    def down(self) -> None:
        for node in self.nodes:
            if node.prefix:
                node.power_off()
        for name in list(self.daemons):
            self.kill(name)
        self.attempt("ip", "link", "delete", "cluster")
        shutil.rmtree(self.disk)

    def install_chart(self, *settings: str) -> None:
        self.run("helm", "upgrade", "--install", "fpgalease", CHART, "--create-namespace",
                 "--namespace=fpgalease", *(f"--set={setting}" for setting in settings))

    def offered(self, node: Node) -> list[dict[str, Any]]:
        """The attributes of each device that the node publishes, in order."""
        slices = self.api.items(f"resourceslices?fieldSelector=spec.nodeName={node.name}")
        return [{name: next(iter(value.values())) for name, value in device["attributes"].items()}
                for part in slices for device in part["spec"].get("devices", [])]
