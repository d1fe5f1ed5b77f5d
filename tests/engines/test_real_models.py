"""Layers as real models have them, in int8 and through each exporter."""

import os

import pytest
from support import ONE_STEP, unavailable

pytestmark = pytest.mark.slow

MODELS = """\
import copy, torch
from torch import nn
from torch.nn import functional as F

class Casting(nn.Linear):
    def forward(self, x):
        return F.linear(x, self.weight.to(x.dtype), self.bias)

class Doubling(nn.Linear):
    def forward(self, x):
        return 2 * super().forward(x)

class Causal(nn.Linear):
    def forward(self, x):
        q = super().forward(x)
        return F.scaled_dot_product_attention(q, q, q, is_causal=x.shape[2] > 1)

class Opaque(nn.Module):
    def forward(self, x):
        return F.scaled_dot_product_attention(x, x, x, is_causal=x.shape[2] > 1) * bool(x.sum() > 0)

def unusual():
    old, new = nn.utils.weight_norm, nn.utils.parametrizations.weight_norm
    first = new(nn.Linear(64, 64))
    layers = nn.LazyLinear(64), Casting(64, 64), old(nn.Linear(64, 64)), first, copy.deepcopy(first)
    return nn.Sequential(*layers, Doubling(64, 8)), torch.randn(8, 64)

def causal():
    return Causal(16, 16), torch.randn(1, 2, 8, 16)

def opaque():
    return Opaque(), torch.rand(1, 2, 8, 16)
"""


@pytest.fixture
def python(userbench):
    userbench.write("modèle.py", MODELS)
    return f"--python {os.getenv('USERBENCH_ONNX_PYTHON') or unavailable('no Python has ONNX')}"


def cases_of(userbench, name, flags, **options):
    return userbench.json(f"run cpu -m modèle.py:{name} {ONE_STEP} --threads 1 {flags}", **options)[
        "cases"
    ]


def test_subclasses_lazy_modules_and_weight_norm_run_everywhere(userbench, python):
    flags = f"--backend eager,torchscript,onnxruntime --precision fp32,int8 --accuracy {python}"
    for case in cases_of(userbench, "unusual", flags):
        is_int8 = case["settings"]["precision"] == "int8"
        assert case["accuracy"]["relative_error"] < (0.08 if is_int8 else 1e-5)
        if is_int8 and "backend" not in case["settings"]:
            assert "int8 covers 5 of" in case["notes"][0] and "skips '5'" in case["notes"][0]


def test_the_other_exporter_takes_over_when_tracing_fails(userbench, python):
    cases = cases_of(userbench, "causal", f"--backend torchscript,onnxruntime --accuracy {python}")
    assert [case["accuracy"]["relative_error"] < 1e-5 for case in cases] == [True, True]


def test_a_failed_export_is_blamed_on_the_export_and_the_verdict_counts_it(userbench, python):
    text = userbench("race -m modèle.py:opaque --backend eager,torchscript --precision fp32").stdout
    assert "reference\n\nThe winner is eager fp32. Only 1 of 2 entries ran." in text
    assert "the model runs, but its export to TorchScript fails" in text and "bool(...)" in text


def test_a_race_keeps_its_winner_and_no_strangers_file_is_lost(userbench, python):
    race = f"race -m modèle.py:unusual --backend onnxruntime --precision fp32 --threads 1 {python}"
    own = userbench.write("best.onnx", "mine")
    assert "did not write it" in userbench(f"{race} --save best.pt", status=2).stderr
    own.unlink()
    text = userbench(f"{race} --budget 2 --save best.pt").stdout
    assert "winner is onnxruntime" in text and "model.onnx" not in text
    assert (
        userbench.json(f"run cpu -m best.onnx {ONE_STEP}")["cases"][0]["settings"]["batch_size"]
        == 8
    )


@pytest.mark.parametrize("ending", ["pt", "onnx"])
def test_export_model_writes_a_lower_precision(userbench, python, ending):
    for precision in ("fp32", "int8"):
        userbench(
            f"export-model modèle.py:unusual {precision}.{ending} --precision {precision} {python}"
        )
    whole, small = ((userbench.folder / f"{x}.{ending}").stat().st_size for x in ("fp32", "int8"))
    assert small < 0.7 * whole
    userbench(f"run cpu -m int8.yaml {ONE_STEP}")
