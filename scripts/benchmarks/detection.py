"""How small a slowdown `ab` finds in a minute, and how quickly `bisect` names two commits."""

import contextlib
import functools
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.comparisons import ALARMS, comparison
from benchmarks.measuring import ROOT, USERBENCH, Row, seconds

# The planted work is one matrix product, whose size is found by measuring.
STACK = """
import sys, torch
from torch import nn

class Stack(nn.Module):
    def __init__(self, extra):
        super().__init__()
        pairs = [(nn.Conv2d(64, 64, 3, padding=1), nn.Tanh()) for _ in range(20)]
        self.layers = nn.Sequential(*sum(pairs, ()))
        self.head = nn.Linear(64, 1 + extra)

    def forward(self, x):
        return self.head(self.layers(x).permute(0, 2, 3, 1).reshape(-1, 64))

torch.manual_seed(0)
torch.jit.script(Stack(int(sys.argv[1]))).save(sys.argv[2])
"""
TRANSFORMER = """
import torch, transformers

class Tagger(torch.nn.Module):
    def __init__(self):
        super().__init__()
        sizes = dict(hidden_size=128, num_hidden_layers=2, num_attention_heads=2, vocab_size=1000)
        self.bert = transformers.BertModel(transformers.BertConfig(intermediate_size=512, **sizes))
        self.head = torch.nn.Linear(128, 64 + {extra})

    def forward(self, ids):
        return self.head(self.bert(ids).last_hidden_state)

def make():
    return Tagger(), torch.randint(1000, (4, 64))
"""
BURSTS = """
import random, time
while True:
    time.sleep(random.expovariate(1))
    end = time.monotonic() + random.expovariate(2)
    while time.monotonic() < end:
        pass
"""


def resnet50(extra: int) -> str:
    config = (ROOT / "configs/models/resnet50.yaml").read_text()
    wider = config.replace("parameters: {", f"parameters: {{classes: {1000 + extra}, ")
    Path(f"resnet{extra}.yaml").write_text(wider)
    return f"-m resnet{extra}.yaml -b 1"


def stack(extra: int) -> str:
    if not Path(f"stack{extra}.pt").exists():
        Path("stack.py").write_text(STACK)  # TorchScript reads a model's source from its file
        seconds([sys.executable, "stack.py", str(extra), f"stack{extra}.pt"])
    return f"-m stack{extra}.pt --input 1x64x56x56"


def transformer(extra: int) -> str:
    Path(f"tagger{extra}.py").write_text(TRANSFORMER.format(extra=extra))
    return f"-m tagger{extra}.py:make"


@dataclass
class Subject:
    name: str
    # Writes the model with that many more outputs, and returns its flags.
    write: Callable[[int], str]
    # About this many more outputs make it a tenth slower.
    guess: int
    flags: tuple[str, ...] = ()

    def compare(self, extra: int, threshold: float, *flags: str) -> dict[str, Any]:
        sides = f"--control={self.write(0)}", f"--treatment={self.write(extra)}"
        start = time.perf_counter()
        result = comparison("ab", *sides, f"--threshold={threshold}", *self.flags, *flags)
        took = time.perf_counter() - start
        counted = [row for row in result["rows"] if not row["report_only"]]
        # The verdict is that of both times, and an alarm in either is one.
        alarms = [row["verdict"] for row in counted if row["verdict"] in ALARMS]
        causes = [cause for row in counted for cause in row["causes"]]
        row = counted[0] | {"verdict": min(alarms, default=result["verdict"]), "causes": causes}
        outcome = f"{row['verdict']}, {row['ratio']:.4f}x, {len(row['pairs'])} pairs, {took:.0f} s"
        print(f"{self.name} with {extra} more outputs: {outcome}", file=sys.stderr)
        return dict(row, seconds=took)

    @functools.cached_property
    def extra_for_all(self) -> float:
        """The outputs that would double its time, going by a change too large to misjudge."""
        ratio = statistics.mean(self.compare(self.guess, 0.02)["ratio"] for _ in range(2))
        return float(self.guess / (ratio - 1))

    def try_change(self, share: float, times: int) -> list[dict[str, Any]]:
        """A narrow product has another speed than a wide one, so each try sizes the next."""
        rows, extras = [], [round(share * self.extra_for_all)]
        for _ in range(times):
            rows.append(self.compare(extras[-1], share / 2))
            gain = statistics.median(
                (row["ratio"] - 1) / extra for row, extra in zip(rows, extras, strict=True)
            )
            # One noisy try may measure next to nothing, so the size at most doubles.
            extras.append(round(share / max(gain, share / (2 * extras[-1]))))
        return rows


