"""Backends and precisions that take an export, or a built-in model's Python version."""

from pathlib import Path

import pytest
import torch
from support import ONE_STEP, QUICK, wait_until

pytestmark = pytest.mark.slow

NET = """\
import torch
from torch import nn

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(16, 64), nn.Tanh(), nn.Linear(64, 64))
        self.norm, self.head = nn.LayerNorm(64), nn.Linear(64, 4)

    def forward(self, x, unused, gain=1.0):
        import late
        return {"scores": self.head(self.norm(self.body(x).relu())) * gain * late.FACTOR}

def make(batch_size=2):
    net = Net()
    net.head.bias.data = torch.load("bias.pt")
    return net, {"x": torch.randn(batch_size, 16), "unused": torch.ones(3), "gain": 2.0}
"""


@pytest.fixture
def net(userbench):
    userbench.write("net.py", NET)
    userbench.write("late.py", "FACTOR = 1\n")
    torch.save(torch.zeros(4), userbench.folder / "bias.pt")
    return f"run cpu -m net.py:make {ONE_STEP}"


def exports_in(cache):
    return sorted(cache.glob("exports/*/files/model.*"))


@pytest.mark.early
def test_lists_run_each_combination_or_say_why_not(userbench, net, onnx_python):
    userbench.write(
        "nightly.yaml",
        f"backend: [onnxruntime, torchscript]\nprecision: [fp32, int8, amp]\npython: {onnx_python}",
    )
    cases = userbench.json(f"{net} -c nightly.yaml --accuracy")["cases"]
    assert [case["status"] for case in cases] == ["ok", "ok", "unsupported"] * 2
    assert "cannot use autocast" in cases[2]["error"]
    for whole, quantized, _ in (cases[:3], cases[3:]):
        assert whole["accuracy"]["relative_error"] < 1e-5 < quantized["accuracy"]["relative_error"]
        assert quantized["accuracy"]["relative_error"] < 0.1
        assert whole["settings"]["batch_size"] == 2
        assert whole["parameters"] == quantized["parameters"] == 5636
        assert whole["sources"] == ["bias.pt", "late.py", "net.py"]


def test_an_export_is_made_once_and_again_whenever_the_model_changes(
    userbench, net, cache, monkeypatch
):
    def exports(flags=""):
        done = userbench(f"{net} --backend torchscript {flags}")
        return "Exporting net.make for torchscript" in done.stderr

    assert exports()
    assert not exports("--threads 1 --no-ofi")
    torch.save(torch.ones(4), userbench.folder / "bias.pt")
    assert exports()
    userbench.write("late.py", "FACTOR = 2\n")
    assert exports()
    assert len(exports_in(cache)) == 3
    monkeypatch.setenv("USERBENCH_EXPORT_CACHE_GB", "0")
    assert exports("-b 3")
    assert len(exports_in(cache)) == 1


@pytest.mark.early
@pytest.mark.parametrize("backend", ["aoti", "compile", "onnxruntime"])
def test_kernels_are_traced_back_to_the_users_modules(userbench, net, backend, onnx_python):
    unpacked = set(Path("/tmp").glob("*/*/data/aotinductor"))
    flags = f"--backend {backend} --group-by module --accuracy"
    flags += f" --python {onnx_python}" if backend == "onnxruntime" else ""
    (case,) = userbench.json(f"{net} {flags}")["cases"]
    assert case["accuracy"]["relative_error"] < 1e-5
    profile = case["profile"]
    products = ("mm", "linear", "gemm")
    layers = {x["module"] for x in profile["rows"] if any(y in x["name"].lower() for y in products)}
    assert {"body.0", "body.2", "head"} <= layers
    covered = {path for kernel in profile.get("fused", []) for path in kernel["covers"]}
    assert {"body.1", "norm"} <= covered | {row["module"] for row in profile["rows"]}
    assert profile["modules"]["norm"] == "LayerNorm"
    assert not any(row["name"].startswith("userbench.") for row in profile["rows"])
    # Another test may have a package unpacked just now, but a folder that was left never goes.
    wait_until(lambda: set(Path("/tmp").glob("*/*/data/aotinductor")) <= unpacked)

    (explained,) = userbench.json("explain latest")["cases"]
    assert any(y in x["name"].lower() for x in explained["operators"] for y in products)
    if backend == "onnxruntime":
        assert "--profile-flops would" not in " ".join(explained["missing"])


