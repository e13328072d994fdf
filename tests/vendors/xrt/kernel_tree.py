"""A stand-in for /sys and /dev. Its nodes are real, on majors that no driver has."""

import os
import stat
import subprocess


def compile_tree(source):
    return subprocess.run(["dtc", "-q", "-@", "-O", "dtb"], input=source.encode(),
                          capture_output=True, check=True).stdout


class KernelTree:
    def __init__(self, directory):
        self.sys, self.dev = directory / "sys", directory / "dev"
        self.keys = f"sysfs_root = {self.sys}\ndev_root = {self.dev}\n"
        self.sys.mkdir()
        self.dev.mkdir()

    def write(self, directory, **attributes):
        directory = self.sys / directory
        directory.mkdir(parents=True, exist_ok=True)
        for name, value in attributes.items():
            (directory / name).write_bytes(
                value if isinstance(value, bytes) else f"{value}\n".encode())
        return directory

    def link(self, path, target):
        self.write((self.sys / path).parent)
        (self.sys / path).symlink_to(self.sys / target)

    def node(self, name, number, directory=None):
        """Makes /dev/NAME, and its entry in a directory of sysfs."""
        path = self.dev / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        os.mknod(path, stat.S_IFCHR, os.makedev(*map(int, number.split(":"))))
        path.chmod(0o666)
        if directory:
            self.write(directory, dev=number, uevent=f"DEVNAME={name}")
        return path

    def open_to(self, tenant):
        """The names of the nodes that the tenant can really open."""
        return {str(path.relative_to(self.dev)) for path in self.dev.rglob("*")
                if path.is_char_device() and tenant.can_open(path)}
