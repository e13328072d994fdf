import glob
import subprocess

from support.paths import SOURCE


def traces():
    return sorted(glob.glob("/var/tmp/fpgalease-demo-*") + glob.glob("/sys/block/loop*/loop")
                  + glob.glob("/sys/fs/cgroup/**/", recursive=True))


def test_the_demo_shows_the_main_job_and_leaves_nothing_behind():
    before = traces()
    done = subprocess.run([SOURCE / "scripts/demo"], capture_output=True, text=True, timeout=1200)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count(": opened") == done.stdout.count(": EPERM") == 2
    assert "needed no programming" in done.stdout
    assert "root-1: released" in done.stdout
    assert traces() == before
