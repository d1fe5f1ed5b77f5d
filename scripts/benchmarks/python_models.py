"""What the Python engine adds to a step, and how good and how quick its profiles are."""

import itertools
import json
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.comparisons import first_row
from benchmarks.instruments import output_of
from benchmarks.measuring import ROOT, USERBENCH, Row, side_by_side

EVENTS = 200_000

MODELS = f"""
import runpy, torch

def job(model, inputs, loss=torch.mean):
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-4)
    return dict(model=model, inputs=inputs, loss=lambda output: loss(output), optimizer=optimizer)

def mlp():
    layers = [torch.nn.Linear(256, 256), torch.nn.ReLU(), torch.nn.Linear(256, 10)]
    return job(torch.nn.Sequential(*layers), dict(input=torch.randn(32, 256)))

def encoder():
    make = runpy.run_path("{ROOT}/examples/python/encoder.py")["make"]
    return job(*make(batch_size=2, seq=32), lambda output: output["hidden"].mean())

def llama():
    import transformers

    sizes = dict(hidden_size=576, intermediate_size=1536, num_hidden_layers=6, vocab_size=49152)
    config = transformers.LlamaConfig(num_attention_heads=9, num_key_value_heads=3, **sizes)
    ids = torch.randint(49152, (1, 128))
    return transformers.LlamaForCausalLM(config), dict(input_ids=ids, labels=ids)

def additions():
    tensor = torch.ones(4)

    def step():
        for _ in range({EVENTS}):
            torch.add(tensor, tensor)

    return step
"""
KEY_AVERAGES = """
import time, torch, models
step = models.additions()
start = time.perf_counter()
with torch.profiler.profile() as profiler:
    step()
profiler.key_averages().table(sort_by="self_cpu_time_total", row_limit=15)
print(time.perf_counter() - start)
"""


def against_bare_loop(model: str, test: str) -> Row:
    flags = f"-m models.py:{model} -t {test} --budget=120 --threshold=1%"
    bare = f"--control=--worker {Path(__file__).with_name('bare_loop.py')}"
    row = first_row("ab", *flags.split(), bare)
    low, high = row["interval"]
    measured = f"{row['ratio']:.3f}x ({low:.3f} to {high:.3f}) of {row['control']:.3g} ms"
    what = f"A step of `{model}` in {test}, against a bare loop"
    return Row(what, measured, "within 2%", abs(row["ratio"] - 1) <= 0.02)


def share_with_a_module(model: str, test: str) -> Row:
    flags = f"run cpu -m {model} -t {test} --nwarmup 2 --niter 1 --group-by module --json -"
    (case,) = json.loads(output_of(USERBENCH, *flags.split()))["cases"]
    operators = [row for row in case["profile"]["rows"] if row["name"].startswith("aten::")]
    placed = sum(row["self_us"] for row in operators if row["module"] is not None)
    updates = sum(row["self_us"] for row in operators if row["phase"] == "optimizer")
    total = sum(row["self_us"] for row in operators)
    share = placed / (total - updates)
    measured = f"{share:.1%}" + (
        f"; the optimizer is {updates / total:.1%} more" if updates else ""
    )
    what = f"Operator time of `{model}` in {test} that has a module"
    return Row(what, measured, "at least 95%", share >= 0.95)


def time_to_table() -> Row:
    """Ours is all that a profile adds to the command, which includes writing the trace."""
    plain = [str(USERBENCH), "run", "cpu", "-m", "models.py:additions", "--nwarmup=0", "--niter=1"]
    profiled, unprofiled = side_by_side([*plain, "--profile-iters", "1"], plain, rounds=3)
    ours = profiled - unprofiled
    python = statistics.median(
        float(output_of(sys.executable, "-c", KEY_AVERAGES)) for _ in range(3)
    )
    measured = f"{python / ours:.1f}x sooner ({ours:.1f} s, {python:.1f} s)"
    what = f"From a step of {EVENTS:,} events to its table, against `key_averages()`"
    return Row(what, measured, "at least 5x", python >= 5 * ours)


def python_engine() -> Iterator[Row]:
    Path("models.py").write_text(MODELS)
    tests = "eval", "train"
    yield time_to_table()
    models = "torchvision:resnet50 -b 4", "transformers:BertForMaskedLM", "models.py:llama"
    yield from itertools.starmap(share_with_a_module, itertools.product(models, tests))
    yield from itertools.starmap(against_bare_loop, itertools.product(("mlp", "encoder"), tests))
