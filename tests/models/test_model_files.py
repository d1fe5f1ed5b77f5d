"""Models that Python PyTorch exports during the tests."""

import json
import os
import re
import runpy
import sys
import zipfile

import pytest
import torch
from support import PREFIX, QUICK, ROOT, calls

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::UserWarning"),
]

NETS = """\
import torch

def small():
    layers = torch.nn.Linear(4, 8), torch.nn.Tanh(), torch.nn.Dropout(), torch.nn.Linear(8, 3)
    return torch.nn.Sequential(*layers), torch.randn(1, 5, 4)

class Unscriptable(torch.nn.Linear):
    def forward(self, *inputs):
        return super().forward(*inputs)

def pointwise():
    return torch.nn.Tanh(), torch.randn(1, 1 << 20)

def unscriptable():
    return Unscriptable(4, 3), torch.randn(1, 4)
"""
SAME_OUTPUT = "--require-same-output --niter 1 --budget 0.1 --threshold 90000%"


class Checked(torch.nn.Module):
    """Fails unless its inputs are what the YAML asked for."""

    def __init__(self):
        super().__init__()
        self.table = torch.nn.Embedding(20, 3)

    @torch.jit.export
    def encode(self, ids, mask, given) -> dict[str, list[torch.Tensor]]:
        assert ids.shape == [2, 7] and int(ids.min()) >= 10 and int(ids.max()) < 20
        assert mask.dtype == torch.bool and bool(mask.all())
        assert torch.equal(given, torch.arange(3))
        return {"scores": [self.table(ids), mask]}


def export(userbench, arguments):
    userbench.write("nets.py", NETS)
    if ".pt2" in arguments:
        variables = os.environ | {"CXX": str(PREFIX / "bin/x86_64-conda-linux-gnu-g++")}
        userbench(f"export-model {arguments}", env=variables)
        return
    # The other formats need no compiler, and a new Python would spend seconds on its imports.
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(userbench.folder)
        patch.setattr(sys, "argv", ["engine", *arguments.split()])
        patch.setattr(sys, "path", [str(ROOT / "harness/engines/python"), *sys.path])
        runpy.run_path(str(ROOT / "harness/engines/python/__main__.py"), run_name="__main__")
    sys.modules.pop("nets", None)


def error_of(userbench, flags):
    return userbench.json(f"run cpu {flags} {QUICK}", status=3)["cases"][0]["error"]


@pytest.mark.parametrize("ending", ["pt", "ptl", "pt2"])
def test_each_format_computes_what_python_does_at_any_size(userbench, ending):
    marks = "--instrument" if ending == "pt2" else ""
    export(userbench, f"nets:small net.{ending} --dynamic batch --dynamic seq=1 {marks}")
    python = "-m nets:small --input 3x6x4"
    userbench(f"ab {SAME_OUTPUT} --control='{python}' --treatment='-m net.yaml -b 3 --dim seq=6'")

    flags = f"-m net.{ending} --input 2x5x4 -t eval,train {QUICK} --profile"
    evaluated, trained = userbench.json(f"run cpu {flags}")["cases"]
    assert (evaluated["id"], evaluated["settings"]["batch_size"]) == ("net-eval", 2)
    assert any("tanh" in name and count == 3 for name, count in calls(evaluated["profile"]).items())
    assert not any("bernoulli" in name for name in calls(evaluated["profile"]))
    if ending == "pt":
        assert (trained["parameters"], calls(trained["profile"])["optimizer"]) == (67, 3)
        assert calls(trained["profile"])["aten::bernoulli_"] == 3
    else:
        assert (trained["status"], evaluated["parameters"]) == ("unsupported", None)
    assert "check the inputs" in error_of(userbench, f"-m net.{ending} --input 2x5x9")


