"""Figures and verdicts are those that the user's own loop would feel. Steps here sleep."""

import os

import pytest
from nights import write_as_nights
from repositories import Repository
from support import QUICK

pytestmark = pytest.mark.slow

PERIODIC = """\
import itertools, time, torch

def make(extra_ms=1):
    net, count = torch.nn.Linear(8, 8), itertools.count(1)

    def step():
        time.sleep(0.01 + extra_ms / 1e3 * (next(count) % 10 == 0))
        return net(torch.ones(1, 8))

    return dict(model=net, step=step, batch_size=1)
"""
LOADING = """\
import os, time, torch

class Data(torch.utils.data.Dataset):
    def __init__(self, wait_ms, held_mib):
        self.wait_ms, self.held_mib, self.held = wait_ms, held_mib, None

    def __len__(self):
        return 100_000

    def __getitem__(self, index):
        if self.held is None:
            self.held = bytearray(b"x") * (self.held_mib << 20)
            print("cpus", len(os.sched_getaffinity(0)), flush=True)
        time.sleep(self.wait_ms / 1e3)
        return torch.ones(8)

def make(wait_ms=1, held_mib=1, workers=1, start=None):
    net = torch.nn.Linear(8, 8)

    def step(batch):
        time.sleep(0.02)
        return torch.ones(1 << 17).sum() + net(batch)

    data = Data(wait_ms, held_mib)
    loader = torch.utils.data.DataLoader(data, num_workers=workers, multiprocessing_context=start)
    return dict(model=net, step=step, data=loader)

def spawned():
    return make(start="spawn")

def within_a_step():
    loader = make(held_mib=200, workers=2)["data"]
    return dict(step=lambda: sum(batch for batch, _ in zip(loader, range(300))))
"""
UNEQUAL = """\
import torch

def make():
    return dict(model=torch.nn.Linear(8, 8), data=[torch.randn(8, 8), torch.randn(1, 8)])

def time_first():
    data = [torch.randn(5, 8, 3), torch.randn(7, 1, 3)]
    return dict(model=torch.nn.Linear(3, 3), data=data, batch_size=8)

def sized(batch_size):
    return time_first() | dict(batch_size=None)

def flattening():
    def step(batch):
        batch["clips"] = batch["clips"].flatten(0, 1)

    batches = lambda: ({"clips": torch.ones(size, 5, 3)} for size in (8, 1))
    return dict(step=step, data=batches)
"""
RARE = """\
import itertools, time

def make():
    count = itertools.count(1)
    return dict(step=lambda: time.sleep(1e-4 + {} * (next(count) % 1400 == 0)))
"""
# It is slower only where malloc has its own settings, as when it must fault its pages in again.
HEAP_BOUND = """\
import os, time, torch

COST_S = {}

class Net(torch.nn.Linear):
    def forward(self, x):
        time.sleep(0.01 + COST_S * ("trim_threshold" not in os.getenv("GLIBC_TUNABLES", "")))
        return super().forward(x)

def make():
    return Net(8, 8), torch.ones(2, 8)
"""


def rows_of(result):
    return {row["quantity"]: row for row in result["rows"]}


def test_work_in_every_tenth_step_regresses_the_sustained_time(userbench):
    userbench.write("net.py", PERIODIC)
    flags = (
        "-m net.py:make --threads 1 --treatment='--dim extra_ms=300' --threshold 50% --budget 30"
    )
    done = userbench(f"ab {flags} --json ab.json", status=1)
    rows = rows_of(userbench.json("show ab.json"))
    assert list(rows)[:2] == ["latency", "sustained"]
    assert rows["latency"]["verdict"] != "regressed" == rows["sustained"]["verdict"]
    assert 2.5 < rows["sustained"]["ratio"] < 4.5
    assert "the treatment has a slow step in every 10" in done.stdout
    assert "recurs at least" not in done.stdout, "that casts no doubt on a regression"


def test_a_run_saves_the_mean_step_and_the_rate_that_goes_with_it(userbench):
    userbench.write("net.py", PERIODIC)
    done = userbench("run cpu -m net.py:make --threads 1 --dim extra_ms=200 --nwarmup 1 --niter 20")
    summary = userbench.summary()
    (case,) = summary["cases"]
    mean_ms = sum(case["processes"][0]["steps_ms"]) / 20
    metrics = {key.rpartition("_")[2]: value for key, value in summary["metrics"].items()}
    assert metrics["sustained"] == pytest.approx(mean_ms) and mean_ms > 30
    assert metrics["throughput"] == pytest.approx(1e3 / mean_ms)
    assert case["longest_period"] == 20
    assert "recurs at least once in 20 steps" in done.stdout


