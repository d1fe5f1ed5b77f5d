"""Where the turns of a live comparison run, if their threads cannot be bound."""

import os
import sys

import pytest

pytestmark = pytest.mark.slow

# Each step says where it starts, and then strays to the last CPU, as any free thread may.
STRAYING = """\
import _thread, ctypes, os, time, torch

CPUS, current_cpu = os.sched_getaffinity(os.getppid()), ctypes.CDLL(None).sched_getcpu
model, helpers = torch.nn.Linear(4, 4), []

def helper():
    helpers.append(_thread.get_native_id())
    time.sleep(1000)

def step():
    cpu, given = current_cpu(), os.sched_getaffinity(0)
    if not helpers:
        _thread.start_new_thread(helper, ())
    print("step", cpu, all(os.sched_getaffinity(x) == CPUS for x in [0, *helpers]), flush=True)
    os.sched_setaffinity(0, {max(CPUS)})
    time.sleep(0.012)
    os.sched_setaffinity(0, given)
    return model(torch.ones(4))

def make():
    return dict(model=model, step=step, batch_size=1)

while __name__ == "__main__":
    step()
"""


@pytest.mark.usefixtures("two_cores")
@pytest.mark.parametrize("case", ["-m net.py:make", f"-- {sys.executable} net.py"])
def test_each_turn_starts_on_the_first_cpu_and_may_use_all(userbench, case):
    userbench.write("net.py", STRAYING)
    userbench(f"ab --threads 1 --niter 100 --budget 0.1 --threshold 900% {case}")
    logs = "".join(log.read_text() for log in userbench.folder.glob("results/ab/*/*/*.txt"))
    steps = [line.split()[1:] for line in logs.splitlines() if line.startswith("step")]
    cpus, has_all = zip(*steps, strict=True)
    assert set(has_all) == {"True"}
    assert cpus.count(str(min(os.sched_getaffinity(0)))) > 0.75 * len(cpus) > 300
