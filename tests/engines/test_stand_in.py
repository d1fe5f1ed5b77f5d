"""The Python engine runs TorchScript files and exports in place of the LibTorch worker."""

import pytest
import torch
from support import ONE_STEP, QUICK, calls

pytestmark = pytest.mark.slow

NET = """\
import torch

def make():
    layers = torch.nn.Linear(8, 16), torch.nn.ReLU(), torch.nn.Linear(16, 4)
    return torch.nn.Sequential(*layers), torch.randn(2, 8)
"""


class Convolution(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = torch.nn.Sequential(torch.nn.Conv2d(3, 8, 3), torch.nn.BatchNorm2d(8))

    def forward(self, x):
        return self.layers(x).mean((2, 3))

    @torch.jit.export
    def twice(self, x):
        return self.layers(x) + self.layers(x + 1)


@pytest.fixture
def cases(userbench):
    torch.jit.script(Convolution()).save(userbench.folder / "conv.pt")
    userbench.write("net.py", NET)

    def run(flags, status=0):
        return userbench.json(f"run cpu {ONE_STEP} -m {flags}", status=status)["cases"]

    return run


def test_a_file_is_the_same_case_but_for_its_engine(cases):
    flags = "conv.pt --input 2x3x8x8 -t eval,train --precision fp32,bf16"
    for native, case in zip(cases(flags), cases(f"{flags} --engine python"), strict=True):
        assert case["settings"] == native["settings"] | {"engine": "python"}
        for key in ("id", "status", "parameters", "workload"):
            assert case[key] == native[key]
        assert "--engine python" in case["command"]


def test_it_computes_what_libtorch_does_and_is_never_paired_with_that(cases, userbench):
    flags = "-m conv.pt --input 2x3x8x8"
    live = "--require-same-output --budget 0.1 --threshold 90000% --treatment='--engine python'"
    assert userbench.json(f"ab {flags} --backend torchscript {live}")["rows"][0]["pairs"]
    for engine in ("libtorch", "python"):
        userbench(f"run cpu {flags} {QUICK} --engine {engine}")
    differences = userbench.json("compare latest~1 latest", status=None)["differences"]
    assert any("engine" in difference["field"] for difference in differences)


def test_the_torchscript_backend_folds_the_method_that_a_yaml_names(cases, userbench):
    userbench.write(
        "conv.yaml", "file: conv.pt\nmethod: twice\ninputs: [{shape: [batch, 3, 8, 8]}]\n"
    )
    plain, folded = cases("conv.yaml --backend eager,torchscript --profile --engine python")
    assert calls(plain["profile"])["aten::batch_norm"] == 2 * 3
    assert "aten::batch_norm" not in calls(folded["profile"])


@pytest.mark.early
def test_exports_are_right_and_a_package_shows_its_layers(cases, onnx_python):
    flags = f"--backend torchscript,aoti,onnxruntime --python {onnx_python} --engine python"
    script, package, onnx = cases(f"net.py:make {flags} --accuracy --group-by module")
    for case in (script, package, onnx):
        assert (case["settings"]["engine"], case["parameters"]) == ("python", 9 * 16 + 17 * 4)
        assert case["accuracy"]["relative_error"] < 1e-5
    for case in (package, onnx):
        assert {"0", "2"} <= {row.get("module") for row in case["profile"]["rows"]}
    assert "hides its modules" in script["profile"]["module_note"]


def test_what_is_no_model_says_why(cases, userbench):
    torch.save(Convolution().state_dict(), userbench.folder / "weights.pt")
    userbench.write("cut.pt", (userbench.folder / "conv.pt").read_bytes()[:900])
    weights, cut = cases("weights.pt,cut.pt --input 2x3x8x8 --engine python", status=3)
    assert "give a state dict as --weights" in weights["error"]
    assert "is cut off" in cut["error"]
