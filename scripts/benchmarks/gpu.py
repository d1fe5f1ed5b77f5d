"""Measuring on a GPU, and reading its traces. All but the last group need one."""

import json
import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.comparisons import ALARMS, comparison
from benchmarks.measuring import USERBENCH, Row, peak_bytes, side_by_side

MODELS = """
import statistics, sys, time, torch, transformers

def stack(layers=200, width=2048):
    model = torch.nn.Sequential(*(torch.nn.Linear(width, width) for _ in range(layers)))
    return model.bfloat16(), torch.randn(width, width).bfloat16()

def bert():
    ids = torch.randint(1000, (8, 128))
    model = transformers.BertForMaskedLM(transformers.BertConfig())
    return model, dict(input_ids=ids, labels=ids)

def llama():
    sizes = dict(hidden_size=2048, intermediate_size=8192, num_hidden_layers=16)
    config = transformers.LlamaConfig(num_key_value_heads=8, vocab_size=128256, **sizes)
    return transformers.LlamaForCausalLM(config).bfloat16()

if __name__ == "__main__":
    (model, x), steps_ms = (part.cuda() for part in stack()), []
    for _ in range(200):
        start = time.perf_counter()
        with torch.no_grad():
            model(x)
        torch.cuda.synchronize()
        steps_ms.append((time.perf_counter() - start) * 1e3)
    print(statistics.median(steps_ms))
"""
STACK = "--model=models.py:stack"


def on_gpu(*arguments: str) -> dict[str, Any]:
    Path("models.py").write_text(MODELS)
    return comparison(*arguments, "--device=cuda")


def against_bare_loop() -> Iterator[Row]:
    ratio = statistics.median(
        on_gpu("run", "cuda", STACK, "--niter=200")["metrics"]["models.stack-eval_latency"]
        / float(subprocess.check_output([sys.executable, "models.py"]))
        for _ in range(3)
    )
    yield Row("A step, against a bare loop", f"{ratio:.3f}x", "within 2%", abs(ratio - 1) <= 0.02)


def small_changes() -> Iterator[Row]:
    for limit, width, share in (("the GPU", 2048, 0.01), ("launches", 64, 0.05)):
        flags = STACK, f"--param=width={width}", "--budget=30", f"--threshold={share / 2}"
        more = f"--treatment=--param layers={round(200 * (1 + share))}"
        rows = [on_gpu("ab", *flags, more)["rows"][0] for _ in range(5)]
        found = sum(x["verdict"] == "regressed" and bool(x["causes"][0]["module"]) for x in rows)
        yield Row(f"{share:.0%} more, limited by {limit}", f"{found} of 5", "4 of 5", found >= 4)
        alarms = sum(on_gpu("ab", *flags)["verdict"] in ALARMS for _ in range(5))
        yield Row("False alarms", f"{alarms} of 5", "none", alarms == 0)


def layers() -> Iterator[Row]:
    flags = "--model=resnet50,models.py:bert", "--test=eval,train", "--group-by=module", "--niter=3"
    for case in on_gpu("run", "cuda", *flags)["cases"]:
        rows = [x for x in case["profile"]["device_rows"] if x["phase"] != "optimizer"]
        known_us = sum(x["self_us"] for x in rows if x["module"] is not None)
        share = known_us / sum(x["self_us"] for x in rows)
        yield Row(f"Kernel time with a module: {case['id']}", f"{share:.1%}", "95%", share >= 0.95)


def races() -> Iterator[Row]:
    for flags, least in ((["-m", "resnet50", "-b", "32"], 3), (["-m", "models.py:bert"], 5)):
        race = on_gpu("race", *flags, "--tolerance=0.02")
        (winner,) = (entry for entry in race["entries"] if entry["id"] == race["winner"])
        gain = winner["speedup"]
        yield Row(
            f"The winner for {flags[1]}",
            f"{winner['name']}, {gain:.2f}x",
            f"{least}x",
            gain >= least,
        )


def generation() -> Iterator[Row]:
    flags = "--suite=generate", "--model=models.py:llama", "--treatment=--backend compile"
    gain = on_gpu("ab", *flags)["rows"][0]["ratio"]
    yield Row("Compiled decoding, against eager", f"{gain:.2f}x", "4x", gain >= 4)


def write_trace(file: Path, size: float) -> None:
    """Each operator launches one kernel. The events have the keys that PyTorch 2.11 writes."""
    ids = {"External id": 1, "Record function id": 0, "Ev Idx": 1}
    shapes = {"Input type": ["float"] * 2, "Input Dims": [[64, 512], [512, 512]]}
    shapes |= {"Input Strides": [[512, 1], [1, 512]], "Concrete Inputs": ["", ""]}
    launch = {"queued": 0, "device": 0, "stream": 7, "grid": [2, 66, 1], "block": [384, 1, 1]}
    launch |= {"registers per thread": 168, "shared memory": 213188, "warps per SM": 12.0}
    with file.open("w") as trace:
        trace.write('{"traceEvents": [{}')
        for number in range(1, 1 << 30):
            start, link = 1e11 + 20 * number, {"External id": number, "correlation": number}
            kernel = f"void at::native::kernel<{number % 50}, {'Functor<float>, ' * 6}>()"
            spans = [
                ("cpu_op", "aten::mm", 9, start, 12, ids | shapes),
                ("cuda_runtime", "cudaLaunchKernel", 9, start + 4, 5, link | {"cbid": 211}),
                ("kernel", kernel, 0, start + 12, 15, link | launch),
            ]
            if number % 1000 == 1:
                spans.append(("user_annotation", f"ProfilerStep#{number}", 9, start, 20_000, ids))
            for kind, name, pid, ts, dur, arguments in spans:
                event = {
                    "ph": "X",
                    "cat": kind,
                    "name": name,
                    "pid": pid,
                    "tid": pid or 7,
                    "ts": ts,
                }
                trace.write(",\n" + json.dumps(event | {"dur": dur, "args": arguments}))
            for kind, pid in (("s", 9), ("f", 0)):
                flow = {"ph": kind, "id": number, "pid": pid, "tid": pid or 7, "ts": start}
                trace.write(",\n" + json.dumps(flow | {"cat": "ac2g", "name": "ac2g"}))
            if number % 1000 == 0 and trace.tell() > size:
                break
        trace.write("]}")


def large_trace() -> Iterator[Row]:
    file = Path("trace.json")
    write_trace(file, 500e6)
    ours = [USERBENCH, "explain", file]
    theirs = [sys.executable, "-c", f"import json; json.load(open('{file}'))"]
    own_s, other_s = side_by_side([*map(str, ours)], theirs, 3)
    measured = f"{other_s / own_s:.1f}x ({own_s:.2f} s, {other_s:.2f} s)"
    yield Row("`explain` on 500 MB, against `json.load`", measured, "4x", other_s >= 4 * own_s)
    share = peak_bytes([*map(str, ours)]) / file.stat().st_size
    yield Row("Its memory, against the file", f"{share:.2f}x", "under 1x", share < 1)
