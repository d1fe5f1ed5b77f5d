"""A result knows which files its model read, and no cache changes what is measured."""

import json
import random
import subprocess

import pytest
import torch
from nights import summary
from safetensors.torch import save_file
from support import ONE_STEP

READER = """\
import json, pathlib, tempfile, safetensors.torch, torch

def make():
    settings = {}
    exec(open("config.py").read(), settings)
    json.load(open("sizes.json"))
    pathlib.Path("log.txt").write_text(str(id(settings)))
    open("log.txt").read(), open("/etc/passwd").read()
    tempfile.NamedTemporaryFile(dir=".").close()
    safetensors.torch.load_file("w.safetensors")["w"].clone()
    for image in pathlib.Path("images").iterdir():
        image.read_bytes()
    return torch.jit.load("part.pt"), torch.ones(1, 2)
"""
# Each of these decides the output in a way that its inputs, weights and sources do not show.
HIDDEN = """\
import os, subprocess, numpy, torch

class Net(torch.nn.Linear):
    def forward(self, x):
        for _ in range(int(os.environ["variable"]) + FROM_PROGRAM):
            x = torch.tanh(super().forward(x)) * float(self.array[0])
        return x * CONSTANT + {source}

FROM_PROGRAM = int(subprocess.check_output(["cat", "program"]))
CONSTANT = torch.full((4,), float(subprocess.check_output(["cat", "constant"])))

def make():
    net = Net(4, 4)
    net.array = numpy.array([float(subprocess.check_output(["cat", "array"]))])
    return net, torch.ones(1, 4)
"""


def case_of(userbench, flags, **options):
    return userbench.json(f"run cpu {ONE_STEP} --threads 1 {flags}", **options)["cases"][0]


@pytest.mark.slow
def test_the_workload_covers_what_a_model_reads_but_no_data_set_or_output(userbench):
    userbench.write("net.py", READER)
    userbench.write("config.py", "width = 1")
    userbench.write("sizes.json", "1")
    for number in range(20):
        userbench.write(f"images/{number}.jpg", "")
    torch.jit.trace(torch.nn.Linear(2, 2), torch.ones(1, 2)).save(userbench.folder / "part.pt")
    save_file({"w": torch.ones(1)}, userbench.folder / "w.safetensors")
    first = case_of(userbench, "-m net.py:make")
    assert first["sources"] == ["config.py", "net.py", "part.pt", "sizes.json", "w.safetensors"]
    userbench.write("images/0.jpg", "another")
    assert case_of(userbench, "-m net.py:make")["workload"] == first["workload"]
    userbench.write("config.py", "width = 2")
    assert case_of(userbench, "-m net.py:make")["workload"] != first["workload"]
    assert "another model" in userbench("run cpu --resume latest~1", status=2).stderr


@pytest.mark.slow
def test_the_workload_covers_a_transformers_config(userbench):
    config = {"model_type": "bert", "hidden_size": 8, "num_attention_heads": 1, "vocab_size": 9}
    workloads = set()
    for layers in (1, 2):
        userbench.write("tiny/config.json", json.dumps(config | {"num_hidden_layers": layers}))
        case = case_of(userbench, "-m transformers:tiny")
        assert case["sources"] == ["tiny/config.json"]
        workloads.add(case["workload"])
    assert len(workloads) == 2


@pytest.mark.slow
@pytest.mark.parametrize("half", [0, 1])
def test_after_any_edit_a_warm_cache_gives_what_an_empty_one_gives(
    userbench, cache, monkeypatch, half
):
    """The error against eager PyTorch is zero only if the export is of the model as it is now."""
    chance = random.Random(7)
    values = dict.fromkeys(["variable", "program", "constant", "array", "source"], 1)
    edits = chance.sample([*values, "damage"], k=6)[half::2]
    for edit in ["nothing", *edits]:
        if edit in values:
            values[edit] += chance.randint(1, 3)
        for file in cache.glob("exports/*/files/model.pt") if edit == "damage" else []:
            file.write_bytes(file.read_bytes()[:-200] + bytes(200))
        for name, value in values.items():
            userbench.write(name, str(value))
        userbench.write("net.py", HIDDEN.format(**values))
        monkeypatch.setenv("variable", str(values["variable"]))
        case = case_of(userbench, "-m net.py:make --backend torchscript --accuracy")
        assert case["accuracy"]["relative_error"] < 1e-6, edit


@pytest.mark.slow
def test_a_compiled_export_is_used_again_only_for_the_same_graph(userbench, monkeypatch):
    for name in ("program", "constant", "array"):
        userbench.write(name, "1")
    userbench.write("net.py", HIDDEN.format(source=0))
    monkeypatch.setenv("variable", "1")
    command = f"run cpu {ONE_STEP} --threads 1 -m net.py:make --backend aoti --accuracy"
    userbench(command)
    assert "Exporting" not in userbench(command).stderr
    userbench.write("constant", "2")
    assert userbench.json(command)["cases"][0]["accuracy"]["relative_error"] < 1e-5


@pytest.mark.parametrize(("version", "differs"), [(1, False), (2, True)])
def test_a_workload_that_only_covers_more_is_no_difference(userbench, version, differs):
    old = summary(0, {"net": {"ms": 5, "workload": "a", "sources": ["net.py"]}})
    new = summary(1, {"net": {"ms": 5, "workload": "b", "sources": ["net.py", "sizes.json"]}})
    userbench.write("old.json", json.dumps(old | {"schema_version": version}))
    userbench.write("new.json", json.dumps(new | {"schema_version": 2}))
    assert bool(userbench.json("compare old.json new.json")["differences"]) == differs


@pytest.mark.slow
def test_the_workload_covers_the_weights_beside_an_onnx_file(userbench, onnx_python):
    script = """if True:
        import sys, numpy, onnx
        graph = "g (float[1,64] x) => (float[1,64] y) { y = MatMul(x, w) }"
        model = onnx.parser.parse_model('<ir_version: 8, opset_import: ["": 17]>' + graph)
        weight = numpy.full((64, 64), float(sys.argv[1]), "float32")
        model.graph.initializer.append(onnx.numpy_helper.from_array(weight, "w"))
        onnx.save(model, "net.onnx", save_as_external_data=True, location="w.bin")
    """
    workloads = set()
    for value in "12":
        (userbench.folder / "w.bin").unlink(missing_ok=True)
        subprocess.run([onnx_python, "-c", script, value], cwd=userbench.folder, check=True)
        case = case_of(userbench, "-m net.onnx")
        assert case["sources"] == ["w.bin"]
        workloads.add(case["workload"])
    assert len(workloads) == 2
