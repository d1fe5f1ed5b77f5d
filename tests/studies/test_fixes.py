"""`explain --try` on scripts: what it applies, what it refuses, and whether its lines hold."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT, load
from user_scripts import case_of, script, training

pytestmark = pytest.mark.slow

# An unfused update sleeps, so the gain is far above any noise and the same on every machine.
SLOW_UPDATES = """\
from torch.optim.optimizer import register_optimizer_step_pre_hook

def before_update(optimizer, *_):
    if optimizer.defaults["fused"]:
        {when_fused}
    time.sleep(0.02 if optimizer.defaults["fused"] else 0.06)

register_optimizer_step_pre_hook(before_update)
model.forward = torch.compile(model.forward, backend="eager")
optimizer = torch.optim.Adam(model.parameters(), lr=0.01)  # the line to change
for _ in range(10**9):
    optimizer.zero_grad()
    with torch.autocast("cpu", torch.bfloat16):
        output = model(x)
    (output.float() - 3).square().mean().backward()
    optimizer.step()
"""
TRY = "explain --try --threads 1 --allocator tcmalloc --budget 1 --json found.json"


def tried(userbench, when_fused):
    command = script(userbench, SLOW_UPDATES.format(when_fused=when_fused))
    text = userbench(f"{TRY} {command}").stdout
    found = load(userbench.folder / "found.json")
    (case,) = found["cases"]
    trials = [x["tried"] for x in found["findings"] if x["tried"]] + case["also_tried"]
    # It has autocast and a compiled model already, and one thread.
    assert [trial["flags"] for trial in trials] == ["--fused-optimizer"]
    return command, text, trials[0], case["best"]


def test_the_printed_lines_give_the_gain_again(userbench):
    command, text, trial, best = tried(userbench, "pass")
    assert trial["outcome"] == "faster" and best["loss_gap"] <= 0.001
    assert "+optimizer = torch.optim.Adam(model.parameters(), lr=0.01, fused=True)" in text
    userbench.write("before.py", (userbench.folder / "train.py").read_text())
    subprocess.run(text.splitlines()[-1], shell=True, cwd=userbench.folder, check=True)
    sides = f"ab --threads 1 --niter 9 --budget 1 --control='-- {sys.executable} before.py'"
    again = userbench.json(sides, after=command)["rows"][0]["ratio"]
    assert again < 0.6 and again == pytest.approx(best["ratio"], abs=0.15)


def test_the_printed_lines_name_a_compiler_that_the_script_would_not_find(userbench, onnx_python):
    loop = """\
def forward(self, x):
    if not torch.compiler.is_compiling():
        time.sleep(0.06)
    return self.head(x)

Net.forward = forward
with torch.no_grad(), torch.autocast("cpu", torch.bfloat16):
    for _ in range(10**9):
        model(x)
"""
    script(userbench, loop)
    unactivated = {name: value for name, value in os.environ.items() if name != "CXX"}
    text = userbench(f"{TRY} -- {onnx_python} train.py", env=unactivated).stdout
    assert "model.compile()" in text
    assert f"export CXX={Path(onnx_python).parent}/x86_64-conda-linux-gnu-g++" in text


def test_a_faster_wrong_run_is_never_offered(userbench):
    _, text, trial, best = tried(userbench, "optimizer.param_groups[0]['lr'] = 0.015")
    assert trial["outcome"] == "output differs" and trial["loss_gap"] > 0.001
    assert best is None and trial["edit"] is None and "No fix proved to be faster." in text


# It says what it finds in its third step, by which time every fix has been applied.
TELLING = """\
import torch
from torch.utils.data import DataLoader, TensorDataset

class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = torch.nn.Conv2d(3, 4, 3)

    def forward(self, x):
        return self.conv(x)

def train(net, loader, optimizer):
    for step, (x,) in enumerate(loader):
        output = net(
            x,
        )
        output.sum().backward()
        optimizer.step()
        if step == 2:
            layout = net.conv.weight.is_contiguous(memory_format=torch.channels_last)
            is_rounded = torch.equal(output, output.bfloat16().float())
            loop = optimizer.defaults["fused"], loader.num_workers
            print("found", layout, is_rounded, output.dtype, *loop, flush=True)

def main():
    options = {"batch_size": 2, "num_workers": 0}
    loader = DataLoader(TensorDataset(torch.randn(400, 3, 8, 8)), **options)
    model = Net()
    optimizer = torch.optim.AdamW(
        model.parameters(),
        lr=1e-3,  # small
    )
    for _ in range(2):
        train(model, loader, optimizer)