SUBJECTS = {
    "resnet50": Subject("resnet50", resnet50, 10_000),
    "stack": Subject("20 convolutions", stack, 600),
    "transformer": Subject("a small BERT in Python", transformer, 700),
}


@contextlib.contextmanager
def bursts_on_a_core() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", BURSTS]) as rival:
        try:
            yield
        finally:
            rival.kill()


def found_row(what: str, rows: list[dict[str, Any]], tenths: int) -> Row:
    found = sum(row["verdict"] == "regressed" for row in rows)
    size = statistics.median(row["ratio"] - 1 for row in rows)
    took = statistics.median(row["seconds"] for row in rows)
    measured = f"{found} of {len(rows)}, as {size:.1%}, in a median of {took:.0f} s"
    is_met = found >= tenths / 10 * len(rows) and all(row["verdict"] != "improved" for row in rows)
    return Row(what, measured, f"{tenths} of 10, never `improved`", is_met)


def small_changes(subject: Subject) -> Iterator[Row]:
    rows = subject.try_change(0.05, 10)
    yield found_row(f"{subject.name}, 5% more work: found", rows, 10)
    named = sum(bool(row["causes"]) and row["causes"][0]["name"] == "aten::addmm" for row in rows)
    is_met = named == len(rows) and statistics.median(row["seconds"] for row in rows) <= 20
    yield Row("With its operator first", f"{named} of {len(rows)}", "all, in 20 s", is_met)
    yield found_row("2% more", subject.try_change(0.02, 10), 9)
    yield found_row("1% more", subject.try_change(0.01, 10), 8)
    with bursts_on_a_core():
        yield found_row("5% more, beside bursts on a core", subject.try_change(0.05, 10), 8)


def identical_sides(subject: Subject) -> Iterator[Row]:
    rows = [subject.compare(0, 0.005) for _ in range(20)]
    alarms = sum(row["verdict"] in ALARMS for row in rows)
    unchanged = sum(row["verdict"] == "unchanged" for row in rows)
    took = statistics.median(row["seconds"] for row in rows)
    measured = f"{alarms} of {len(rows)}; {unchanged} reached `unchanged`; a median of {took:.0f} s"
    yield Row(f"{subject.name}, identical sides: false alarms", measured, "at most 1", alarms <= 1)


def cheap_pairs() -> Iterator[Row]:
    forked, anew = (
        len(SUBJECTS["transformer"].compare(0, 0, "--budget=60", *flags)["pairs"])
        for flags in ([], ["--no-fork"])
    )
    yield Row("Pairs of the small BERT in 60 s", str(forked), "at least 15", forked >= 15)
    yield Row("The same with `--no-fork`", str(anew))


def git(*arguments: str) -> str:
    identity = "-c", "user.name=benchmark", "-c", "user.email=benchmark@localhost"
    return subprocess.check_output(["git", *identity, *arguments], text=True).strip()


def bisection() -> Iterator[Row]:
    slower_at, commits = (17, 45), []
    extra_for_all = SUBJECTS["transformer"].extra_for_all
    git("init", "-q")
    for number in range(65):
        share = 1.1 ** sum(number >= commit for commit in slower_at) - 1
        source = TRANSFORMER.format(extra=round(share * extra_for_all))
        Path("net.py").write_text(f"# Version {number}\n{source}")
        git("add", "net.py")
        git("commit", "-qm", f"Version {number}")
        commits.append(git("rev-parse", "HEAD"))
    start = time.perf_counter()
    command = [str(USERBENCH), "bisect", commits[0], "HEAD", "-m", "net.py:make", "--json", "-"]
    result = json.loads(subprocess.run(command, capture_output=True, text=True).stdout)
    took = time.perf_counter() - start
    named = [commits.index(culprit["commit"]) for culprit in result["culprits"]]
    measured = f"commits {named} in {took:.0f} s, after {1 + len(result['probes'])} comparisons"
    is_met = tuple(named) == slower_at and took <= 300
    yield Row(f"`bisect` of 64 commits, slower at {slower_at}", measured, "both, in 300 s", is_met)
