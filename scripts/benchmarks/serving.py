"""`run serve` against queueing theory, and `run generate` against transformers and llama.cpp."""

import json
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.measuring import Row
from benchmarks.tuning import result_of

FIXED_TIME = """
import time, torch

def make():
    def model(x):
        end = time.perf_counter() + {seconds}
        while time.perf_counter() < end:
            pass
    return model, torch.ones(1)
"""
TRIVIAL = """
name: trivial
architecture: mlp
parameters: {hidden: [4], classes: 2}
inputs: [{shape: [batch, 4]}]
"""
LLAMA = {
    "model_type": "llama",
    "num_hidden_layers": 30,
    "hidden_size": 576,
    "num_attention_heads": 9,
    "num_key_value_heads": 3,
    "intermediate_size": 1536,
    "vocab_size": 49152,
    "max_position_embeddings": 2048,
    "tie_word_embeddings": True,
}
PACING = "--budget 150 --threshold 3%"
SHAPE = "--prompt 128 --tokens 16"


def stream(flags: str) -> Any:
    return result_of(f"run serve --threads 1 {flags}")["cases"][0]["processes"][0]["loads"][0]


def queueing() -> Iterator[Row]:
    Path("fixed.py").write_text(FIXED_TIME.format(seconds=0.002))
    # A busy queue's mean settles slowly. These lengths leave at most about 2% of sampling error.
    for load, seconds in ((0.3, 20), (0.5, 30), (0.8, 200)):
        point = stream(f"-m fixed.py:make --rate {500 * load} --budget {seconds}")
        service = point["compute_ms"]
        busy = point["rate"] * service / 1e3
        ratio = point["mean_ms"] / (service * (1 + busy / (2 * (1 - busy))))
        what = f"Mean latency at {load:.0%} load, against M/D/1"
        yield Row(what, f"{ratio:.3f}x", "within 5%", abs(ratio - 1) <= 0.05)

    Path("trivial.yaml").write_text(TRIVIAL)
    step_ms = result_of("run cpu -m trivial.yaml --threads 1")["metrics"]["trivial-eval_latency"]
    point = stream("-m trivial.yaml --rate 20000 --arrivals constant --budget 5")
    added_us = (point["p50_ms"] - step_ms) * 1e3
    yield Row("Added to a native request", f"{added_us:.1f} us", "at most 20 us", added_us <= 20)
    point = stream("-m trivial.yaml --rate 20000 --budget 5")
    measured = f"{point['throughput']:.0f} a second, p99 {point['p99_ms'] * 1e3:.0f} us"
    holds = point["throughput"] > 19_900 and not point["overloaded"]
    yield Row("A trivial model at 20,000 requests a second", measured, "it holds", holds)


def against_bare_loop(treatment: str) -> dict[str, Any]:
    sides = f"--control='--worker bare' --treatment='{treatment}' {PACING}"
    rows = result_of(shlex.split(f"ab --suite generate {SHAPE} {sides}"), worst_status=1)["rows"]
    return {row["metric"].rpartition("_")[2]: row for row in rows}


def describe(row: dict[str, Any]) -> str:
    low, high = row["interval"]
    return f"{row['ratio']:.2f}x ({low:.2f} to {high:.2f}), {row['treatment']:.1f} tokens a second"


def generation() -> Iterator[Row]:
    Path("llama").mkdir()
    Path("llama/config.json").write_text(json.dumps(LLAMA))
    script = Path(__file__).with_name("bare_generation.py")
    Path("bare").write_text(f'#!/bin/sh\nexec "{sys.executable}" "{script}"\n')
    Path("bare").chmod(0o755)
    row = against_bare_loop("--engine python")["decode"]
    yield Row(
        "Decode in the Python engine", describe(row), "within 3%", abs(row["ratio"] - 1) <= 0.03
    )
    for precision, least in (("fp32", 1.3), ("int8", 3)):
        rows = against_bare_loop(f"--precision {precision}")
        for phase, floor in (("decode", least), ("prefill", 1)):
            what, row = f"Native {phase} in {precision}", rows[phase]
            yield Row(what, describe(row), f"at least {floor}x", row["ratio"] >= floor)


def llama_cpp() -> Iterator[Row]:
    """It needs conda-forge's llama.cpp on the PATH."""
    if not shutil.which("llama-bench"):
        raise SystemExit("llama-bench is not installed; conda-forge's llama.cpp has it")
    subprocess.run(
        [sys.executable, Path(__file__).with_name("write_gguf.py"), "F32.gguf"], check=True
    )
    subprocess.run(
        ["llama-quantize", "F32.gguf", "Q8_0.gguf", "Q8_0"], check=True, capture_output=True
    )
    for kind in ("F32", "Q8_0"):
        command = ["llama-bench", "-m", f"{kind}.gguf", "-p", "128", "-n", "16", "-o", "json"]
        prefill, decode = json.loads(subprocess.check_output(command, stderr=subprocess.DEVNULL))
        measured = f"decode {decode['avg_ts']:.1f}, prefill {prefill['avg_ts']:.0f} tokens a second"
        yield Row(f"`llama-bench` in {kind}", measured)