@pytest.mark.early
def test_a_live_comparison_of_compiled_code_still_names_a_module(userbench, net):
    flags = f"{net.removeprefix('run cpu')} --backend compile --treatment='-b 4096' --threads 1"
    row = userbench.json(f"ab {flags} --budget 0.1", status=1)["rows"][0]
    assert any(cause.get("module") for cause in row["causes"])


def test_batches_that_differ_in_any_tensor_cannot_be_exported(userbench):
    data = "[dict(labels=torch.ones(2), x=torch.ones(2, n)) for n in (3, 9)]"
    source = f"import torch\ndef make(): return dict(model=lambda labels, x: x + 1, data={data})"
    userbench.write("ragged.py", source)
    (case,) = userbench.json("run cpu -m ragged.py:make --backend torchscript", status=3)["cases"]
    assert "cannot fetch its 'data'" in case["error"]


def test_a_built_in_models_python_version_has_its_weights(userbench, onnx_python):
    userbench.write(
        "bert.yaml",
        "architecture: bert\ninputs: [{shape: [batch, 9], dtype: int64, range: [0, 50]}]\n"
        "parameters: {layers: 1, width: 32, heads: 2, hidden: 64, vocabulary: 50, positions: 16}",
    )
    flags = f"--backend onnxruntime --accuracy --python {onnx_python} {QUICK}"
    for case in userbench.json(f"run cpu -m tiny.yaml,bert.yaml {flags}")["cases"]:
        assert 0 < case["accuracy"]["relative_error"] < 1e-4
        assert any("Python version ran" in note for note in case["notes"])


def test_what_has_no_python_code_or_would_train_is_unsupported(userbench, net):
    (case,) = userbench.json("run cpu -m mlp --backend aoti", status=3)["cases"]
    assert (case["status"], "no Python version" in case["error"]) == ("unsupported", True)
    (case,) = userbench.json(f"{net} -t train --backend aoti", status=3)["cases"]
    assert (case["status"], "cannot train" in case["error"]) == ("unsupported", True)
    (case,) = userbench.json(f"{net} --backend onnxruntime", status=3)["cases"]
    assert (case["status"], "needs the package 'onnx'" in case["error"]) == ("unsupported", True)


@pytest.mark.parametrize("precision", ["int8", "fp16"])
def test_kept_layers_lower_the_error(userbench, net, precision):
    def error(flags):
        (case,) = userbench.json(f"{net} --precision {precision} --accuracy {flags}")["cases"]
        return case["accuracy"]["relative_error"]

    assert 0 < error("--keep-fp32 'body.*,norm'") < error("") < 0.1


def test_a_misspelt_layer_is_named(userbench, net):
    (case,) = userbench.json(f"{net} --precision int8 --keep-fp32 haed", status=3)["cases"]
    assert "did you mean 'head'?" in case["error"]
    assert "needs --precision" in userbench(f"{net} --keep-fp32 head", status=2).stderr


@pytest.mark.filterwarnings("ignore")
def test_a_quantized_file_has_no_fp32_form_and_so_no_error(userbench):
    model = torch.ao.quantization.quantize_dynamic(torch.nn.Sequential(torch.nn.Linear(4, 3)))
    torch.jit.script(model).save(userbench.folder / "small.pt")
    (case,) = userbench.json(f"run cpu -m small.pt --input 2x4 --accuracy {QUICK}")["cases"]
    assert (case["settings"]["precision"], case.get("accuracy")) == ("int8", None)
    assert any("no fp32 form" in warning for warning in case["warnings"])


@pytest.mark.early
@pytest.mark.parametrize("ending", ["pt2", "onnx"])
def test_a_dynamic_batch_includes_one(userbench, net, onnx_python, ending):
    python = f"--python {onnx_python}" if ending == "onnx" else ""
    userbench(f"export-model net.py:make out.{ending} --dynamic batch {python}")
    cases = userbench.json(f"run cpu -m out.yaml -b 1,5 {QUICK}")["cases"]
    assert [case["status"] for case in cases] == ["ok", "ok"]
