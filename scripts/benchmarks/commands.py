"""How truly and how soon scripts and other commands are measured."""

import json
import shlex
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.comparisons import ALARMS, comparison
from benchmarks.detection import Subject, bursts_on_a_core, found_row
from benchmarks.measuring import USERBENCH, Row, seconds

SCRIPT = """
import sys, time, torch

width, count = map(int, sys.argv[1:])
model, x = torch.nn.Linear(width, width), torch.randn(width, width)
optimizer, ends = torch.optim.SGD(model.parameters(), lr=1e-6), []
for _ in range(count):
    optimizer.zero_grad()
    model(x).sum().backward()
    optimizer.step()
    ends.append(time.perf_counter())
print((ends[-1] - ends[count // 2 - 1]) / (count // 2) * 1e3)
"""
# Its first argument sizes one more product, and it starts for as many seconds as the second says.
GPT = """
import sys, time
started = time.monotonic()
import torch
from torch import nn
from torch.nn import functional

class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.qkv = nn.LayerNorm(128), nn.Linear(128, 384)
        self.mlp = nn.Sequential(nn.Linear(128, 512), nn.GELU(), nn.Linear(512, 128))

    def forward(self, x):
        heads = self.qkv(self.norm(x)).unflatten(2, (3, 4, 32)).permute(2, 0, 3, 1, 4)
        mixed = functional.scaled_dot_product_attention(*heads, is_causal=True)
        x = x + mixed.transpose(1, 2).flatten(2)
        return x + self.mlp(x)

model = nn.Sequential(nn.Embedding(96, 128), Block(), Block(), nn.Linear(128, 96))
optimizer, text = torch.optim.AdamW(model.parameters()), torch.randint(96, (100_000,))
left, right = torch.randn(2, 128, 8 + int(sys.argv[1])), torch.randn(2, 8 + int(sys.argv[1]), 128)
time.sleep(max(0, started + float(sys.argv[2]) - time.monotonic()))
while True:
    ids = text[torch.randint(len(text) - 65, (8, 1)) + torch.arange(65)]
    functional.cross_entropy(model(ids[:, :-1]).flatten(0, 1), ids[:, 1:].flatten()).backward()
    torch.bmm(left, right)
    optimizer.step()
    optimizer.zero_grad()
"""
TRIES_BESIDE_HYPERFINE, SECONDS_OF_A_TRY = 12, 6


def against_own_clock() -> Iterator[Row]:
    Path("train.py").write_text(SCRIPT)
    for width, steps in ((512, 200), (2, 8000)):
        ours, own = [], []
        for _ in range(5):
            command = [sys.executable, "train.py", str(width)]
            own.append(float(subprocess.check_output([*command, str(2 * steps)])))
            flags = [f"--nwarmup={steps}", f"--niter={steps}", "--json=-"]
            line = [str(USERBENCH), "run", *flags, "--", *command, str(3 * steps)]
            printed = subprocess.check_output(line, stderr=subprocess.DEVNULL)
            ours.append(json.loads(printed)["metrics"]["train_sustained"])
        ratios = [one / other for one, other in zip(ours, own, strict=True)]
        ratio, step_ms = statistics.median(ratios), statistics.median(own)
        measured = f"{ratio:.3f}x ({min(ratios):.3f} to {max(ratios):.3f}) of {step_ms:.3g} ms"
        if width > 2:
            yield Row("A script's sustained step", measured, "within 2%", abs(ratio - 1) <= 0.02)
        else:
            added_us = (ratio - 1) * step_ms * 1e3
            yield Row("The hook", f"{added_us:.1f} us, as {measured}", "5 us", added_us <= 5)


def gpt(extra: int, start_s: float = 0) -> str:
    Path("gpt.py").write_text(GPT)
    return f"-- {shlex.quote(sys.executable)} gpt.py {extra} {start_s}"


SMALL_GPT = Subject("a small GPT's script", gpt, 4000, ("--budget=60",))


