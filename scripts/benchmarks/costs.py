"""What it costs to build userbench, to start it, and to run its headline command."""

import json
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import ROOT, USERBENCH, Row, seconds, side_by_side

PYTHON_CASE = """
import json, time, torch, torchvision
torch.manual_seed(1337)
model, images = torchvision.models.resnet50().eval(), torch.randn(1, 3, 224, 224)
with torch.no_grad():
    model(images)
    start = time.perf_counter()
    model(images)
with open("python.json", "w") as file:
    json.dump({"latency": time.perf_counter() - start}, file)
"""


def startup() -> Iterator[Row]:
    case = ["run", "cpu", "-m", "resnet50", "-b", "1", "--nwarmup", "1", "--niter", "1"]
    ours, python = side_by_side([USERBENCH, *case], [sys.executable, "-c", PYTHON_CASE], rounds=9)
    yield Row(
        "Fixed cost of a resnet50 case, against a Python script",
        f"{ours / python:.2f}x ({ours:.2f} s, {python:.2f} s)",
        "at most 0.3x",
        ours / python <= 0.3,
    )
    direct, wrapped = side_by_side(
        [USERBENCH, "--help"], [ROOT / "scripts/userbench", "--help"], 31
    )
    yield Row("`userbench --help`", f"{direct * 1e3:.1f} ms", "at most 20 ms", direct <= 0.02)
    added = wrapped - direct
    yield Row("Added by `scripts/userbench`", f"{added:.2f} s", "at most 0.2 s", added <= 0.2)


def headline() -> Iterator[Row]:
    took = seconds([USERBENCH, "run", "cpu", "--model", "resnet50", "--profile"])
    yield Row("`run cpu --model resnet50 --profile`", f"{took:.0f} s", "at most 45 s", took <= 45)


def smoke() -> Iterator[Row]:
    took = seconds([USERBENCH, "run", "cpu", "-c", "smoke.yaml"])
    yield Row(
        "`run cpu -c smoke.yaml`, 44 cases", f"{took / 60:.1f} min", "at most 4 min", took <= 240
    )


def nightly() -> Iterator[Row]:
    took = seconds([USERBENCH, "run", "cpu", "-c", "nightly.yaml", "--json", "night.json"])
    cases = json.loads(Path("night.json").read_text())["cases"]
    peak = max(case["processes"][0]["peak_rss_bytes"] for case in cases) / 2**30
    what = f"`run cpu -c nightly.yaml`, {len(cases)} cases"
    yield Row(what, f"{took / 60:.1f} min", "at most 30 min", took <= 1800)
    yield Row("Its largest peak of memory", f"{peak:.1f} GiB", "at most 16 GiB", peak <= 16)


def build() -> Iterator[Row]:
    shutil.copytree(ROOT, "copy", ignore=shutil.ignore_patterns(".*", "build"))
    took = seconds(["copy/scripts/userbench", "--version"], {"CCACHE_DISABLE": "1"})
    yield Row(
        "First build, no compiler cache", f"{took / 60:.1f} min", "at most 10 min", took <= 600
    )
