"""
An FPGA manager's attributes and the overlay directory of configfs, as a FUSE file system: a write
blocks, acts and returns an error number, and mkdir makes an overlay's files.

    soc_kernel.py MOUNT_POINT FIRMWARE_DIR RECORD NAME [firmware]

Each event is a line of JSON in RECORD. An image that contains "corrupt" does not start.
"""

import errno
import hashlib
import json
import stat
import subprocess
import sys
from pathlib import Path

from fusepy import FUSE, FuseOSError, Operations


class Kernel(Operations):
    def __init__(self, firmware, record, name, direct=False):
        self.firmware, self.record = Path(firmware), Path(record)
        self.dirs = {"/", "/manager", "/overlays"}
        self.files = {"/manager/name": name, "/manager/state": "unknown"}
        if direct:
            self.files |= {"/manager/firmware": "", "/manager/flags": "1"}
        self.sync = b"\x6a" if name.startswith("Altera") else bytes.fromhex("665599aa")

    def note(self, event, **facts):
        with self.record.open("a") as record:
            print(json.dumps({"event": event, **facts}), file=record)

    def getattr(self, path, fh=None):
        if path not in self.dirs and path not in self.files:
            raise FuseOSError(errno.ENOENT)
        return {"st_mode": stat.S_IFDIR | 0o755 if path in self.dirs else stat.S_IFREG | 0o644}

    def readdir(self, path, fh):
        return [Path(it).name for it in (*self.dirs, *self.files) if str(Path(it).parent) == path]

    def read(self, path, size, offset, fh):
        return f"{self.files[path]}\n".encode()[offset:offset + size]

    def truncate(self, path, length, fh=None):
        pass

    def mkdir(self, path, mode):
        self.dirs.add(path)
        self.files |= {f"{path}/path": "", f"{path}/status": "unapplied"}

    def rmdir(self, path):
        self.dirs.remove(path)
        del self.files[f"{path}/path"]
        if self.files.pop(f"{path}/status") == "applied":
            self.note("remove")

    def write(self, path, data, offset, fh):
        text = data.decode().rstrip("\n")
        if path == "/manager/flags":
            self.files[path] = text
        elif path == "/manager/firmware":
            if not self.load(text):
                raise FuseOSError(errno.ETIMEDOUT)
        elif self.apply(self.firmware / text):  # else the write succeeds all the same
            self.files |= {path: text, f"{Path(path).parent}/status": "applied"}
        return len(data)

    def load(self, name):
        image = (self.firmware / name).read_bytes()
        good = self.sync in image and b"corrupt" not in image and b"rroc" not in image
        self.files["/manager/state"] = "operating" if good else "write complete error"
        self.note("load", sha256=hashlib.sha256(image).hexdigest(),
                  partial=self.files.get("/manager/flags", "0") != "0")
        return good

    def apply(self, tree):
        def get(node, name):
            return subprocess.run(["fdtget", tree, node, name], capture_output=True,
                                  text=True).stdout.strip()
        image = get("/fragment@0/__overlay__", "firmware-name")
        if "applied" in self.files.values() or (image and not self.load(image)):
            return False
        self.note("apply", target=get("/fragment@0", "target-path"),
                  device=get("/fragment@0/__overlay__/core", "compatible"))
        return True


if __name__ == "__main__":
    FUSE(Kernel(*sys.argv[2:]), sys.argv[1], foreground=True, nothreads=True, direct_io=True,
         allow_other=True, entry_timeout=0, attr_timeout=0)
