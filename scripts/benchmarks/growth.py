"""Whether ten times the cases, or ten times the machines, cost at most twelve times the time."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from benchmarks.measuring import USERBENCH, Command, Row, seconds, side_by_side

RUN_CASES = 100
SAVED_CASES = 1000
CHANGED_CASES = 100
MACHINES = 300
NIGHTS = 6  # the shortest history in which a lasting change can show

FORMATS = [
    "csv",
    "markdown",
    "junit",
    "google-benchmark",
    "github-smaller",
    "github-bigger",
    "bencher",
    "pytorch-hud",
]

# A shell starts much sooner than Python, whose start-up would hide the harness's own cost.
INSTANT_WORKER = """#!/bin/sh
while read -r request; do
  case $request in
    *'"describe"'*) echo '{"protocol": 1, "pid": '$$'}' ;;
    *'"load"'*) echo '{"load_ms": 1}' ;;
    *'"step"'*)
      count=${request#*'"count":'}
      count=${count%%[!0-9]*}
      steps=10
      while [ $((count -= 1)) -gt 0 ]; do steps=$steps,10; done
      echo '{"steps_ms": ['$steps'], "peak_rss_bytes": 100000000}' ;;
    *) exit ;;
  esac
done <&3 >&4
"""

type Summary = dict[str, Any]


def run_command(cases: int) -> Command:
    batch_sizes = ",".join(str(size + 1) for size in range(cases))
    flags = ["-m", "resnet18", "-b", batch_sizes, "--nwarmup", "1", "--niter", "10"]
    return [USERBENCH, "run", "cpu", *flags, "--worker", "./worker", "--results", f"run{cases}"]


def with_cases(seed: Summary, numbers: range) -> Summary:
    """A real summary with its one case repeated, under a model name for each number."""
    summary: Summary = seed | {"cases": [], "metrics": {}, "metric_info": {}}
    text = json.dumps([seed["cases"], seed["metrics"], seed["metric_info"]])
    for number in numbers:
        cases, metrics, metric_info = json.loads(text.replace("resnet18", f"model{number}"))
        summary["cases"] += cases
        summary["metrics"] |= metrics
        summary["metric_info"] |= metric_info
    return summary


def save(summary: Summary, root: str, day: int, machine: str = "machine") -> Path:
    """Writes the summary into a results tree, as the run of that day on that machine."""
    when = datetime(2000, 1, 1, tzinfo=UTC) + timedelta(days=day)
    facts = {"commit": f"{day:040x}", "timestamp": f"{when:%FT%TZ}", "machine": machine}
    run = summary | {"run_id": f"run{day}", "environ": summary["environ"] | facts}
    file = Path(root, "cpu", f"metrics-{when:%Y%m%d%H%M%S}.json")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(run, indent=4))
    return file


def tree_commands(root: str) -> dict[str, Command]:
    return {
        "history": [USERBENCH, "history", root],
        "report": [USERBENCH, "report", root, "-o", f"{root}-report"],
    }


def commands_on_cases(seed: Summary, cases: int) -> dict[str, Command]:
    """Saves a short history and two shards of that many cases, and returns what reads them."""
    whole = with_cases(seed, range(cases))
    root, shards = f"cases{cases}", f"shards{cases}"
    *_, before, latest = (save(whole, root, day) for day in range(NIGHTS))
    plan = [case["id"] for case in whole["cases"]]
    for index in range(2):
        shard = {"index": index + 1, "count": 2, "plan": plan}
        save(with_cases(seed, range(index, cases, 2)) | {"shard": shard}, shards, index)
    return {
        "compare": [USERBENCH, "compare", before, latest],
        "show": [USERBENCH, "show", latest],
        **{
            f"export --format {name}": [USERBENCH, "export", latest, "--format", name]
            for name in FORMATS
        },
        "merge": [USERBENCH, "merge", shards, "-o", f"{shards}.json"],
        **tree_commands(root),
    }


def commands_on_changes(seed: Summary, cases: int) -> dict[str, Command]:
    """Saves a profiled history in which every case gets faster at once, as after an upgrade."""
    root = f"changes{cases}"
    for day in range(2 * NIGHTS):
        step_ms = 20 if day < NIGHTS else 10
        times = {"calls": 1, "self_us": 50 * step_ms, "total_us": 50 * step_ms}
        rows = [{"name": f"op{index}"} | times for index in range(20)]
        night = seed | {
            "cases": [seed["cases"][0] | {"profile": {"steps": [0], "rows": rows}}],
            "metrics": seed["metrics"] | {"resnet18-eval_latency": step_ms},
        }
        save(with_cases(night, range(cases)), root, day)
    return tree_commands(root)


def commands_on_machines(seed: Summary, machines: int) -> dict[str, Command]:
    """Saves one run for each machine, as when every CI job has a new host name."""
    summary = with_cases(seed, range(10))
    root = f"machines{machines}"
    for day in range(machines):
        save(summary, root, day, f"machine{day}")
    return tree_commands(root)


def ratios(
    small: dict[str, Command], large: dict[str, Command], size: int, noun: str
) -> Iterator[Row]:
    for name, command in small.items():
        short, long = side_by_side(command, large[name], rounds=7)
        yield Row(
            f"`{name}`, {10 * size:,} {noun} against {size:,}",
            f"{long / short:.1f}x ({long:.2f} s, {short:.2f} s)",
            "at most 12x",
            long / short <= 12,
        )


def tenfold() -> Iterator[Row]:
    worker = Path("worker")
    worker.write_text(INSTANT_WORKER)
    worker.chmod(0o755)
    seconds([*run_command(1), "--json", "seed.json"])
    seed = json.loads(Path("seed.json").read_text())

    small, large = ({"run": run_command(size)} for size in (RUN_CASES, 10 * RUN_CASES))
    yield from ratios(small, large, RUN_CASES, "cases")
    small, large = (commands_on_cases(seed, size) for size in (SAVED_CASES, 10 * SAVED_CASES))
    yield from ratios(small, large, SAVED_CASES, "cases")
    small, large = (commands_on_changes(seed, size) for size in (CHANGED_CASES, 10 * CHANGED_CASES))
    yield from ratios(small, large, CHANGED_CASES, "profiled cases that change")
    small, large = (commands_on_machines(seed, size) for size in (MACHINES, 10 * MACHINES))
    yield from ratios(small, large, MACHINES, "machines")
