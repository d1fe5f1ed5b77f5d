"""How often comparisons are right, on real models, and what narrows their intervals."""

import collections
import itertools
import json
import math
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from benchmarks.measuring import ROOT, USERBENCH, Row, seconds

ALARMS = ("regressed", "improved")


def first_row(*arguments: str) -> dict[str, Any]:
    done = subprocess.run([USERBENCH, *arguments, "--json", "-"], capture_output=True, text=True)
    if done.returncode > 1:
        raise SystemExit(f"{arguments} failed:\n{done.stdout}{done.stderr}")
    row: dict[str, Any] = json.loads(done.stdout)["rows"][0]
    return row


def ab(*flags: str) -> dict[str, Any]:
    return first_row("ab", "-m", "resnet50", "-b", "1", *flags)


def timed_ab(times: int, *flags: str) -> tuple[list[dict[str, Any]], str]:
    """The rows, and how long they took."""
    rows = []
    for _ in range(times):
        start = time.perf_counter()
        rows.append(ab(*flags) | {"seconds": time.perf_counter() - start})
    durations = [row["seconds"] for row in rows]
    return rows, f"median {statistics.median(durations):.0f} s, longest {max(durations):.0f} s"


def identical() -> Iterator[Row]:
    rows, took = timed_ab(20)
    verdicts = collections.Counter(row["verdict"] for row in rows)
    alarms = sum(verdicts[verdict] for verdict in ALARMS)
    step_ms = statistics.median(row["control"] for row in rows)
    yield Row(
        f"`ab`, identical sides ({step_ms:.0f} ms steps): false alarms",
        f"{alarms} of 20",
        "at most 1",
        alarms <= 1,
    )
    yield Row("It reached `unchanged`", f"{verdicts['unchanged']} of 20 ({took})")


def with_classes(classes: int) -> str:
    """The flag for a treatment whose last layer, one aten::addmm, has that many outputs."""
    config = (ROOT / "configs/models/resnet50.yaml").read_text()
    Path("wider.yaml").write_text(
        config.replace("parameters: {", f"parameters: {{classes: {classes}, ")
    )
    return "--treatment=-m wider.yaml"


def added_work() -> Iterator[Row]:
    extra = 8000
    for trials in (1, 3):  # the second pass corrects for the cost not being linear
        ratios = [ab(with_classes(1000 + extra), "--threshold=0")["ratio"] for _ in range(trials)]
        extra = round(extra * 0.05 / max(statistics.mean(ratios) - 1, 0.01))
    rows, took = timed_ab(10, with_classes(1000 + extra))
    found = [row for row in rows if row["verdict"] == "regressed" and row["seconds"] <= 60]
    named = sum(row["causes"][0]["name"] == "aten::addmm" for row in found)
    size = statistics.mean(row["ratio"] - 1 for row in rows)
    yield Row(f"`ab`, 5% more work (it measured {size:.1%}): found", f"{len(found)} of 10 ({took})")
    yield Row("Found, with the right operator first", f"{named} of 10", "at least 9", named >= 9)


def saved() -> Iterator[Row]:
    files = [f"{number}.json" for number in range(24)]
    for file in files:
        case = ["-m", "resnet50", "-b", "1", "--nwarmup", "10", "--niter", "50"]
        seconds([USERBENCH, "run", "cpu", *case, "--json", file])
    rows = [first_row("compare", *pair) for pair in itertools.combinations(files, 2)]
    verdicts = collections.Counter(row["verdict"] for row in rows)
    alarms = sum(verdicts[verdict] for verdict in ALARMS)
    bare = sum(abs(row["ratio"] - 1) > 0.07 for row in rows)
    yield Row(
        "`compare` by `steps`, same code: false alarms",
        f"{alarms} of {len(rows)} ({alarms / len(rows):.1%})",
    )
    yield Row("It reached `unchanged`", f"{verdicts['unchanged']} of {len(rows)}")
    yield Row(
        "TorchBench's 7% rule on the same pairs", f"{bare} of {len(rows)} ({bare / len(rows):.0%})"
    )


def turns() -> Iterator[Row]:
    """The deviation between pairs of identical sides, under each choice that `ab` could make."""
    pairs: dict[str, list[list[float]]] = {"pinned": [], "not pinned": []}
    for _, name in itertools.product(range(4), pairs):
        flags = ["--niter=24", "--budget=30", "--threshold=0"] + ["--no-pin"] * (name != "pinned")
        for pair in ab(*flags)["pairs"]:
            rounds = zip(pair["control_ms"], pair["treatment_ms"], strict=True)
            pairs[name].append([math.log(after / before) for before, after in rounds])

    def deviation(name: str, estimator: Callable[[list[float]], float], rounds: int) -> str:
        return f"{statistics.stdev(estimator(pair[:rounds]) for pair in pairs[name]):.2%}"

    yield Row(
        "Pinned, median of 24 rounds: what `ab` does", deviation("pinned", statistics.median, 24)
    )
    yield Row("Not pinned", deviation("not pinned", statistics.median, 24))
    yield Row("The mean in place of the median", deviation("pinned", statistics.mean, 24))
    yield Row(
        "8 rounds in place of 24, in half the time", deviation("pinned", statistics.median, 8)
    )
