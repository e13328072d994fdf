"""A busybox root with a node for every board, as a directory and as an image."""

import hashlib
import io
import json
import os
import shutil
import stat
import tarfile

BOARDS = ["120:0", "121:1", "122:0", "122:1"]  # those of support.node.TWO_TYPES
BYSTANDER = "120:7"  # no board, though it shares a major with one
IMAGE = "docker.io/library/busybox:latest"

# No driver has these numbers, so an open that the cgroup lets through ends in ENXIO.
PROBE = r"""#!/bin/sh
[ $# -gt 0 ] || set -- /probe/*:[01]
for node; do
    said=$( (: <"$node") 2>&1; (: >>"$node") 2>&1)
    case $said in
    *"No such device or address"*"No such device or address"*) echo "${node##*/}" ;;
    *"not permitted"*"not permitted"*) ;;
    *) echo "unexpected: $said" ;;
    esac
done
"""


def make_rootfs(path):
    """Its `probe [NODE…]` prints the names of the nodes that open; by default, of the boards."""
    for directory in ("bin", "probe", "dev", "proc", "sys", "etc", "tmp"):
        (path / directory).mkdir(parents=True)
    shutil.copy("/bin/busybox", path / "bin")
    for name in ("sh", "cat", "env", "false", "ls", "mknod", "sleep", "stat", "touch", "true"):
        (path / "bin" / name).symlink_to("busybox")
    (path / "bin/probe").write_text(PROBE)
    (path / "bin/probe").chmod(0o755)
    for number in (*BOARDS, BYSTANDER):
        os.mknod(path / "probe" / number, stat.S_IFCHR, os.makedev(*map(int, number.split(":"))))
        (path / "probe" / number).chmod(0o666)
    return path


def make_image(rootfs, path):
    """The archive that `docker save` would write."""
    layer = io.BytesIO()
    with tarfile.open(fileobj=layer, mode="w") as tar:
        tar.add(rootfs, ".")
    config = json.dumps({
        "architecture": {"x86_64": "amd64", "aarch64": "arm64"}.get(os.uname().machine),
        "os": "linux", "config": {"Env": ["PATH=/bin"]},
        "rootfs": {"type": "layers",
                   "diff_ids": ["sha256:" + hashlib.sha256(layer.getvalue()).hexdigest()]},
    }).encode()
    config_name = hashlib.sha256(config).hexdigest() + ".json"
    manifest = [{"Config": config_name, "RepoTags": [IMAGE], "Layers": ["root/layer.tar"]}]
    with tarfile.open(path, "w") as tar:
        for name, data in ((config_name, config), ("root/layer.tar", layer.getvalue()),
                           ("manifest.json", json.dumps(manifest).encode())):
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return path
