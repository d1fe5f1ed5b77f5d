"""How often comparisons are right, on real models, and what narrows their intervals."""

import collections
import itertools
import json
import math
import statistics
import subprocess
from collections.abc import Callable, Iterator
from typing import Any

from benchmarks.measuring import USERBENCH, Row, seconds

ALARMS = ("regressed", "improved")


def comparison(*arguments: str) -> dict[str, Any]:
    done = subprocess.run([USERBENCH, *arguments, "--json", "-"], capture_output=True, text=True)
    if done.returncode > 1:
        raise SystemExit(f"{arguments} failed:\n{done.stdout}{done.stderr}")
    return dict(json.loads(done.stdout))


def first_row(*arguments: str) -> dict[str, Any]:
    return dict(comparison(*arguments)["rows"][0])


def ab(*flags: str) -> dict[str, Any]:
    return first_row("ab", "-m", "resnet50", "-b", "1", *flags)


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
