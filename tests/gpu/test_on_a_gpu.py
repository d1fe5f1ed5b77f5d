"""These need a real GPU, and nothing else but `userbench` on PATH, pytest and PyTorch."""

import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")

NET = """\
import torch

def make(layers=8, width=4096):
    model = torch.nn.Sequential(*(torch.nn.Linear(width, width) for _ in range(layers)))
    return model, torch.randn(width, width)
"""
TRAIN = """\
import torch
from net import make

model, x = (part.cuda() for part in make(4))
optimizer = torch.optim.SGD(model.parameters(), lr=1e-6)
while True:
    model(x).square().mean().backward()
    optimizer.step()
"""


@pytest.fixture
def call(tmp_path):
    (tmp_path / "net.py").write_text(NET)
    (tmp_path / "train.py").write_text(TRAIN)
    build = os.getenv("USERBENCH_BUILD")
    program = Path(build, "bin/userbench") if build else "userbench"

    def run(line, *more, status=0):
        words = [program, *line.split(), "--json=-", *more]
        done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return json.loads(done.stdout)

    return run


def bare_step_ms():
    made = {}
    exec(NET, made)
    (model, x), steps_ms = (part.cuda() for part in made["make"]()), []
    for _ in range(20):
        start = time.perf_counter()
        with torch.no_grad():
            model(x)
        torch.cuda.synchronize()
        steps_ms.append((time.perf_counter() - start) * 1e3)
    return statistics.median(steps_ms)


def test_a_step_has_the_time_and_the_memory_of_its_kernels(call):
    summary = call("run cuda -m net.py:make --name net --niter 200")
    assert summary["metrics"]["net-eval_latency"] == pytest.approx(bare_step_ms(), rel=0.3)
    assert summary["metrics"]["net-eval_gmem"] > 8 * 4 * 4096**2 / 1e9
    assert summary["cases"][0]["settings"]["gpu"] == torch.cuda.get_device_name()
    assert summary["environ"]["gpu_driver"]


def test_a_scripts_kernels_have_their_layers(call):
    (case,) = call("run --niter 5 --group-by module", "--", sys.executable, "train.py")["cases"]
    rows = case["profile"]["device_rows"]
    assert {("3", "forward"), ("3", "backward")} <= {(x["module"], x["phase"]) for x in rows}


def test_explain_proves_tf32(call):
    finding = call("explain -m net.py:make --device cuda --try --budget 10")["findings"][0]
    assert (finding["kind"], finding["tried"]["outcome"]) == ("no_tensor_cores", "faster")


def test_a_comparison_finds_more_layers(call):
    result = call("ab -m net.py:make --device cuda", "--treatment=--param layers=16", status=1)
    assert result["rows"][0]["causes"][0]["name"] == "aten::addmm on the GPU"


def test_every_entry_of_a_race_runs(call):
    flags = "--param width=256 --precision fp32,bf16 --tolerance 0.05 --budget 1"
    cases = call(f"race -m net.py:make --device cuda {flags}")["cases"]
    assert {case["id"]: case.get("error") for case in cases if case["status"] != "ok"} == {}
    assert {case["settings"]["device"] for case in cases} == {"cuda"}


def test_too_large_a_batch_is_a_clear_error(call):
    (case,) = call("run cuda -m net.py:make -t train --param layers=200 -b 200000", status=3)[
        "cases"
    ]
    assert "GPU is out of memory" in case["error"]


def test_doctor_measures_the_gpus_limits(call):
    limits = call("doctor -m net.py:make --device cuda --no-save --budget 1")["gpu_limits"]
    assert limits["gflops_per_s"] > 1000 and limits["gb_per_s"] > 50
