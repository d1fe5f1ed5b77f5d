"""Whether `ab`, `race` and `history` say what a plain loop of the same work feels."""

import json
import os
import shlex
import statistics
import subprocess
import sys
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from benchmarks.measuring import Row
from benchmarks.racing import race
from benchmarks.tuning import result_of

# Its steps train a real layer, and take 5 ms. Run as a script, it is the plain loop.
LOOP = """
import itertools, sys, time, torch

def spin(ms):
    end = time.thread_time() + ms / 1e3
    while time.thread_time() < end:
        pass

class Data(torch.utils.data.Dataset):
    def __init__(self, work, ms):
        self.work, self.ms = work, ms
    def __len__(self):
        return 10**6
    def __getitem__(self, index):
        self.work(self.ms)
        return torch.ones(64)

def job(every=1, extra_ms=0):
    net, count = torch.nn.Linear(64, 64), itertools.count(1)
    optimizer = torch.optim.SGD(net.parameters(), lr=1e-3)
    def step(batch=torch.ones(1, 64)):
        optimizer.zero_grad()
        loss = net(batch).square().mean()
        loss.backward()
        optimizer.step()
        spin(4.9 + extra_ms * (next(count) % every == 0))
        return loss
    return dict(model=net, step=step, batch_size=1)

def loading(work, sample_ms, workers):
    # --dim takes no zero, so it counts from one.
    data = torch.utils.data.DataLoader(Data(work, sample_ms), num_workers=workers - 1)
    return job() | dict(data=data)

def waiting(sample_ms=2, workers=1):
    return loading(lambda ms: time.sleep(ms / 1e3), sample_ms, workers)

def computing(sample_ms=2, workers=1):
    return loading(spin, sample_ms, workers)

if __name__ == "__main__":
    torch.set_num_threads(1)
    sizes = {key: int(value) for key, value in (word.split("=") for word in sys.argv[2:])}
    made = globals()[sys.argv[1]](**sizes)
    batches = iter(made.get("data", itertools.repeat(torch.ones(1, 64))))
    for count in (50, 200):
        start = time.perf_counter()
        for _ in range(count):
            made["step"](next(batches))
    print((time.perf_counter() - start) / count)
"""
# With the ordinary heap, it faults its activations in again in every step.
CONV1D = """
import torch
from torch import nn

def make():
    layers = nn.Conv1d(16, 64, 5, padding=2), nn.ReLU(), nn.Conv1d(64, 64, 5, padding=2)
    return nn.Sequential(*layers), torch.randn(8, 16, 1024)
"""
NIGHTLY_MODELS = "squeezenet1_1,mobilenet_v2,resnet18"


def plain_ratio(name: str, control: str, treatment: str) -> float:
    def step_s(sizes: str) -> float:
        return float(
            subprocess.check_output([sys.executable, "-Wignore", "loop.py", name, *sizes.split()])
        )

    return step_s(treatment) / step_s(control)


def compare_sizes(name: str, control: str, treatment: str) -> tuple[str, float]:
    """Returns the verdict of a default `ab`, and its ratio of sustained times."""
    sides = [
        f"--{side}=" + " ".join(f"--dim {size}" for size in sizes.split())
        for side, sizes in (("control", control), ("treatment", treatment))
    ]
    flags = ["ab", "-m", f"loop.py:{name}", "-t", "train", "--threads", "1", *sides]
    result = result_of(flags, worst_status=1)
    row = next(row for row in result["rows"] if row["quantity"] == "sustained")
    return result["verdict"], row["ratio"]


