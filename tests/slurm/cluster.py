"""Debian's munged, slurmctld and slurmd, on loopback and with files of their own."""

import os
import shutil
import signal
import socket
import subprocess

from support.node import Tenant, wait_until
from support.paths import CACHE, PREFIX, TENANT, VIEW
from support.users import as_user

PLUGIN = PREFIX / "lib/slurm/spank_fpgalease.so"
HEALTH = PREFIX / "libexec/fpgalease/slurm-health"
PORT = 16817

SLURM_CONF = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={port}
SlurmUser=root
AuthInfo=socket={dir}/munge.socket,cred_expire=5
StateSaveLocation={dir}/controller
SlurmdSpoolDir={dir}/%n/spool
SlurmctldPidFile={dir}/slurmctld.pid
SlurmdPidFile={dir}/%n/slurmd.pid
SlurmctldLogFile={dir}/slurmctld.log
SlurmdLogFile={dir}/%n/slurmd.log
MailProg=/bin/true
MessageTimeout=60
KillWait=300
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,batch_sched_delay=0,sched_min_interval=0,bf_interval=1
SlurmdParameters=config_overrides
ProctrackType=proctrack/cgroup
TaskPlugin=task/cgroup
GresTypes=fpga,nic
PartitionName=all Nodes=ALL Default=YES
{settings}
"""

CGROUP_CONF = f"""
CgroupPlugin=cgroup/{VIEW}
ConstrainDevices=yes
IgnoreSystemd=yes
"""


class Step(Tenant):
    """A tenant that Slurm has started."""

    def __init__(self, process):
        self.process = process

    def end(self):
        self.process.stdin.close()
        assert self.process.wait(120) == 0


class Cluster:
    def __init__(self, directory, nodes, settings=""):
        """`nodes` maps each node's name to its Gres= and the text of its gres.conf."""
        self.dir, self.nodes = directory, nodes
        self.daemons, self.clients = {}, []
        # A copy that every user can reach, wherever the checkout lies.
        for programs in ("bin", "sbin"):
            shutil.copytree(CACHE / "slurm/usr" / programs, directory / "bin", dirs_exist_ok=True)
        # Debian links these names as it installs, and the daemons act by their names.
        for program in list(directory.glob("bin/*-wlm")):
            program.rename(str(program).removesuffix("-wlm"))
        text = SLURM_CONF.format(host=socket.gethostname().split(".")[0], port=PORT, dir=directory,
                                 settings=settings)
        for number, (name, (gres, _)) in enumerate(nodes.items(), 1):
            text += f"NodeName={name} NodeAddr=127.0.0.1 Port={PORT + number} CPUs=8 "
            text += f"Weight={number} Gres={gres}\n"
        for name, (_, gres_conf) in {**nodes, "controller": ("", "")}.items():
            (directory / name / "spool").mkdir(parents=True)
            (directory / name / "slurm.conf").write_text(text)
            (directory / name / "gres.conf").write_text(gres_conf)
            (directory / name / "cgroup.conf").write_text(CGROUP_CONF)
            self.plug(name)
        (directory / "out").mkdir()
        (directory / "out").chmod(0o1777)

    def plug(self, name, *arguments):
        """Each step, and each epilog, reads this file afresh."""
        line = " ".join(map(str, ("required", PLUGIN, *arguments)))
        (self.dir / name / "plugstack.conf").write_text(line + "\n")

    def environment(self, name="controller", **more):
        return {"PATH": f"{self.dir}/bin:{os.environ['PATH']}",
                "SLURM_CONF": str(self.dir / name / "slurm.conf"), **more}

    def launch(self, name, *argv):
        with open(self.dir / f"{name}.out", "a") as out:
            self.daemons[name] = subprocess.Popen(
                argv, env=self.environment(name), stdin=subprocess.DEVNULL, stdout=out, stderr=out)

    def is_running(self, name):
        assert self.daemons[name].poll() is None, (self.dir / f"{name}.out").read_text()
        return True

    def start_controller(self):
        self.launch("controller", "slurmctld", "-D")
        wait_until(lambda: self.is_running("controller") and self.listens(PORT), "slurmctld")

    def restart_controller(self):
        self.stop("controller")
        self.start_controller()
        # No step starts until its node has registered again, which this makes it do now.
        for name in self.nodes:
            self.daemons[name].send_signal(signal.SIGHUP)
            wait_until(lambda: self.is_up(name), name)
        wait_until(lambda: "SlurmdStartTime=None" not in self.ok("scontrol", "show", "nodes"))

    @staticmethod
    def listens(port):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    def start(self):
        key = self.dir / "munge.key"
        key.write_bytes(os.urandom(128))
        key.chmod(0o600)
        self.launch("munge", "munged", "--foreground", f"--key-file={key}",
                    *(f"--{what}={self.dir}/munge.{what}"
                      for what in ("socket", "pid-file", "seed-file")))
        wait_until(lambda: self.is_running("munge") and (self.dir / "munge.socket").exists())
        self.start_controller()
        for name in self.nodes:
            self.launch(name, "slurmd", "-D", "-N", name, "-d", self.dir / "bin/slurmstepd")
        for name in self.nodes:
            wait_until(lambda: self.is_running(name) and self.is_up(name), name)

    def stop(self, *names):
        for name in names or reversed(list(self.daemons)):
            self.daemons[name].terminate()
            self.daemons.pop(name).wait()

    def options(self, user, env):
        return {"env": self.environment(**env or {}), "text": True, "cwd": "/",
                **(as_user(user) if user else {})}

    def run(self, *argv, user=None, env=None):
        return subprocess.run([str(word) for word in argv], stdin=subprocess.DEVNULL, timeout=240,
                              capture_output=True, **self.options(user, env))

    def ok(self, *argv, **options):
        done = self.run(*argv, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def fails(self, *argv, **options):
        done = self.run(*argv, **options)
        assert done.returncode != 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    def spawn(self, *argv, user=None):
        self.clients.append(subprocess.Popen(
            [str(word) for word in argv], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            **self.options(user, None)))
        return self.clients[-1]

    def step(self, *options, user=None):
        """A running tenant, with its job's id as `.job` and its boards' ids as `.boards`."""
        script = f'echo "$SLURM_JOB_ID $FPGALEASE_BOARDS"; exec {TENANT}'
        step = Step(self.spawn("srun", *options, "sh", "-c", script, user=user))
        step.job, *boards = step.process.stdout.readline().split()
        step.boards = boards[0].split(",") if boards else []
        return step

    def allocate(self, *options):
        """A job with no step yet."""
        done = self.run("salloc", "--no-shell", *options)
        assert done.returncode == 0, done.stderr
        return done.stderr.split("Granted job allocation ")[1].split()[0]

    def submit(self, script, *options, user=None):
        return self.ok("sbatch", "--parsable", f"--output={self.dir}/out/%j", "--open-mode=append",
                       *options, "--wrap", script, user=user).strip()

    def output(self, job):
        path = self.dir / "out" / job
        return path.read_text() if path.exists() else ""

    def job_state(self, job):
        return self.ok("squeue", "-h", "-t", "all", "-j", job, "-o", "%T").strip()

    def finish(self, job):
        """The job's final state, once its epilog is over."""
        wait_until(lambda: job not in self.ok("squeue", "-h", "-o", "%A").split(), job, 240)
        return self.job_state(job)

    def settle(self):
        wait_until(lambda: not self.ok("squeue", "-h"), "every job to end", 240)

    def state(self, name="n1"):
        return self.ok("sinfo", "-h", "-n", name, "-o", "%T").strip()

    def is_up(self, name="n1"):
        """sinfo can go on saying "mixed" after the last job has ended."""
        return self.state(name) in ("idle", "mixed")

    def reason(self, name="n1"):
        return self.ok("sinfo", "-h", "-n", name, "-o", "%E").strip()

    def reset(self):
        jobs = self.ok("squeue", "-h", "-o", "%A").split()
        if jobs:
            self.run("scancel", *jobs)
        self.settle()
        while self.clients:
            with self.clients.pop() as client:
                client.kill()
        for name in self.nodes:
            if self.state(name).startswith("drain"):
                self.ok("scontrol", "update", f"nodename={name}", "state=resume")
            wait_until(lambda: self.is_up(name), name)