def small_change() -> Iterator[Row]:
    rows = SMALL_GPT.try_change(0.02, 10)
    yield found_row("2% more work in a small GPT's script: found", rows, 9)
    named = sum(bool(row["causes"]) and row["causes"][0]["name"] == "aten::bmm" for row in rows)
    yield Row("With its operator first", f"{named} of {len(rows)}", "9 of 10", named >= 9)


def identical_scripts() -> Iterator[Row]:
    verdicts = [SMALL_GPT.compare(0, 0.01)["verdict"] for _ in range(20)]
    alarms = sum(verdict in ALARMS for verdict in verdicts)
    measured = f"{alarms} of 20; {verdicts.count('unchanged')} reached `unchanged`"
    yield Row("Identical scripts: false alarms", measured, "at most 1", alarms <= 1)


def slow_starts() -> Iterator[Row]:
    extra = round(0.2 * SMALL_GPT.extra_for_all)
    for start_s, most_s in ((2, 20), (20, 60)):
        begun = time.perf_counter()
        sides = f"--control={gpt(0, start_s)}", f"--treatment={gpt(extra, start_s)}"
        result = comparison("ab", *sides)
        took = time.perf_counter() - begun
        measured = f"{result['verdict']}, as {result['rows'][0]['ratio'] - 1:.0%}, in {took:.0f} s"
        is_met = result["verdict"] == "regressed" and took <= most_s
        yield Row(f"20% more, with a start of {start_s} s", measured, f"in {most_s} s", is_met)


def hyperfine_ms(commands: list[str], runs: int) -> list[float]:
    seconds(["hyperfine", "-N", f"--runs={runs}", "--export-json=times.json", *commands])
    return [1e3 * each["mean"] for each in json.loads(Path("times.json").read_text())["results"]]


def command_ms(command: str, runs: int) -> float:
    line = [str(USERBENCH), "run", f"--niter={runs}", "--name=it", "--json=-", "--"]
    printed = subprocess.check_output([*line, *shlex.split(command)], stderr=subprocess.DEVNULL)
    return float(json.loads(printed)["metrics"]["it_sustained"])


def scatter_beside_hyperfine(loops: int, share: float) -> Row:
    """Each tool gets the same wall time. The scatter is the root mean square of its errors."""
    commands = [f"awk 'BEGIN {{ while (i++ < {round(loops * x)}); }}'" for x in (1, 1 + share)]
    ours, theirs = [], []
    runs = round(SECONDS_OF_A_TRY * 1e3 / sum(hyperfine_ms(commands, 20)))
    for _ in range(TRIES_BESIDE_HYPERFINE):
        sides = f"--control=-- {commands[0]}", f"--treatment=-- {commands[1]}"
        result = comparison("ab", *sides, f"--budget={SECONDS_OF_A_TRY}", "--threshold=0")
        ours.append(result["rows"][0]["ratio"] - 1 - share)
        control, treatment = hyperfine_ms(commands, runs)
        theirs.append(treatment / control - 1 - share)
    own, other = (statistics.fmean(x * x for x in errors) ** 0.5 for errors in (ours, theirs))
    measured = f"{own / other:.2f}x ({own:.2%}, {other:.2%})"
    return Row(f"Scatter at {share:.0%} more work", measured, "a third", 3 * own <= other)


def beside_hyperfine() -> Iterator[Row]:
    ratios = [command_ms("true", 1000) / hyperfine_ms(["true"], 1000)[0] for _ in range(9)]
    ratio = statistics.median(ratios)
    measured = f"{ratio:.2f}x ({min(ratios):.2f} to {max(ratios):.2f})"
    yield Row("The time of `true`, against `hyperfine -N`", measured, "at most 1x", ratio <= 1)
    loops = round(15 * 10**6 / hyperfine_ms(["awk 'BEGIN { while (i++ < 1000000); }'"], 20)[0])
    with bursts_on_a_core(), bursts_on_a_core():
        yield scatter_beside_hyperfine(loops, 0)
        yield scatter_beside_hyperfine(loops, 0.03)
