"""What `tune` gains over stock Python, and what the pool does to page faults and memory."""

import json
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.comparisons import first_row
from benchmarks.measuring import USERBENCH, Row

RESNET50_SPEEDUP = 1.7
POOL_MEMORY = 1.5
# One of each family, in float32 at batch 8.
MODELS = {
    "resnet50": "",
    "mobilenet_v2": "",
    "densenet121": "",
    "alexnet": "",
    "timm_vision_transformer": "",
    "hf_DistilBert": "--dim seq=64",
}


def result_of(arguments: str | list[str], worst_status: int = 0) -> dict[str, Any]:
    # A cache of its own, so that the peaks which the user has saved stay.
    variables = os.environ | {"USERBENCH_CACHE": str(Path.cwd())}
    words = arguments.split() if isinstance(arguments, str) else arguments
    end = words.index("--") if "--" in words else len(words)
    command = [str(USERBENCH), *words[:end], "--json", "-", *words[end:]]
    done = subprocess.run(command, capture_output=True, text=True, env=variables)
    if not 0 <= done.returncode <= worst_status:
        raise SystemExit(f"{arguments} failed:\n{done.stdout}{done.stderr}")
    result: dict[str, Any] = json.loads(done.stdout)
    return result


def gigaflops_of_step(case: str) -> float:
    run = result_of(f"run cpu {case} --nwarmup 0 --niter 1 --profile-flops --profile-iters 0")
    return float(sum(row["flops"] or 0 for row in run["cases"][0]["profile"]["rows"])) / 1e9


def tuned_against_python(model: str, peak: float) -> Row:
    case = f"-m {model} -b 8 {MODELS[model]}".strip()
    budget = "" if model == "resnet50" else "--budget 80"  # to keep the group short
    flags = result_of(f"tune {case} {budget}")["flags"]
    sides = "--control=--engine python", f"--treatment={flags}"
    row = first_row("ab", *case.split(), *sides, "--budget=120")
    speedup, (low, high) = 1 / row["ratio"], row["interval"]
    rate = gigaflops_of_step(case) / row["treatment"] * 1e3
    measured = (
        f"{speedup:.2f}x ({1 / high:.2f} to {1 / low:.2f}); {row['treatment']:.0f} ms, "
        f"{rate:.0f} GFLOP/s, {rate / peak:.0%} of the peak"
    )
    what = f"`{model}`: `{flags}`" if flags else f"`{model}`: none confirmed"
    if model != "resnet50":
        return Row(what, measured)
    target = f"at least {RESNET50_SPEEDUP}x"
    return Row(what, measured, target, speedup >= RESNET50_SPEEDUP)


def tuned() -> Iterator[Row]:
    diagnosis = result_of("doctor")
    peak = diagnosis["peaks"]["all_threads"]
    yield Row(
        "The machine's peak", f"{peak['gflops_per_s']:.0f} GFLOP/s, {peak['gb_per_s']:.0f} GB/s"
    )
    for model in MODELS:
        yield tuned_against_python(model, peak["gflops_per_s"])


def pool() -> Iterator[Row]:
    steps = 10
    for case in ("-t eval -b 8", "-t eval -b 32", "-t train -b 8"):
        run = result_of(
            f"run cpu -m resnet50 {case} --allocator system,pool --nwarmup 4 --niter {steps}"
        )
        stock, pooled = (entry["processes"][0] for entry in run["cases"])
        before, after = (process["usage"]["page_faults"] / steps for process in (stock, pooled))
        yield Row(
            f"`{case}`: page faults a step", f"{after:g}, from {before:.0f}", "none", after < 1
        )
        memory = pooled["peak_rss_bytes"] / stock["peak_rss_bytes"]
        yield Row("Peak memory", f"{memory:.2f}x", f"at most {POOL_MEMORY}x", memory <= POOL_MEMORY)
