"""What the record of inputs and the workspace cost, in a small repository and in a large one."""

import contextlib
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.comparisons import comparison
from benchmarks.detection import git
from benchmarks.measuring import ROOT, USERBENCH, Row, side_by_side

# Each step opens a file, which is what the record and an overlay could both slow.
NET = """
import torch

class Net(torch.nn.Linear):
    def forward(self, x):
        with open("files/0/0", "rb") as file:
            file.read()
        return super().forward(x)

def make():
    return Net(512, 512), torch.randn(256, 512)
"""
# This is our own engine, which keeps no record when the script is named "plain".
ENGINE = f"""#!{sys.executable}
import sys
sys.path.insert(0, "{ROOT}/harness/engines/python")
from userbench_engine import garbage, serving
garbage.postpone_full_collections()
from userbench_engine import session
if __file__.endswith("plain"):
    session.ReadFiles = lambda named: None
serving.serve()
"""
MODEL = "-m net.py:make --threads 1"


def write_repository(files: int) -> None:
    Path("net.py").write_text(NET)
    for number in range(files):
        Path(f"files/{number // 100}").mkdir(parents=True, exist_ok=True)
        Path(f"files/{number // 100}/{number}").write_text(str(number))
    git("init", "-q")
    git("add", ".")
    git("-c", "gc.auto=0", "commit", "-qm", "First")


def record_costs() -> tuple[float, float]:
    """Returns the ratio of steps with the record to those without, and its seconds a process."""
    for name in ("plain", "recording"):
        Path(f"../{name}").write_text(ENGINE)
        Path(f"../{name}").chmod(0o755)
    sides = "--control=--worker ../plain", "--treatment=--worker ../recording"
    row = comparison("ab", *MODEL.split(), *sides, "--threshold=0", "--budget=30")["rows"][0]
    run = [str(USERBENCH), "run", "cpu", *MODEL.split(), "--nwarmup=0", "--niter=1", "--worker"]
    plain_s, recording_s = side_by_side([*run, "../plain"], [*run, "../recording"], 5)
    return row["ratio"], recording_s - plain_s


def timed_ab(*flags: str) -> tuple[float, int, float]:
    """Returns its seconds, its processes and the control's step."""
    start = time.perf_counter()
    row = comparison("ab", *MODEL.split(), "--threshold=0", "--niter=100", *flags)["rows"][0]
    return time.perf_counter() - start, 2 * len(row["pairs"]), row["control"]


def workspace_costs() -> tuple[float, float, float]:
    """Returns the ratio of steps, and the seconds that it adds to a process and to a command."""
    timed_ab("--base=HEAD", "--budget=0.1")  # the first makes the checkout
    steps, processes, commands = [], [], []
    for _ in range(3):
        (short, long), (own_short, own_long) = (
            (timed_ab(*flags, "--budget=0.1"), timed_ab(*flags, "--budget=6"))
            for flags in ([], ["--base=HEAD"])
        )
        process_s = (long[0] - short[0]) / (long[1] - short[1])
        own_process_s = (own_long[0] - own_short[0]) / (own_long[1] - own_short[1])
        steps.append(own_long[2] / long[2])
        processes.append(own_process_s - process_s)
        commands.append(own_short[0] - short[0])
    return statistics.median(steps), statistics.median(processes), statistics.median(commands)


def costs() -> Iterator[Row]:
    for files in (100, 100_000):
        Path(str(files)).mkdir()
        with contextlib.chdir(str(files)):
            write_repository(files)
            subprocess.run(["sync"], check=True)
            (record, record_s), (workspace, workspace_s, once_s) = record_costs(), workspace_costs()
        yield Row(
            f"{files:,} files: a step with the record, and in a workspace",
            f"{record:.3f}x, {workspace:.3f}x",
            "together at most 1.02x",
            record * workspace <= 1.02,
        )
        measured = f"{record_s:+.3f} s, {workspace_s:+.3f} s"
        yield Row(
            "Added to a process", measured, "together at most 0.2 s", record_s + workspace_s <= 0.2
        )
        yield Row("Added once to a command, with its checkout in the cache", f"{once_s:+.2f} s")
