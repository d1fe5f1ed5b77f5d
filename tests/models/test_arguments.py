"""Model files that take more than flat float tensors, or were saved elsewhere."""

import zipfile

import pytest
import torch
from support import QUICK, calls
from torch import nn

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::UserWarning"),
]


class Picky(nn.Module):
    """Fails unless each argument is what the tests give."""

    def forward(
        self,
        images: list[torch.Tensor],
        state: tuple[torch.Tensor, int],
        named: dict[str, torch.Tensor],
        unused: float = 2.0,
        mask: torch.Tensor | None = None,
        scale: float = 1.0,
    ):
        assert len(images) == 2 and images[1].dtype == torch.uint8
        assert state[0].dim() == 0 and state[1] == 3
        assert named["ids"].shape == [4, 5]
        assert unused == 2.0 and mask is None and scale == 0.5
        return {"sum": (images[0].sum(), [named["ids"]])}


class Repeated(nn.Module):
    def forward(self, pixels, steps: int, fast: bool = False, mode: str = ""):
        assert int(pixels.min()) >= 200 and steps == 3 and fast and mode == "a:b"
        return pixels.float() * steps


class InPlace(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(8, 4)

    def forward(self, x):
        x.div_(255.0)
        return self.fc(x[x[:, 0] > 0.1])


class CastsToFloat(nn.Linear):
    """Tracing fixes the dtype that it casts to, as it does in transformers' Llama."""

    def forward(self, x):
        return super().forward(x.to(torch.float32).tanh().to(x.dtype))


def save(userbench, model, name="net.pt"):
    torch.jit.script(model).save(userbench.folder / name)


def case_of(userbench, flags, status=0):
    return userbench.json(f"run cpu {QUICK} -m {flags}", status=status)["cases"][0]


def test_a_yaml_gives_any_tree_of_arguments_drawn_or_saved(userbench):
    save(userbench, Picky())
    config = """\
file: net.pt
batch_size: 4
inputs:
  - {list: [{shape: [8]}, {shape: [8], dtype: uint8}]}
  - {tuple: [{shape: []}, {value: 3}]}
  - {dict: {ids: {shape: [batch, 5], dtype: int16}}}
  - {name: scale, value: 0.5}
  - {name: mask, value: null}
"""
    userbench.write("drawn.yaml", config)
    case_of(userbench, "drawn.yaml")

    images = [torch.ones(8), torch.ones(8, dtype=torch.uint8)]
    for name, value in zip(
        "abcd", [images, (torch.tensor(1.0), 3), {"ids": torch.ones(4, 5)}, 0.5], strict=True
    ):
        torch.save(value, userbench.folder / f"{name}.pt")
    case_of(userbench, "net.pt --input a.pt --input b.pt --input c.pt --input scale=d.pt")


def test_flags_give_numbers_words_ranges_and_keywords(userbench):
    save(userbench, Repeated())
    given = "net.pt --input 2x8:uint8:200..256 --input 3:int --input mode=a:b:str"
    case_of(userbench, f"{given} --input fast=true")
    assert "no argument 'fsat'" in case_of(userbench, f"{given} --input fsat=true", 3)["error"]


@pytest.mark.parametrize(
    ("inputs", "advice"),
    [
        ("2x8:uint8:0..300", "keep it within 0..256"),
        ("2x8:int64:5..5", "must be the larger"),
        ("2x8:int", "2x8:int64"),
        ("a=1x2 --input 1x2", "put it first"),
        ("a=1x2 --input a=1x2", "keep one"),
    ],
)
def test_a_wrong_input_is_refused_with_its_fix(userbench, inputs, advice):
    save(userbench, nn.Tanh())
    assert advice in userbench(f"run cpu -m net.pt --input {inputs}", status=2).stderr


def test_a_model_that_changes_its_input_gets_a_fresh_one_in_each_step(userbench):
    save(userbench, InPlace())
    case = case_of(userbench, "net.pt --input 1000x8:100..255 --profile-shapes")
    rows = [row for row in case["profile"]["rows"] if row["name"] == "aten::addmm"]
    assert [(row["shapes"].split("], ")[1], row["calls"]) for row in rows] == [("[1000, 8", 3)]
    assert "aten::clone" not in calls(case["profile"])
    assert "fresh copy" in case["notes"][0]


def relabel_as_saved_on_a_gpu(path):
    with zipfile.ZipFile(path) as old:
        entries = {name: old.read(name) for name in old.namelist()}
    with zipfile.ZipFile(path, "w") as new:
        for name, data in entries.items():
            on_gpu = data.replace(b"X\x03\0\0\0cpu", b"X\x06\0\0\0cuda:0")
            new.writestr(name, on_gpu if name.endswith(".pkl") else data)


@pytest.mark.parametrize("file", ["net.pt", "net.ptl"])
def test_files_from_a_gpu_run_on_the_cpu_and_say_so(userbench, file):
    scripted = torch.jit.script(nn.Linear(8, 4))
    scripted.save(userbench.folder / "net.pt")
    scripted._save_for_lite_interpreter(str(userbench.folder / "net.ptl"))
    torch.save(torch.randn(2, 8), userbench.folder / "x.pt")
    for name in (file, "x.pt"):
        relabel_as_saved_on_a_gpu(userbench.folder / name)
    case = case_of(userbench, f"{file} --input x.pt")
    assert case["settings"]["batch_size"] == 2
    assert any(file in note and "cuda" in note for note in case["notes"])


def test_a_file_runs_in_its_own_precision_unless_another_is_asked_for(userbench):
    save(userbench, nn.Linear(8, 4).bfloat16())
    for flag, precision, dtype in (("", "bf16", "bfloat16"), ("--precision fp32", "fp32", "float")):
        case = case_of(userbench, f"net.pt --input 2x8 --profile-shapes {flag}")
        (row,) = (row for row in case["profile"]["rows"] if row["name"] == "aten::t")
        assert case["settings"]["precision"] == precision
        assert dtype in row["dtypes"][0].lower()


def test_a_traced_model_with_fixed_casts_is_converted(userbench):
    torch.jit.trace(CastsToFloat(8, 4), torch.ones(2, 8)).save(userbench.folder / "net.pt")
    case = case_of(userbench, "net.pt --input 2x8 --precision bf16 --accuracy")
    assert 1e-4 < case["accuracy"]["relative_error"] < 0.05


def test_our_own_integers_are_blamed_when_they_are_out_of_range(userbench):
    save(userbench, nn.Embedding(50, 16))
    assert "2x7:int64:0..50" in case_of(userbench, "net.pt --input 2x7:int64", 3)["error"]
    case_of(userbench, "net.pt --input 2x7:int64:0..50")


def test_sparse_gradients_name_the_optimizer_that_takes_them(userbench):
    save(userbench, nn.Embedding(100, 16, sparse=True))
    config = "file: net.pt\ninputs: [{shape: [batch, 5], dtype: int64}]\n"
    userbench.write("adam.yaml", config + "train: {optimizer: {name: adam}}\n")
    userbench.write("sgd.yaml", config)
    error = case_of(userbench, "adam.yaml -t train", 3)["error"]
    assert "sparse gradients" in error and "sgd" in error and len(error) < 200
    case_of(userbench, "sgd.yaml -t train")


def test_a_model_in_the_exported_file_itself_takes_its_own_dtypes(userbench):
    source = """\
import torch

class Net(torch.nn.Module):
    def forward(self, pixels, steps: int):
        assert pixels.dtype == torch.uint8 and steps == 2
        return pixels.float() / 255

def make():
    return Net(), {"pixels": torch.randint(256, (3, 8), dtype=torch.uint8), "steps": 2}
"""
    userbench.write("tiny.py", source)
    assert "--model out/net.yaml" in userbench("export-model tiny.py:make out/net.pt").stdout
    assert case_of(userbench, "out/net.yaml")["settings"]["batch_size"] == 3
