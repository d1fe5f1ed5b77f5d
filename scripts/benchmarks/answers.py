"""How long each command takes to its answer with default flags, beside release 0.1.0."""

import contextlib
import functools
import json
import os
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks import trees, wheel
from benchmarks.detection import git
from benchmarks.measuring import ROOT, USERBENCH, Row, seconds
from benchmarks.racing import python
from benchmarks.serving import FIXED_TIME

RELEASE = "b4af11a"
BUILD = """
source scripts/lib/build.sh
mapfile -t arguments < <(onnxruntime_arguments)
ensure_build release "$(ensure_environment environment.yml)" "${arguments[@]}"
"""
# `calls` is how many times a step runs the model.
NET = """
import torch
{imports}

class Net(torch.nn.Module):
    def __init__(self, calls):
        super().__init__()
        self.body, self.calls = {body}, calls

    def forward(self, x):
        y = self.body(x)
        for _ in range(self.calls - 1):
            y = y + self.body(x)
        return y

def make():
    return Net({calls}), torch.randn({shape})

def slower():
    return Net(2), torch.randn({shape})

if __name__ == "__main__":
    model, x = make()
    with torch.no_grad():
        for _ in range(3):
            model(x)
"""
LOOP = """
import os, torch, net

model, x = getattr(net, os.environ["MODEL"])()
with torch.no_grad():
    for _ in range(100_000):
        model(x)
"""
API = "import net, userbench\nprint(userbench.ab(net.make(), net.slower()).verdict)\n"
# Erlang's formula gives this for an M/D/1 queue of 10 ms, with a p99 of 50 ms.
EXACT_CAPACITY = 56.0
SIZES = {
    "small": {
        "imports": "from torch.nn import Conv1d, GELU, Sequential",
        "body": "Sequential(Conv1d(64, 128, 5), GELU(), Conv1d(128, 128, 5))",
        "shape": "8, 64, 400",
    },
    "large": {
        "imports": "import timm",
        "body": "timm.create_model('convnext_tiny')",
        "shape": "4, 3, 224, 224",
    },
}
MODEL = "-m net.py:make"

type Result = dict[str, Any]


@dataclass
class Question:
    what: str
    arguments: str
    # How many times as soon as the release the answer should come.
    floor: float
    answer: Callable[[Result], object]
    # The command runs again with the caches that the question before it filled.
    keeps_caches: bool = False


def verdict(result: Result) -> object:
    return result["verdict"]


def capacity(result: Result) -> object:
    rates = {key: x for key, x in result["metrics"].items() if key.endswith("capacity")}
    return ", ".join(f"{key.partition('_')[2]} {x:.1f}" for key, x in rates.items())


def latency(result: Result) -> object:
    return ", ".join(f"{x:.3g} ms" for key, x in result["metrics"].items() if "_latency" in key)


def questions(size: str) -> list[Question]:
    doubled = "ab --control=--model=net.py:make --treatment=--model=net.py:slower"
    found = [
        Question("`ab` of a doubling", doubled, 3, verdict),
        Question("The same in training", f"{doubled} -t train", 3, verdict),
        Question(
            "`ab` of equal sides",
            f"ab {MODEL} --treatment=--env=SIDE=2 --control=--env=SIDE=2",
            2,
            verdict,
        ),
        Question("`race`, cold", f"race {MODEL}", 2, lambda x: x["winner"]),
        Question("`race`, cached", f"race {MODEL}", 3, lambda x: x["winner"], keeps_caches=True),
        Question("`tune`", f"tune {MODEL}", 2.5, lambda x: f"{x['speedup']:.2f}x"),
        Question(
            "`bisect` of 24 commits",
            "bisect HEAD~24 HEAD -m history.py:make",
            2,
            lambda x: ", ".join(culprit["subject"] for culprit in x["culprits"]),
        ),
    ]
    if size == "small":
        return [
            *found,
            Question("`run serve`", f"run serve {MODEL} --target p99=20ms", 2.5, capacity),
        ]
    return [*found, Question("`run cpu`", f"run cpu {MODEL}", 1.5, latency)]


@functools.cache
def release() -> Path:
    tree = ROOT / ".build" / f"release-{RELEASE}"
    if not tree.exists():
        git("clone", "-q", str(ROOT), str(tree))
        git("-C", str(tree), "checkout", "-q", RELEASE)
    build = subprocess.check_output(["bash", "-ec", BUILD], cwd=tree, text=True).strip()
    return Path(build, "bin/userbench")