def test_a_yaml_describes_several_inputs_and_another_method(userbench):
    torch.jit.script(Checked()).save(userbench.write("models/checked.pt", ""))
    torch.save(torch.arange(3), userbench.folder / "models/given.pt")
    config = """\
file: checked.pt
method: encode
dims: {seq: 4}
inputs:
  - {shape: [batch, seq], dtype: int64, range: [10, 20]}
  - {shape: [batch, seq], dtype: bool, fill: 1}
  - {file: given.pt}
"""
    userbench.write("models/m.yaml", config)
    command = f"run cpu -m models/m.yaml -b 2 --dim seq=7 -t eval,train {QUICK}"
    before = userbench.json(command)["cases"][0]["workload"]
    torch.jit.script(Checked()).save(userbench.folder / "models/checked.pt")
    assert userbench.json(command)["cases"][0]["workload"] != before
    userbench.write("models/m.yaml", config.replace("encode", "encdoe"))
    assert "did you mean 'encode'?" in error_of(userbench, "-m models/m.yaml")


def test_a_step_that_would_not_really_train_is_not_reported_as_one(userbench):
    export(userbench, "nets:unscriptable traced.pt")
    cases = userbench.json(f"run cpu -m traced.yaml -t eval,train {QUICK}")["cases"]
    assert [case["status"] for case in cases] == ["ok", "unsupported"]
    torch.jit.script(torch.nn.Linear(4, 1)).save(userbench.folder / "regressor.pt")
    assert "loss: mse" in error_of(userbench, "-m regressor.pt --input 2x4 -t train")


def test_saved_inputs_keep_their_batch(userbench):
    torch.jit.script(torch.nn.Linear(4, 2)).save(userbench.folder / "net.pt")
    torch.save(torch.ones(5, 4), userbench.folder / "x.pt")
    config = userbench.write("m.yaml", "file: net.pt\ninputs: [{file: x.pt}]\n")
    assert "add 'batch_size'" in userbench("run cpu -m m.yaml", status=2).stderr
    config.write_text(config.read_text() + "batch_size: 5\n")
    userbench(f"run cpu -m m.yaml -b 5 {QUICK}")
    assert "cannot resize" in userbench("run cpu -m m.yaml -b 6", status=2).stderr


def test_a_quantized_model_runs(userbench):
    quantized = torch.ao.quantization.quantize_dynamic(torch.nn.Sequential(torch.nn.Linear(4, 4)))
    torch.jit.script(quantized).save(userbench.folder / "q.pt")
    cases = userbench.json(f"run cpu -m q.pt --input 1x4 -t eval,train {QUICK} --profile")["cases"]
    assert calls(cases[0]["profile"])["quantized::linear_dynamic"] == 3
    assert cases[1]["status"] == "unsupported"


def test_exported_weights_make_a_built_in_model_compute_what_its_twin_does(userbench):
    export(userbench, "squeezenet1_1 w.pt --weights")
    python = "--control='--engine python --weights w.pt'"
    userbench(f"ab -m squeezenet1_1 {SAME_OUTPUT} {python} --treatment='--weights w.pt'")
    assert "weights of another model" in error_of(userbench, "-m tiny.yaml --weights w.pt")
    torch.save(torch.nn.Linear(1, 1).state_dict(), userbench.folder / "ordered.pt")
    assert "dict(model.state_dict())" in error_of(userbench, "-m tiny.yaml --weights ordered.pt")


def test_a_compiled_package_obeys_the_thread_count_and_needs_no_root_folder(userbench):
    export(userbench, "nets:pointwise net.pt2")
    counts = []
    for threads in (1, 3):
        flags = f"-m net.yaml --threads {threads} --env OMP_DISPLAY_AFFINITY=true {QUICK}"
        userbench(f"run cpu {flags} --env OMP_AFFINITY_FORMAT=team=%N")
        log = (userbench.case_folder("net-eval") / "log.txt").read_text()
        counts.append(max(map(int, re.findall(r"team=(\d+)", log)), default=1))
    assert counts == [1, 3]

    # PyTorch 2.6 and 2.7 give a package no root folder.
    package = (userbench.folder / "net.pt2").rename(userbench.folder / "new.pt2")
    with zipfile.ZipFile(package) as new, zipfile.ZipFile(package.with_stem("net"), "w") as old:
        old.writestr("version", "1")
        for name in (name for name in new.namelist() if "/data/aotinductor/" in name):
            old.writestr(name.partition("/")[2], new.read(name))
    assert userbench.json(f"run cpu -m net.yaml {QUICK}")["cases"][0]["status"] == "ok"