def periodic_work() -> Iterator[Row]:
    Path("loop.py").write_text(LOOP)
    for every in (2, 10, 50):
        treatment = f"every={every} extra_ms={3 * every}"
        truth = plain_ratio("job", "", treatment)
        tries = [compare_sizes("job", "", treatment) for _ in range(10)]
        found = sum(verdict == "regressed" for verdict, _ in tries)
        low, high = (extreme(ratio for _, ratio in tries) for extreme in (min, max))
        yield Row(
            f"Extra work in one step of {every}",
            f"{low:.2f}x to {high:.2f}x, for a plain loop's {truth:.2f}x; regressed {found} of 10",
            "within 10%, and 10 of 10",
            found == len(tries) and low >= 0.9 * truth and high <= 1.1 * truth,
        )


def loaders() -> Iterator[Row]:
    Path("loop.py").write_text(LOOP)
    changes = {
        f"gets slower, with num_workers={workers}": (
            f"workers={workers + 1}",
            f"workers={workers + 1} sample_ms={10 * max(1, workers)}",
        )
        for workers in (0, 1, 4)
    }
    changes["goes from 0 workers to 4"] = ("sample_ms=16", "sample_ms=16 workers=5")
    for name, verb in (("waiting", "waits"), ("computing", "computes")):
        for what, sides in changes.items():
            truth, (_, ratio) = plain_ratio(name, *sides), compare_sizes(name, *sides)
            measured = f"{ratio:.3f}x, for a plain loop's {truth:.3f}x"
            is_met = abs(ratio / truth - 1) <= 0.1
            yield Row(f"A loader that {verb} {what}", measured, "within 10%", is_met)


def sustained_of(entry: dict[str, Any]) -> float:
    """A run is one process, which may be lucky, so this takes the mean of ten."""
    words = shlex.split(entry["command"])[1:]
    runs = (result_of([*words, "--budget", "2"])["metrics"] for _ in range(10))
    values = (x for run in runs for key, x in run.items() if key.endswith("_sustained"))
    return float(statistics.mean(values))


def race_commands() -> Iterator[Row]:
    Path("conv.py").write_text(CONV1D)
    for name, flags in (("Two Conv1d layers", "-m conv.py:make"), ("resnet18", "-m resnet18")):
        result = race(f"{flags} --precision fp32")
        for role in ("reference", "winner"):
            entry = next(x for x in result["entries"] if x["id"] == result[role])
            ratio = entry["value"] / sustained_of(entry)
            measured = f"{ratio:.3f}x ({entry['name']}, {entry['value']:.3g} ms)"
            what = f"{name}: the {role}, against `run` of its command"
            yield Row(what, measured, "within 10%", abs(ratio - 1) <= 0.1)


def read_libraries_anew(whole: bool) -> None:
    """A build or a backup between two nights changes how the kernel has cached the libraries."""
    folder = Path(os.environ["USERBENCH_PREFIX"], "lib")
    for library in [*folder.glob("libtorch*.so"), *folder.glob("libmkl*.so.?")]:
        with library.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            while whole and file.read(1 << 24):
                pass


def quiet_memory() -> Iterator[Row]:
    Path("nights").mkdir()
    reported, peaks = set(), dict[str, list[float]]()
    for night in range(26):
        if night in (8, 17):
            read_libraries_anew(whole=night == 8)
        summary = result_of(f"run cpu -m {NIGHTLY_MODELS} -b 4 --budget 0.5 --results scratch")
        time = datetime(2026, 1, 1, 2, tzinfo=UTC) + timedelta(days=night)
        summary["environ"]["timestamp"] = f"{time:%FT%TZ}"
        Path(f"nights/metrics-{time:%Y%m%d%H%M%S}.json").write_text(json.dumps(summary))
        changes = result_of("history nights", worst_status=1)["changes"]
        reported |= {change["id"] for change in changes if change["metric"].endswith("_cmem")}
        for key, value in summary["metrics"].items():
            if key.endswith("_cmem"):
                peaks.setdefault(key, []).append(value)
    widest = max(max(values) / min(values) - 1 for values in peaks.values())
    measured = f"{len(reported)}, though a model's peaks were up to {widest:.0%} apart"
    what = "Changes in memory on any of 26 nights of three unchanged models"
    yield Row(what, measured, "none", not reported)
