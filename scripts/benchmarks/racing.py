"""Whether a race is fair to each runtime, what it finds, and how long it takes."""

import contextlib
import functools
import os
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.measuring import ROOT, Row
from benchmarks.tuning import result_of

ENCODER = f"""
import sys, torch
sys.path.append("{ROOT}/examples/python")
from encoder import Encoder

class Unpadded(Encoder):
    def forward(self, ids):
        return super().forward(ids, ids >= 0)["hidden"]

def make():
    return Unpadded(), torch.randint(8000, (8, 64))
"""
SMALL_BERT = """
import torch, transformers

def make():
    config = transformers.BertConfig(num_hidden_layers=2)
    return transformers.BertModel(config), torch.randint(config.vocab_size, (1, 128))
"""
BACKENDS = ("eager", "torchscript", "compile", "aoti", "onnxruntime")
QUANTIZING = ("eager", "torchscript", "onnxruntime")
# No test uses any of these.
UNSEEN = (
    "timm:convnext_atto",
    "timm:regnetx_002",
    "timm:mixer_s32_224",
    "timm:levit_128s",
    "timm:pit_ti_224",
    "transformers:electra",
    "transformers:squeezebert",
    "transformers:mpnet",
    "transformers:opt",
    "transformers:convbert",
)
# These rows of a profile hold the time between kernels.
NOT_KERNELS = ("ProfilerStep*", "eval")


@functools.cache
def python() -> str:
    """The interpreter that has ONNX as well."""
    return subprocess.check_output([ROOT / "scripts/set_up_python"], text=True).strip()


def race(flags: str) -> dict[str, Any]:
    return result_of(f"race {flags} --python {python()}")


def against_bare_scripts(engine: str = "") -> Iterator[Row]:
    """`engine` is a flag that only userbench's side gets."""
    Path("net.py").write_text(ENCODER)
    bare = Path("bare")
    compiler = Path(python()).with_name("x86_64-conda-linux-gnu-g++")
    script = Path(__file__).with_name("bare_runtime.py")
    bare.write_text(f'#!/bin/sh\nCXX="{compiler}" exec "{python()}" "{script}"\n')
    bare.chmod(0o755)
    for backend, precision in [
        *((x, "fp32") for x in BACKENDS),
        *((x, "int8") for x in QUANTIZING),
    ]:
        if engine and backend in ("eager", "compile"):  # which run in Python in any build
            continue
        case = f"-m net.py:make --backend {backend} --precision {precision} --python {python()}"
        if backend in ("compile", "aoti"):  # so that neither side compiles within the budget
            for worker in (engine, "--worker bare"):
                result_of(f"run cpu {case} --niter 1 {worker}")
        flags = f"ab {case} --control=--worker=bare --threshold 3% --budget 60"
        flags += f" --treatment={engine}" if engine else ""
        row = result_of(flags, worst_status=1)["rows"][0]
        low, high = row["interval"]
        measured = f"{row['ratio']:.3f}x ({low:.3f} to {high:.3f}) of {row['control']:.3g} ms"
        what = f"{backend} in {precision}, against a bare script"
        yield Row(what, measured, "within 3%", abs(row["ratio"] - 1) <= 0.03)


def describe(entry: dict[str, Any]) -> str:
    low, high = entry["interval"]
    speed = f"{entry['speedup']:.2f}x ({low:.2f} to {high:.2f})"
    return f"{entry['name']}, {speed}, with an error of {entry['output_error']:.2g}"


def best_of(result: dict[str, Any], precision: str) -> dict[str, Any]:
    return next(x for x in result["entries"] if x["settings"]["precision"] == precision)


def module_shares(model: str, result: dict[str, Any]) -> Iterator[Row]:
    for case in result["cases"]:
        settings = case["settings"]
        if (
            settings.get("backend") not in ("aoti", "onnxruntime")
            or settings["precision"] != "fp32"
        ):
            continue
        rows = [row for row in case["profile"]["rows"] if row["name"] not in NOT_KERNELS]
        # The model itself is a module too, but one that would say nothing.
        share = sum(x["self_us"] for x in rows if x["module"]) / sum(x["self_us"] for x in rows)
        what = f"Kernel time of {model} under {settings['backend']} that has a module"
        yield Row(what, f"{share:.1%}", "at least 90%", share >= 0.9)


def distilbert() -> Iterator[Row]:
    result = race("-m transformers:distilbert -b 8 --dim seq=64 --group-by module")
    for precision, target in (("fp32", 1.1), ("int8", 1.8)):
        best = best_of(result, precision)
        what = f"DistilBert at batch 8 and 64 tokens: the best {precision} entry"
        yield Row(what, describe(best), f"at least {target}x", best["speedup"] >= target)
    yield from module_shares("DistilBert", result)


def resnet50() -> Iterator[Row]:
    case = f"-m resnet50 -b 8 --python {python()}"
    result = race("-m resnet50 -b 8 --precision fp32 --group-by module")
    best = best_of(result, "fp32")
    yield Row("resnet50 at batch 8: the best fp32 entry", describe(best))
    yield from module_shares("resnet50", result)
    tuned = result_of(f"tune {case}")["flags"]
    sides = [f"--control=--backend={best['settings']['backend']}", f"--treatment={tuned}"]
    row = result_of(["ab", *case.split(), *sides], worst_status=1)["rows"][0]
    low, high = row["interval"]
    measured = f"{row['ratio']:.2f}x its time ({low:.2f} to {high:.2f}), with `{tuned}`"
    yield Row("What `tune` finds, against that entry", measured, "no slower", low <= 1)


@contextlib.contextmanager
def empty_compiler_cache() -> Iterator[None]:
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(Path("inductor").absolute())
    try:
        yield
    finally:
        del os.environ["TORCHINDUCTOR_CACHE_DIR"]


def waiting() -> Iterator[Row]:
    Path("bert.py").write_text(SMALL_BERT)
    python()
    with empty_compiler_cache():
        for state, limit in (("cold", 300), ("from the cache", 90)):
            start = time.perf_counter()
            entries = race("-m bert.py:make")["entries"]
            took = time.perf_counter() - start
            ran = sum(entry["status"] == "ok" for entry in entries)
            measured = f"{took:.0f} s, in which {ran} of {len(entries)} entries ran"
            is_met = took <= limit and ran == len(entries)
            yield Row(f"A race of a two-layer BERT, {state}", measured, f"{limit} s", is_met)


def unseen_architectures() -> Iterator[Row]:
    """An entry counts if the race planned it, which is if its runtime has that precision.

    More turns would not change which entries run, so the budget is short.
    """
    ran = planned = 0
    for model in UNSEEN:
        flags = f"-m {model} --budget 1 --python {python()}"
        entries = result_of(f"race {flags}", worst_status=3)["entries"]
        failed = [entry for entry in entries if entry["status"] != "ok"]
        ran, planned = ran + len(entries) - len(failed), planned + len(entries)
        reasons = "".join(f"; {entry['name']}: {entry['error'][:200]}" for entry in failed)
        yield Row(f"`{model}`", f"{len(entries) - len(failed)} of {len(entries)} ran{reasons}")
    yield Row("All entries", f"{ran} of {planned} ran", "90%", ran >= 0.9 * planned)
