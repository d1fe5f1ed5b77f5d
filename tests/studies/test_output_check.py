"""The one check of outputs, on edits that each change what a model computes."""

import pytest
from support import QUICK

pytestmark = pytest.mark.slow

NET = """\
import itertools, torch

class Net(torch.nn.Linear):
    calls = 0

    def __init__(self, edit):
        super().__init__(8, 16)
        self.edit = edit

    def forward(self, x):
        y = super().forward(x)
        self.calls += 1
        if self.edit == "column":
            y[:, 5] = 0
        if self.edit == "gradient":
            y.register_hook(lambda gradient: -100 * gradient)
        return y * 0 if self.edit == "later" and self.calls > 1 else y

def editing(edit):
    return lambda: (Net(edit), torch.randn(65536, 8))

plain, column, gradient, later = map(editing, ["", "column", "gradient", "later"])

def accumulating(rate=1):
    net, x, count = torch.nn.Linear(8, 8), torch.randn(2, 8), itertools.count(1)
    optimizer = torch.optim.SGD(net.parameters(), lr=rate / 1e3)

    def step():
        net(x).sum().backward()
        if next(count) % 8 == 0:
            optimizer.step()
            optimizer.zero_grad()

    return dict(step=step)

def faster():
    return accumulating(2)

def mute():
    return dict(step=lambda: None)

class Counting(torch.nn.Linear):
    def __init__(self):
        super().__init__(8, 8)
        self.register_buffer("total", torch.zeros(8))

    def forward(self, x):
        self.total.add_(1)
        return super().forward(x) + self.total

def counting():
    return Counting(), torch.randn(2, 8)
"""
BRIEF = "--threads 1 --niter 1 --budget 0.1 --threshold 9000000%"


def first_row(userbench, control, treatment, flags, status):
    userbench.write("net.py", NET)
    sides = f"--control='-m net.py:{control}' --treatment='-m net.py:{treatment}'"
    result = userbench.json(f"ab {BRIEF} --require-same-output {sides} {flags}", status=status)
    return result["rows"][0]


@pytest.mark.parametrize(
    ("control", "treatment", "test", "words"),
    [
        ("plain", "column", "eval", "by up to"),
        ("plain", "later", "eval", "by up to"),
        ("plain", "later", "train", "in step 3"),
        ("plain", "gradient", "train", "the first update"),
        ("accumulating", "faster", "train", "the first update"),
    ],
)
def test_an_edit_that_changes_the_work_fails(userbench, control, treatment, test, words):
    row = first_row(userbench, control, treatment, f"-t {test}", status=3)
    assert row["outputs"] == "different"
    assert words in row["note"]


@pytest.mark.parametrize("name", ["plain", "accumulating"])
def test_the_same_training_is_the_same(userbench, name):
    assert first_row(userbench, name, name, "-t train", status=0)["outputs"] == "same"


def test_what_cannot_be_checked_is_called_unchecked(userbench):
    assert "unchecked" in first_row(userbench, "mute", "mute", "", status=3)["note"]
    done = userbench(f"ab -m net.py:mute {BRIEF} --json ab.json")
    assert "The outputs of net.mute-eval are unchecked: " in done.stdout
    assert userbench.json("show ab.json")["rows"][0]["outputs"] == "unchecked"


@pytest.mark.parametrize("backend", ["torchscript", "compile"])
def test_a_model_that_keeps_state_is_compared_at_the_same_steps(userbench, backend):
    userbench.write("net.py", NET)
    flags = f"-m net.py:counting --backend {backend} --accuracy --threads 1 {QUICK}"
    assert userbench.json(f"run cpu {flags}")["cases"][0]["accuracy"]["relative_error"] < 1e-6


@pytest.mark.early
def test_rounding_alone_does_not_make_deep_training_differ(userbench):
    flags = "-m resnet50 -t train -b 2 --dim image=64 --treatment=--channels-last"
    assert (
        userbench.json(f"ab {BRIEF} {flags} --require-same-output")["rows"][0]["outputs"] == "same"
    )