main()
"""
FIXES = {
    "precision": "amp_bf16",
    "channels_last": True,
    "fused_optimizer": True,
    "loader_workers": 1,
}
EDITING = """\
import json, os, runpy, sys, torch
from userbench_engine.script_fixes import ScriptFixes

fixes = ScriptFixes(json.loads(sys.argv[1]), trains=lambda: "OPTIMIZER" in os.environ)
runpy.run_path("train.py")
open("fix.patch", "w", newline="").write(fixes.conclude(is_on_gpu=False))
"""


@pytest.fixture
def python(userbench):
    variables = os.environ | {"PYTHONPATH": str(ROOT / "harness/engines/python")}
    options = {"cwd": userbench.folder, "env": variables, "text": True}
    return lambda *words: subprocess.check_output([sys.executable, *words], **options)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_diff_does_what_the_flags_do(userbench, python, newline):
    userbench.write("train.py", TELLING.replace("\n", newline))
    fixed = "found True True torch.float32 True 1"
    assert "found False False torch.float32 None 0" in python("train.py")
    flags = "--precision amp_bf16 --channels-last --fused-optimizer --loader-workers 1"
    case = case_of(userbench, f"{flags} --niter 3 -- {sys.executable} train.py")
    assert FIXES.items() <= case["settings"].items() and flags in case["command"]
    assert fixed in next(userbench.folder.glob("results/command/*/*/log.txt")).read_text()

    python("-c", EDITING, json.dumps(FIXES))
    subprocess.run(["patch", "-p0", "-i", "fix.patch"], cwd=userbench.folder, check=True)
    assert fixed in python("train.py")
    edited = (userbench.folder / "train.py").read_text()
    assert "    model.to(memory_format=torch.channels_last)\n    for _ in range(2):" in edited


# The sums tell any difference in precision, in training or in the evaluation that shares its line.
UNUSUAL = """\
import os, torch
from torch import nn

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(8, 8), nn.Tanh())

    def loss(self, x):
        return (self.body(x) @ x.T).sum() + self.body(2 * x).sum()

def run(trains):
    with torch.set_grad_enabled(trains):
        scores = head(x)
        return scores.sum() + net.loss(x)

torch.manual_seed(0)
net, head, x = Net(), nn.Linear(8, 8), torch.randn(4, 8)
with torch.no_grad():
    head(x)
first, second = torch.optim.Adam(net.parameters()), torch.optim.Adam(head.parameters())
os.environ["OPTIMIZER"] = "made"
for _ in range(2):
    run(True).backward()
    print(run(True).item(), run(False).item(), first.defaults["fused"], second.defaults["fused"])
print(torch._dynamo.utils.counters["stats"]["unique_graphs"] > 0)
"""


@pytest.mark.parametrize(
    "fixes", [{"precision": "amp_bf16", "fused_optimizer": True}, {"backend": "compile"}]
)
def test_a_diff_of_unusual_code_computes_just_what_was_measured(userbench, python, fixes):
    userbench.write("train.py", UNUSUAL)
    untouched, measured = python("train.py"), python("-c", EDITING, json.dumps(fixes))
    subprocess.run(["patch", "-p0", "-i", "fix.patch"], cwd=userbench.folder, check=True)
    assert python("train.py") == measured != untouched
    assert "compile" not in (userbench.folder / "train.py").read_text().partition("manual_seed")[0]


def test_workers_are_not_given_to_a_data_set_whose_draws_they_would_repeat(userbench):
    loop = """\
import random

class Noisy(torch.utils.data.Dataset):
    def __init__(self): self.steps = [lambda: draws.random()]
    def __len__(self): return 10**6
    def __getitem__(self, _): return torch.full([4], self.steps[0]())

draws = random.Random()
for x in torch.utils.data.DataLoader(Noisy()):
    model(x)
"""
    error = case_of(userbench, f"--loader-workers 2 {script(userbench, loop)}", status=3)["error"]
    assert "random generator" in error


def test_a_script_is_compiled_from_outside_and_its_compiling_is_not_timed(userbench):
    loop = """\
for step in range(10**9):
    model(torch.ones(2 if step < 14 else 3, 4))
"""
    case = case_of(userbench, f"--backend compile --nwarmup 0 --niter 20 {script(userbench, loop)}")
    assert case["settings"]["step"] == "forward" and max(case["processes"][0]["steps_ms"]) < 300


@pytest.mark.parametrize(
    ("flag", "cause"),
    [("--loader-workers 2", "needs a DataLoader"), ("--precision tf32", "uses a GPU")],
)
def test_a_flag_with_nothing_to_apply_to_fails_the_case(userbench, flag, cause):
    assert cause in case_of(userbench, f"{flag} {training(userbench)}", status=3)["error"]