def ask(program: Path, question: Question, cache: Path) -> tuple[float, object]:
    # Inductor keeps its kernels and its precompiled headers below TMPDIR.
    cache.mkdir(parents=True, exist_ok=True)
    caches = {"USERBENCH_CACHE": str(cache), "TMPDIR": str(cache)}
    flags = ["--python", python()] if ".py:" in question.arguments else []
    start = time.perf_counter()
    done = subprocess.run(
        [program, *question.arguments.split(), *flags, "--json", "-"],
        capture_output=True,
        text=True,
        env=os.environ | caches,
    )
    took = time.perf_counter() - start
    if done.returncode > 1:
        raise SystemExit(f"{program} {question.arguments} failed:\n{done.stderr}")
    return took, question.answer(json.loads(done.stdout))


def against_release(what: str, ratio: float, floor: float, detail: str) -> Row:
    return Row(what, f"{ratio:.2f}x{detail}", f"{1 / floor:.2f}x", ratio * floor <= 1)


def side_by_side(asked: list[Question]) -> Iterator[Row]:
    ratios, cache = [], Path()
    for number, question in enumerate(asked):
        cache = cache if question.keeps_caches else Path(f"../cache{number}").resolve()
        before, old_answer = ask(release(), question, cache / "release")
        now, answer = ask(USERBENCH, question, cache / "now")
        ratios.append(now / before)
        detail = f" ({now:.1f} s: {answer}; {before:.1f} s: {old_answer})"
        yield against_release(question.what, ratios[-1], question.floor, detail)
    yield against_release("The geometric mean", statistics.geometric_mean(ratios), 2.5, "")


def of_model(size: str) -> Iterator[Row]:
    Path("project").mkdir()
    with contextlib.chdir("project"):
        git("init", "-q")
        for number in range(25):
            source = NET.format(**SIZES[size], calls=2 if number >= 15 else 1)
            Path("history.py").write_text(f"# Version {number}\n{source}")
            git("add", "history.py")
            git("commit", "-qm", f"Version {number}")
        Path("net.py").write_text(NET.format(**SIZES[size], calls=1))
        yield Row("A bare script of three steps", f"{seconds([python(), 'net.py']):.1f} s")
        yield from side_by_side(questions(size))


def of_others() -> Iterator[Row]:
    Path("project").mkdir()
    with contextlib.chdir("project"):
        trees.write_tree("nights", 1000, trees.template([], release()))
        headline = "run cpu --model resnet50 --profile"
        yield from side_by_side(
            [
                Question(f"`{headline}`", headline, 1.5, latency),
                Question("`report` on 1,000 runs", "report nights", 2, lambda x: len(x["changes"])),
            ]
        )


def of_each_way_in() -> Iterator[Row]:
    """The release has only the first two ways in, so the others stand beside its Python model."""
    built_in = "ab -m resnet18 --control=--batch-size=1 --treatment=--batch-size=2"
    yield from side_by_side(
        [
            Question("A built-in model", built_in, 3, verdict),
            Question("The same in training", f"{built_in} -t train", 3, verdict),
        ]
    )
    Path("net.py").write_text(NET.format(**SIZES["small"], calls=1))
    Path("loop.py").write_text(LOOP)
    Path("api.py").write_text(API)
    environment = wheel.install(Path("venv").resolve())
    doubling = questions("small")[0]
    before, _ = ask(release(), doubling, Path("cache").resolve())
    sides = ["--control=--env=MODEL=make", "--treatment=--env=MODEL=slower"]
    for what, command in {
        "A Python model, by the wheel": [environment / "userbench", *doubling.arguments.split()],
        "A script": [USERBENCH, "ab", *sides, "--", python(), "loop.py"],
        "The Python API": [environment / "python", "api.py"],
    }.items():
        start = time.perf_counter()
        said = subprocess.run(list(map(str, command)), capture_output=True, text=True)
        now = time.perf_counter() - start
        if "regressed" not in said.stdout:
            raise SystemExit(f"{what} found no regression:\n{said.stdout}{said.stderr}")
        yield against_release(what, now / before, 3, f" ({now:.1f} s; {before:.1f} s)")


def exact_capacity() -> Iterator[Row]:
    Path("net.py").write_text(FIXED_TIME.format(seconds=0.01))
    arguments = f"run serve {MODEL} --target p99=50ms --budget 240"
    question = Question("", arguments, 0, lambda x: x["metrics"])
    took, metrics = ask(USERBENCH, question, Path("cache").resolve())
    assert isinstance(metrics, dict)
    estimate, held = (metrics[f"net.make-eval_{x}"] for x in ("estimated_capacity", "capacity"))
    measured = f"{estimate:.1f} a second, with {held:.1f} confirmed, in {took:.0f} s"
    is_near = abs(estimate / EXACT_CAPACITY - 1) <= 0.1
    yield Row("The capacity of a model of 10 ms", measured, f"{EXACT_CAPACITY} within 10%", is_near)
