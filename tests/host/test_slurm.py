"""Slurm's own units on cgroup v2, set up as docs/slurm.md says."""

import re

import pytest

FILES = {
    "slurm.conf": """ClusterName=test
SlurmctldHost=node(127.0.0.1)
SlurmUser=slurm
StateSaveLocation=/var/lib/slurm/slurmctld
SlurmdSpoolDir=/var/lib/slurm/slurmd
MessageTimeout=60
MpiDefault=none
GresTypes=fpga,nic
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
ProctrackType=proctrack/cgroup
TaskPlugin=task/cgroup
PrologFlags=Contain
SlurmdParameters=config_overrides
NodeName=node NodeAddr=127.0.0.1 CPUs=4 Gres=fpga:MCP:2{other_gres}
PartitionName=all Nodes=node Default=YES
""",
    "gres.conf": "Name=fpga Type=MCP Count=2 Flags=CountOnly\n{other_line}",
    "cgroup.conf": "ConstrainDevices=yes\n",
    "plugstack.conf": "required /usr/lib/x86_64-linux-gnu/slurm/spank_fpgalease.so\n",
}
SRUN = "cd /tmp; runuser -u bob -- srun --quiet"


@pytest.fixture
def start_slurm(guest):
    def start(fpga="", other_gres="", other_line=""):
        for name, text in FILES.items():
            guest.write(f"/etc/slurm/{name}",
                        text.format(other_gres=other_gres, other_line=other_line))
        guest.configure(fpga)
        guest.ok("systemctl start munge slurmctld slurmd")
        guest.until("sinfo -h -o %t | grep -qx idle")

    guest.install("new", "libfpgalease0", "fpgalease-slurm")
    # Slurm asks the resolver only for families of addresses that the machine has, loopback aside.
    guest.ok("busybox ip address add 127.0.0.2/8 dev lo")
    yield start
    guest.ok("""scancel --user bob; systemctl stop slurmd slurmctld munge
                busybox ip address del 127.0.0.2/8 dev lo; dpkg -P fpgalease-slurm libfpgalease0""")


def test_jobs_open_their_own_boards_and_give_them_back(guest, start_slurm):
    start_slurm()
    assert guest.ok(f"{SRUN} probe") == "opens:"
    guest.ok(f"{SRUN} --gres=fpga:MCP:1 sh -c 'probe >first; exec sleep 999' &")
    guest.until("grep -qs opens /tmp/first")
    (board,) = guest.held()
    (other,) = {"0", "1"} - {board[-1]}
    assert guest.ok("cat /tmp/first") == f"opens: {board[-1]}"
    guest.ok("systemctl daemon-reload")
    assert guest.ok(f"{SRUN} --gres=fpga:MCP:1 probe") == f"opens: {other}"
    guest.ok("scancel --user bob")
    guest.until("sinfo -h -o %t | grep -qx idle")
    assert guest.held() == set()


def test_a_guard_stands_in_for_the_fence_beneath_slurms_own_device_programs(guest, start_slurm):
    guest.ok("mknod -m 666 /dev/nic0 c 121 0")
    start_slurm("guard = auto, system.slice/node_slurmstepd.scope",
                other_gres=",nic:1", other_line="Name=nic File=/dev/nic0\n")
    said = guest.ok(f"{SRUN} --gres=fpga:MCP:1 sh -c 'probe; cat /dev/nic0 2>&1; true'")
    assert re.fullmatch("opens: [01]\ncat: /dev/nic0: Operation not permitted", said)
    guest.until("sinfo -h -o %t | grep -qx idle")
    assert guest.held() == set()
