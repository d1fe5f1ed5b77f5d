"""Which CPUs this process's threads run on."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from userbench_engine import CPUS_AT_START


def is_bound_by_us() -> bool:
    return "USERBENCH_BOUND" in os.environ


@contextlib.contextmanager
def unbound_thread() -> Iterator[None]:
    """OpenMP binds every worker's main thread to one core, where they would load in sequence."""
    bound = os.sched_getaffinity(0)
    os.sched_setaffinity(0, CPUS_AT_START)
    try:
        yield
    finally:
        if bound != CPUS_AT_START:
            os.sched_setaffinity(0, bound)


def leave_cpus_to_helpers() -> None:
    """A loader's workers inherit this thread's CPUs and variables, so this undoes our binding."""
    if is_bound_by_us():
        os.sched_setaffinity(0, CPUS_AT_START)
        for name in ("OMP_PROC_BIND", "OMP_PLACES"):
            os.environ.pop(name, None)


def move_threads(old: set[int], new: set[int]) -> None:
    for task in Path("/proc/self/task").iterdir():
        with contextlib.suppress(ProcessLookupError):  # it has ended since
            if os.sched_getaffinity(int(task.name)) == old:
                os.sched_setaffinity(int(task.name), new)


@contextlib.contextmanager
def waking_on_first_cpu(is_wanted: bool) -> Iterator[None]:
    """Keeps the first CPU for this thread while it waits, unless the thread is bound already.

    Cores differ in speed by several percent, and a free thread stays on the one where it is. So
    one side of a comparison would be the slower for as long as it lives.
    """
    if not is_wanted or len(CPUS_AT_START) < 2 or os.sched_getaffinity(0) != CPUS_AT_START:
        yield
        return
    first = {min(CPUS_AT_START)}
    os.sched_setaffinity(0, first)
    move_threads(CPUS_AT_START, CPUS_AT_START - first)
    try:
        yield
    finally:
        move_threads(CPUS_AT_START - first, CPUS_AT_START)
        os.sched_setaffinity(0, CPUS_AT_START)
