"""The sysfs trees that OPAE tests itself with. Their device nodes are plain files."""

import subprocess

from support.paths import sample


def unpack(name, directory):
    """Returns the directory that holds sys and dev."""
    subprocess.run(["tar", "-x", "--no-same-owner", "-C", directory, "-f",
                    sample(f"dfl/sysfs_{name}.tar.gz")], check=True)
    return directory / "tmp"
