"""What the profiler, the trace tools and the tracer cost."""

import json
import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import USERBENCH, Row, peak_bytes, seconds

CALLS = 200_000

PYTHON_PROFILE = """
import sys, time, torch
calls, trace = int(sys.argv[1]), sys.argv[2]
tensor = torch.ones(4)
with torch.profiler.profile() as profiler:
    for _ in range(calls):
        torch.add(tensor, tensor)
    stop = time.perf_counter()
if trace:
    profiler.export_chrome_trace(trace)
else:
    profiler.key_averages().table(sort_by="self_cpu_time_total", row_limit=15)
    print(time.perf_counter() - stop)
"""
PYTHON_LOAD = """
import json, time
start = time.perf_counter()
json.load(open("large.json"))
print(time.perf_counter() - start)
"""


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def rounds_of(calls: int) -> list[dict[str, float]]:
    lines = output_of(USERBENCH.with_name("profiler-benchmark"), str(calls)).splitlines()
    return [json.loads(line) for line in lines]


def profiler() -> Iterator[Row]:
    rounds = rounds_of(CALLS)
    ours, floor = (
        statistics.median(row[key] - row["plain"] for row in rounds) / CALLS * 1e9
        for key in ("recorded", "empty")
    )
    measured = f"{ours / floor:.2f}x ({ours:.0f} ns, {floor:.0f} ns)"
    yield Row("An event, against an empty callback", measured, "at most 2x", ours <= 2 * floor)

    python = float(output_of(sys.executable, "-c", PYTHON_PROFILE, str(CALLS), ""))
    small, large = (
        statistics.median(row["to_table"] for row in each)
        for each in (rounds, rounds_of(10 * CALLS))
    )
    measured = f"{python / small:.0f}x faster ({small * 1e3:.0f} ms, {python:.1f} s)"
    yield Row(
        "From stop to table, against Python", measured, "at least 100x", python >= 100 * small
    )
    yield Row(
        "That for 10x the events", f"{large / small:.1f}x", "at most 12x", large <= 12 * small
    )


def trace_table() -> Iterator[Row]:
    output_of(sys.executable, "-c", PYTHON_PROFILE, str(CALLS), "large.json")
    output_of(sys.executable, "-c", PYTHON_PROFILE, str(CALLS // 10), "small.json")
    size = Path("large.json").stat().st_size
    table = [str(USERBENCH), "trace", "table"]
    rounds = [
        (
            seconds([*table, "large.json"]),
            seconds([*table, "small.json"]),
            float(output_of(sys.executable, "-c", PYTHON_LOAD)),
        )
        for _ in range(9)
    ]
    large, small, python = (statistics.median(column) for column in zip(*rounds, strict=True))
    what = f"`trace table` on Python's {size / 1e6:.0f} MB trace, against `json.load` alone"
    measured = f"{python / large:.1f}x faster ({large * 1e3:.0f} ms, {python * 1e3:.0f} ms)"
    yield Row(what, measured, "at least 4x", python >= 4 * large)
    share = peak_bytes([*table, "large.json"]) / size
    yield Row("Its memory, against the file's size", f"{share:.2f}x", "at most 1.5x", share <= 1.5)
    yield Row(
        "Its time for 10x the events", f"{large / small:.1f}x", "at most 12x", large <= 12 * small
    )


def tracer() -> Iterator[Row]:
    flags = ["--benchmark_repetitions=61", "--benchmark_enable_random_interleaving=true"]
    printed = output_of(USERBENCH.with_name("tracer-benchmark"), *flags, "--benchmark_format=json")
    ns = {
        (run["name"].split("/")[0], run["threads"]): run["cpu_time"]
        for run in json.loads(printed)["benchmarks"]
        if run.get("aggregate_name") == "median"
    }
    one, two = (ns["scope", threads] / ns["two_clock_reads", threads] for threads in (1, 2))
    measured = f"{one:.2f}x ({ns['scope', 1]:.0f} ns, {ns['two_clock_reads', 1]:.0f} ns)"
    yield Row("A scope, against two `steady_clock` reads", measured, "at most 1.5x", one <= 1.5)
    measured = f"{two:.2f}x ({ns['scope', 2]:.0f} ns, {ns['two_clock_reads', 2]:.0f} ns)"
    yield Row("The same on two threads", measured, "no more, within 5%", two <= 1.05 * one)
    off = ns["disabled", 1]
    yield Row("A scope while its tracer is off", f"{off:.1f} ns", "at most 2 ns", off <= 2)
