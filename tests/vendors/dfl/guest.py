"""Debian's kernel in QEMU, with the build under test and a shell to run it from."""

import base64
import json
import re
import shlex
import shutil
import socket
import subprocess

from support.paths import CACHE, DEFAULT_CONFIG, FPGALEASE, PLUGIN_DIR, PREFIX, TENANT, VIEW

KIT = CACHE / "dfl-guest"
MODULES = """fpga-mgr fpga-bridge fpga-region dfl dfl-afu dfl-fme-mgr dfl-fme-br dfl-fme-region
dfl-fme uio uio_dfl dfl-pci irqbypass vfio vfio_virqfd vfio_iommu_type1 vfio-pci-core vfio-pci"""
CGROUPS = {
    "v1": "mount -t tmpfs tmpfs /sys/fs/cgroup && mkdir /sys/fs/cgroup/devices && "
          "mount -t cgroup -o devices cgroup /sys/fs/cgroup/devices",
    "v2": "mount -t cgroup2 cgroup2 /sys/fs/cgroup",
}
INIT = f"""#!/bin/busybox sh
/bin/busybox --install -s /bin
export PATH={FPGALEASE.parent}:/bin
mkdir -p /proc /sys /tmp /etc /var/lib
echo root:x:0:0::/:/bin/sh >/etc/passwd
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
{CGROUPS[VIEW]}
for module in {" ".join(MODULES.split())}; do
    [ ! -e /modules/$module.ko ] || insmod /modules/$module.ko
done
echo Y >/sys/module/vfio/parameters/enable_unsafe_noiommu_mode
exec 3<>/dev/ttyS1
stty raw -echo <&3
echo @@@ 0 >&3
while read -r line <&3; do
    (eval "$(echo "$line" | base64 -d)") >/tmp/out 2>&1 3>&- </dev/null
    status=$?
    cat /tmp/out >&3
    echo "@@@ $status" >&3
done
"""


def copy_with_libraries(programs, root):
    said = subprocess.run(["ldd", *programs], capture_output=True, text=True).stdout
    for path in {*map(str, programs), *re.findall(r"(/\S+) \(0x", said)}:
        (root / path[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, root / path[1:])


def pack(directory):
    root = directory / "root"
    shutil.copytree(KIT / "modules", root / "modules")
    # What the library opens only when it needs it, it opens by soname.
    opened = re.findall(r"\slib(?:cgroup|crypto)\.so\.\d+ .*x86-64.* => (\S+)",
                        subprocess.check_output(["/sbin/ldconfig", "-p"], text=True))
    copy_with_libraries([FPGALEASE, TENANT, *(PREFIX / "lib").glob("libfpgalease.so.?"), *opened,
                         PREFIX / "libexec/fpgalease/fpgalease-fetch",
                         PLUGIN_DIR / "dfl.so", PLUGIN_DIR / "aocl.so"], root)
    for name in ("bin", "dev", DEFAULT_CONFIG.parent.relative_to("/")):
        (root / name).mkdir(parents=True, exist_ok=True)
    shutil.copy(KIT / "busybox", root / "bin")
    (root / "init").write_text(INIT)
    (root / "init").chmod(0o755)
    names = "".join(f"{path.relative_to(root)}\n" for path in [root, *root.rglob("*")])
    with open(directory / "initramfs", "wb") as archive:
        subprocess.run([KIT / "busybox", "cpio", "-o", "-H", "newc"], input=names.encode(),
                       cwd=root, stdout=archive, check=True)
    return directory / "initramfs"


class Guest:
    def __init__(self, directory, functions):
        self.console = directory / "console"
        self.link, far_end = socket.socketpair()
        self.link.settimeout(600)
        self.lines = self.link.makefile("r", errors="replace")
        far_ends = [far_end, *(function.far_end for function in functions)]
        devices = []
        for index, function in enumerate(functions):
            devices += ["-device", f"x-pci-proxy-dev,id=f{index},addr={function.slot},"
                                   f"multifunction=on,fd={function.far_end.fileno()}"]
        with open(self.console, "w") as console:
            self.process = subprocess.Popen([
                "qemu-system-x86_64", "-nodefaults", "-display", "none", "-no-reboot",
                # Not KVM: where it is nested, it can be there and still hang.
                "-accel", "tcg", "-M", "q35,memory-backend=ram", "-m", "768",
                # The proxy passes the guest's memory on, so it has to be a file.
                "-object", "memory-backend-memfd,id=ram,size=768M,share=on",
                *devices,
                "-serial", "stdio", "-chardev", f"socket,id=shell,fd={far_end.fileno()}",
                "-serial", "chardev:shell", "-kernel", KIT / "vmlinuz", "-initrd", pack(directory),
                "-append", "console=ttyS0 panic=-1 mitigations=off no_timer_check",
            ], stdin=subprocess.DEVNULL, stdout=console, stderr=console,
                pass_fds=[end.fileno() for end in far_ends])
        for end in far_ends:
            end.close()

    def wait(self):
        """The status and output of the last command; at first, of booting."""
        output = ""
        while not (end := re.search(r"@@@ (\d+)\n$", output)):
            line = self.lines.readline()
            assert line, (f"QEMU has ended with {self.process.wait()}:\n"
                          f"{self.console.read_text()[-4000:]}")
            output += line
        assert "Sanitizer" not in output and "runtime error" not in output, output
        return int(end[1]), output[:end.start()]

    def attempt(self, script):
        self.link.sendall(base64.b64encode(script.encode()) + b"\n")
        return self.wait()

    def sh(self, script):
        status, output = self.attempt(script)
        assert status == 0, f"{script}\n{output}"
        return output.strip()

    def write(self, path, content, mode="644"):
        encoded = base64.b64encode(content if isinstance(content, bytes) else content.encode())
        self.sh(f"mkdir -p $(dirname {path}) && echo {encoded.decode()} | base64 -d >{path} && "
                f"chmod {mode} {path}")

    def command(self, *arguments):
        """The command's JSON. What it said to people is kept as `said`."""
        words = shlex.join(map(str, arguments))
        _, output = self.attempt(f"fpgalease --json {words} 2>/tmp/said; printf '\\f'; "
                                 "cat /tmp/said")
        result, self.said = output.split("\f")
        assert result, self.said
        return json.loads(result)

    def ok(self, *arguments):
        result = self.command(*arguments)
        assert "error" not in result, (result, self.said)
        return result

    def fails(self, code, *arguments):
        result = self.command(*arguments)
        assert result.get("error", {}).get("code") == code, (result, self.said)
        return result["error"]["message"]

    def boards(self):
        return {board["id"]: board for board in self.ok("status")["boards"]}

    def openable(self, lease):
        """Which of the cards' nodes a process of the lease can really open."""
        said = self.sh(
            "nodes=$(ls /dev/dfl-* /dev/uio* /dev/vfio/* /dev/null); "
            f"echo 0 >{lease['cgroup']}/cgroup.procs && for node in $nodes; do "
            f"echo $node $(echo write $node | {TENANT}); done")
        answers = dict(line.split() for line in said.splitlines())
        assert set(answers.values()) <= {"ok", "EPERM"}, answers
        assert answers.pop("/dev/null") == answers.pop("/dev/vfio/vfio") == "ok"
        return {node for node, answer in answers.items() if answer == "ok"}

    def close(self):
        self.process.kill()
        self.process.wait()
        self.lines.close()
        self.link.close()
