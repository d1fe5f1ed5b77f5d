"""What `history` and `report` cost on a long history."""

import json
import math
import os
import random
import re
import shutil
import statistics
import subprocess
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from browsers import start_chromium

from benchmarks.measuring import USERBENCH, Row, peak_bytes

CASES = 50  # with a latency and a peak of memory each, which are judged apart
SLOT = "<slot>"


def template(flags: list[str], program: Path = USERBENCH) -> list[str]:
    """The text of a real summary, with its case repeated, split where each run differs."""
    case = ["run", "cpu", "-m", "resnet18", "-b", "1", "--dim", "image=32", "--nwarmup", "10"]
    case += ["--niter", "30", "--metrics", "latencies,cpu_peak_mem", "--results", "seed"]
    real = json.loads(
        subprocess.check_output([program, *case, *flags, "--json", "-"], stderr=subprocess.DEVNULL)
    )
    text = {key: json.dumps(real[key]) for key in ("cases", "metric_info")}
    real |= {"run_id": SLOT, "metrics": {}, "metric_info": {}, "cases": []}
    real["environ"] |= {"commit": SLOT, "timestamp": SLOT}
    for name in (f"model{index}" for index in range(CASES)):
        real["cases"] += json.loads(text["cases"].replace("resnet18", name))
        real["metric_info"] |= json.loads(text["metric_info"].replace("resnet18", name))
    real["metrics"] = dict.fromkeys(real["metric_info"], SLOT)
    return re.split(f'"{SLOT}"', json.dumps(real, indent=4))


def write_tree(root: str, runs: int, pieces: list[str]) -> None:
    """Each metric has 3% noise and 2% outliers, and steps by 15% about once in 500 runs."""
    chance = random.Random(1)
    levels = [40.0] * (2 * CASES)
    Path(root, "cpu").mkdir(parents=True)
    for run in range(runs):
        when = datetime(2000, 1, 1, tzinfo=UTC) + timedelta(days=run)
        values: list[str | float] = [f"run{run}", f"{run:040x}", f"{when:%FT%TZ}"]
        for index in range(len(levels)):
            if chance.random() < 1 / 500:
                levels[index] *= chance.choice([1.15, 1 / 1.15])
            outlier = 1.4 if chance.random() < 0.02 else 1
            values.append(levels[index] * outlier * math.exp(chance.gauss(0, 0.03)))
        slots = [*map(json.dumps, values), ""]
        text = "".join(piece + slot for piece, slot in zip(pieces, slots, strict=True))
        Path(root, "cpu", f"metrics-{when:%Y%m%d%H%M%S}.json").write_text(text)
    os.sync()


def cost(command: str, root: str) -> tuple[float, float]:
    """Seconds and peak megabytes: the medians of three tries."""
    tries = []
    for _ in range(3):
        shutil.rmtree("report", ignore_errors=True)
        start = time.perf_counter()
        peak = peak_bytes([USERBENCH, command, root], statuses=(0, 1))
        tries.append((time.perf_counter() - start, peak / 1e6))
    return statistics.median(s for s, _ in tries), statistics.median(mb for _, mb in tries)


def installed(program: str) -> str:
    if path := shutil.which(program):
        return path
    raise SystemExit(
        f"drawing the overview needs {program} on PATH; "
        "on Debian, install chromium and chromium-driver"
    )


def seconds_to_draw(page: Path) -> float:
    """From the start of navigation until the table has been painted: the median of five."""
    after_paint = """
        const done = arguments[0];
        const rows = document.querySelectorAll("tbody tr").length;
        requestAnimationFrame(() => setTimeout(() => done([rows, performance.now()])));"""
    times = []
    with start_chromium(installed("chromium"), installed("chromedriver")) as browser:
        for _ in range(5):
            browser.get("about:blank")
            browser.get(page.resolve().as_uri())
            rows, milliseconds = browser.execute_async_script(after_paint)
            if rows != 2 * CASES:
                raise SystemExit(f"the overview has {rows} rows")
            times.append(milliseconds / 1e3)
    return float(statistics.median(times))


def within_limits(command: str, root: str, what: str) -> tuple[float, Row]:
    took, peak = cost(command, root)
    size = sum(file.stat().st_size for file in Path(root).rglob("*.json")) / 1e6
    label = f"`{command}`, {what} ({size:.0f} MB)"
    met = took <= 3 and peak <= 500
    return took, Row(label, f"{took:.2f} s, {peak:.0f} MB", "at most 3 s and 500 MB", met)


def history() -> Iterator[Row]:
    pieces = template([])
    write_tree("short", 1000, pieces)
    write_tree("long", 10_000, pieces)
    for command in ("history", "report"):
        longer, _ = cost(command, "long")
        took, row = within_limits(command, "short", "1,000 runs of 100 metrics")
        yield row
        ratio = longer / took
        yield Row("On 10,000 runs", f"{ratio:.1f}x ({longer:.1f} s)", "at most 12x", ratio <= 12)
    drawn = seconds_to_draw(Path("report/index.html"))
    yield Row("Drawing the overview of 1,000 runs", f"{drawn:.2f} s", "at most 1 s", drawn <= 1)


def profiled_history() -> Iterator[Row]:
    write_tree("profiled", 1000, template(["--profile", "--no-trace"]))
    for command in ("history", "report"):
        yield within_limits(command, "profiled", "the same with every case profiled")[1]