@pytest.mark.parametrize("source", ["timm:test_vit", "transformers:./bert"])
def test_a_librarys_model_is_exported_with_inputs_that_fit(userbench, source):
    sizes = {"hidden_size": 24, "num_hidden_layers": 1, "vocab_size": 50}
    userbench.write("bert/config.json", json.dumps({"model_type": "bert", **sizes}))
    export(userbench, f"{source} net.pt")
    (case,) = userbench.json(f"run cpu -m net.yaml {QUICK} --profile")["cases"]
    assert "aten::scaled_dot_product_attention" in calls(case["profile"])


def test_a_transformers_class_gives_weights_for_its_built_in_twin(userbench):
    export(userbench, "transformers:DistilBertForMaskedLM w.pt --weights")
    userbench(f"run cpu -m hf_DistilBert --dim seq=4 --weights w.pt {QUICK}")


def rewrite(source, target, change):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))


def test_the_usual_mistakes_each_get_their_fix(userbench):
    folder, model = userbench.folder, torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.Tanh())
    torch.jit.script(model).save(folder / "good.pt")
    torch.save(model.state_dict(), folder / "state.pt")
    torch.save(model, folder / "pickled.pt")
    torch.export.save(torch.export.export(model, (torch.randn(1, 4),)), folder / "plain.pt2")
    userbench.write("cut.pt", (folder / "good.pt").read_bytes()[:900])
    userbench.write("misnamed.ptl", (folder / "good.pt").read_bytes())
    rewrite(
        folder / "good.pt",
        folder / "newer.pt",
        lambda name, data: b"99\n" if name.endswith("/version") else data,
    )
    rewrite(
        folder / "good.pt",
        folder / "custom.pt",
        lambda _, data: data.replace(b"torch.tanh(", b"ops.my.tanh("),
    )
    fixes = {
        "state.pt": "holds no code",
        "pickled.pt": "holds no code",
        "plain.pt2": "never compiled",
        "cut.pt": "is cut off",
        "misnamed.ptl": "rename it to end in .pt",
        "newer.pt": "from a newer PyTorch",
        "custom.pt": "Unknown builtin op: my::tanh",
    }
    cases = userbench.json(f"run cpu -m {','.join(fixes)} --input 1x4", status=3)["cases"]
    for case, fix in zip(cases, fixes.values(), strict=True):
        assert fix in case["error"]
    assert "add --input" in userbench("run cpu -m good.pt", status=2).stderr
    assert (
        "set it before exporting"
        in userbench("run cpu -m plain.pt2 --input 1x4 --precision bf16", status=2).stderr
    )


def test_a_tensor_that_is_cut_short_inside_a_valid_archive(userbench):
    torch.jit.script(torch.nn.Linear(64, 64)).save(userbench.folder / "whole.pt")
    with (
        zipfile.ZipFile(userbench.folder / "whole.pt") as whole,
        zipfile.ZipFile(userbench.folder / "cut.pt", "w") as cut,
    ):
        for name in whole.namelist():
            cut.writestr(name, whole.read(name)[: 100 if name.endswith("data/0") else None])
    assert "lacks 16284 bytes" in userbench("run cpu -m cut.pt --input 1x64", status=3).stdout


def test_a_file_may_be_named_like_the_first_record_of_a_package(userbench):
    torch.jit.script(torch.nn.Linear(4, 2)).save(userbench.folder / "version2.pt")
    assert (
        userbench.json(f"run cpu -m version2.pt --input 1x4 {QUICK}")["cases"][0]["status"] == "ok"
    )
