"""A real Slurm of two nodes on loopback, with its own keys, ports and state."""

import contextlib
import getpass
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from support import unavailable, wait_until

CONFIG = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=10
SchedulerParameters=sched_interval=1,batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
ReturnToService=2
MailProg=/bin/true
NodeName=one NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[1]} CPUs=2 RealMemory=1000
NodeName=two NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[2]} CPUs=2 RealMemory=1000
PartitionName=bench Nodes=one,two Default=YES State=UP
"""


def free_ports(count):
    with contextlib.ExitStack() as stack:
        servers = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [server.getsockname()[1] for server in servers]


def daemon_path(name):
    found = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")
    return found or unavailable(f"{name} is not installed")


def slurm(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=60).stdout


@contextlib.contextmanager
def running_cluster(monkeypatch):
    munged, slurmctld, slurmd, _ = map(daemon_path, ["munged", "slurmctld", "slurmd", "sbatch"])
    with contextlib.ExitStack() as stack:
        # A socket's path must be short.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm")))
        folder.chmod(0o755)
        facts = {"host": socket.gethostname().split(".")[0], "user": getpass.getuser()}
        (folder / "slurm.conf").write_text(
            CONFIG.format(folder=folder, ports=free_ports(3), **facts)
        )
        monkeypatch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
        (folder / "munge.key").touch(0o600)
        (folder / "munge.key").write_bytes(os.urandom(128))

        def start(*command):
            daemon = stack.enter_context(subprocess.Popen(command, cwd=folder))
            stack.callback(daemon.terminate)

        files = [f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed")]
        start(munged, "--foreground", f"--socket={folder}/munge.socket", *files)
        wait_until((folder / "munge.socket").exists)
        start(slurmctld, "-D")
        for node in ("one", "two"):
            start(slurmd, "-D", "-N", node)
        wait_until(lambda: slurm("sinfo", "--noheader", "--format=%D %T").split() == ["2", "idle"])
        try:
            yield
        finally:
            slurm("scancel", "--partition=bench")
            wait_until(lambda: not slurm("squeue", "--noheader"))
