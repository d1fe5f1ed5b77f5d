"""Runs groups of benchmarks and prints each as a Markdown table for docs/performance.md."""

import argparse
import contextlib
import tempfile
from collections.abc import Callable, Iterable
from functools import partial

from benchmarks import (
    answers,
    commands,
    comparisons,
    costs,
    detection,
    explaining,
    gpu,
    growth,
    instruments,
    public_scripts,
    python_models,
    racing,
    serving,
    timers,
    training_loops,
    trees,
    tuning,
    twins,
    wheel,
    workspaces,
)
from benchmarks.measuring import Row

SUBJECTS = detection.SUBJECTS.items()
GROUPS: dict[str, Callable[[], Iterable[Row]]] = {
    "startup": costs.startup,
    "headline": costs.headline,
    "smoke": costs.smoke,
    "nightly": costs.nightly,
    "build": costs.build,
    **{f"answers-{size}": partial(answers.of_model, size) for size in answers.SIZES},
    "answers-ways": answers.of_each_way_in,
    "answers-other": answers.of_others,
    "answers-capacity": answers.exact_capacity,
    **{f"find-{key}": partial(detection.small_changes, x) for key, x in SUBJECTS},
    **{f"identical-{key}": partial(detection.identical_sides, x) for key, x in SUBJECTS},
    "periodic": training_loops.periodic_work,
    "loaders": training_loops.loaders,
    "race-commands": training_loops.race_commands,
    "quiet-memory": training_loops.quiet_memory,
    "workspace": workspaces.costs,
    "script": commands.against_own_clock,
    "find-script": commands.small_change,
    "identical-script": commands.identical_scripts,
    "slow-start": commands.slow_starts,
    "hyperfine": commands.beside_hyperfine,
    "pairs": detection.cheap_pairs,
    "bisect": detection.bisection,
    "saved": comparisons.saved,
    "twins": twins.against_python,
    "python": python_models.python_engine,
    "race-bare": racing.against_bare_scripts,
    "wheel": wheel.first_table,
    "wheel-bare": partial(racing.against_bare_scripts, "--engine=python"),
    "race-distilbert": racing.distilbert,
    "race-resnet50": racing.resnet50,
    "race-time": racing.waiting,
    "race-unseen": racing.unseen_architectures,
    "explain-scripts": public_scripts.fixes,
    "explain-shares": explaining.shares,
    "explain-headline": explaining.headline,
    "explain-time": explaining.speed,
    "serve": serving.queueing,
    "generate": serving.generation,
    "llama-bench": serving.llama_cpp,
    "tuned": tuning.tuned,
    "pool": tuning.pool,
    "profiler": instruments.profiler,
    "trace-table": instruments.trace_table,
    "trace-of-gpu": gpu.large_trace,
    "tracer": instruments.tracer,
    "timer": timers.against_google_benchmark,
    "timeit": timers.first_answer,
    "turns": comparisons.turns,
    "history": trees.history,
    "profiled-history": trees.profiled_history,
    "growth": growth.tenfold,
    "gpu-step": gpu.against_bare_loop,
    "gpu-find": gpu.small_changes,
    "gpu-layers": gpu.layers,
    "gpu-race": gpu.races,
    "gpu-generate": gpu.generation,
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="NAME", help=f"of {', '.join(GROUPS)}")
    names = parser.parse_args().groups or [x for x in GROUPS if not x.startswith("gpu-")]
    if unknown := [name for name in names if name not in GROUPS]:
        parser.error(f"no group '{unknown[0]}'; choose from {', '.join(GROUPS)}")

    all_met = True
    for name in names:
        print(f"\n| {name} | Measured | Target |\n|---|---|---|", flush=True)
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            for row in GROUPS[name]():
                print(f"| {row.what} | {row.measured} | {row.verdict()} |", flush=True)
                all_met = all_met and row.met
    return 0 if all_met else 1


raise SystemExit(main())