@pytest.mark.parametrize("name", ["make", "time_first", "sized", "flattening"])
def test_throughput_counts_the_samples_that_each_batch_really_has(userbench, name):
    userbench.write("net.py", UNEQUAL)
    size = "-b 8" if name == "sized" else ""
    summary = userbench.json(f"run cpu -m net.py:{name} {size} --threads 1 --nwarmup 1 --niter 4")
    (process,) = summary["cases"][0]["processes"]
    assert process["batch_sizes"] == [1, 8, 1, 8]
    expected = 18e3 / sum(process["steps_ms"])
    assert summary["metrics"][f"net.{name}-eval_throughput"] == pytest.approx(expected)


def test_a_loader_cannot_do_its_waiting_during_the_other_sides_turn(userbench):
    userbench.write("net.py", LOADING)
    flags = "-m net.py:make --threads 1 --treatment='--dim wait_ms=60' --threshold 30% --budget 20"
    row = rows_of(userbench.json(f"ab {flags}", status=1))["sustained"]
    # No step can come sooner than its sample, but for one at the start of each long turn.
    assert min(sum(pair["treatment_ms"]) / 5 for pair in row["pairs"]) > 55


@pytest.mark.usefixtures("usual_heap")
@pytest.mark.parametrize("model", ["make --dim workers=2 --dim held_mib=200", "within_a_step"])
def test_peak_memory_has_what_workers_hold_and_not_what_they_share(userbench, model):
    userbench.write("net.py", LOADING)
    summary = userbench.json(f"run cpu -m net.py:{model} --threads 1 --nwarmup 2 --niter 3")
    own = summary["cases"][0]["processes"][0]["peak_rss_bytes"]
    (peak,) = (value for key, value in summary["metrics"].items() if key.endswith("_cmem"))
    assert 400 < (peak * 1e9 - own) / 2**20 < 500


@pytest.mark.parametrize("name", ["make", "spawned"])
@pytest.mark.parametrize("openmp", ["llvm", "gnu"])
def test_a_loaders_workers_keep_all_the_cpus(userbench, request, two_cores, openmp, name):
    userbench.write("net.py", LOADING)
    python = f"--python {request.getfixturevalue('older_python')}" if openmp == "gnu" else ""
    flags = f"-m net.py:{name} --threads 2 --niter 2 --budget 0.1 --threshold 900% {python}"
    assert userbench.json(f"ab {flags}")["control"]["environ"]["OMP_PROC_BIND"] == "close"
    logs = "".join(log.read_text() for log in userbench.folder.glob("results/ab/*/*/*.txt"))
    seen = [int(line.split()[1]) for line in logs.splitlines() if line.startswith("cpus")]
    assert seen == [len(os.sched_getaffinity(0))] * 4


@pytest.mark.early
def test_a_cost_that_a_steady_heap_hides_regresses_and_is_confirmed(userbench):
    repository = Repository(userbench)
    for night, cost_s in enumerate((0, 0.02)):
        repository.commit(files={"net.py": HEAP_BOUND.format(cost_s)})
        summary = userbench.json(f"run cpu -m net.py:make --threads 1 {QUICK} --results other")
        summary["metrics"] = {"net.make-eval_latency": 10 + 1e3 * cost_s}
        write_as_nights(userbench, summary, range(6 * night, 6 * night + 6))
    # At this threshold even a tripling is small enough for the steady heap to be tried.
    result = userbench.json(
        "ab -m net.py:make --base HEAD~1 --threads 1 --threshold 100%", status=1
    )
    assert "trim_threshold" not in result["control"]["environ"].get("GLIBC_TUNABLES", "")
    (change,) = userbench.json("history nights --confirm --threshold 100%", status=1)["changes"]
    assert change["confirmation"]["outcome"] == "confirmed"


def test_an_alert_on_sustained_time_is_confirmed_over_all_the_steps_of_its_run(userbench):
    repository = Repository(userbench)
    for night, extra_s in enumerate((0, 1)):
        repository.commit(files={"net.py": RARE.format(extra_s)})
        summary = userbench.json("run cpu -m net.py:make --threads 1 --niter 1500 --results other")
        summary["metrics"] = {"net.make-eval_sustained": 1 + extra_s}
        write_as_nights(userbench, summary, range(6 * night, 6 * night + 6))
    (change,) = userbench.json("history nights --confirm --budget 4", status=1)["changes"]
    assert change["confirmation"]["outcome"] == "confirmed"
