"""What the benchmark groups share."""

import os
import statistics
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
USERBENCH = Path(os.environ["USERBENCH_BUILD"]) / "bin" / "userbench"

type Command = Sequence[str | Path]


@dataclass(frozen=True)
class Row:
    what: str
    measured: str
    target: str = ""
    met: bool = True

    def verdict(self) -> str:
        return f"{self.target}: {'met' if self.met else '**missed**'}" if self.target else ""


def seconds(command: Command, variables: dict[str, str] | None = None) -> float:
    """The wall time of a command, which must succeed."""
    start = time.perf_counter()
    done = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | (variables or {})
    )
    elapsed = time.perf_counter() - start
    if done.returncode != 0:
        raise SystemExit(f"{command} failed:\n{done.stdout}{done.stderr}")
    return elapsed


def peak_bytes(command: Command, statuses: tuple[int, ...] = (0,)) -> int:
    """Its peak of resident memory, or this process's at the start if that is more."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in statuses:
        raise SystemExit(f"{command} failed")
    return usage.ru_maxrss * 1024


def side_by_side(first: Command, second: Command, rounds: int) -> tuple[float, float]:
    """Median wall times. The commands take turns, after a round that fills the file cache."""
    pairs = [(seconds(first), seconds(second)) for _ in range(rounds + 1)][1:]
    return statistics.median(a for a, _ in pairs), statistics.median(b for _, b in pairs)
