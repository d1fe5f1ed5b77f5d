"""Libraries of C++ models and operators."""

import subprocess

import pytest
import torch
from support import BIN, QUICK, ROOT

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

EXAMPLE = BIN / "example-plugin.so"
GATED = "-m gated_mlp --input 4x256"


def error_of(userbench, flags):
    return userbench.json(f"run cpu {flags} {QUICK}", status=3)["cases"][0]["error"]


def test_the_examples_model_runs_and_trains(userbench):
    flags = f"--plugin {EXAMPLE} {GATED} -t eval,train --profile {QUICK}"
    evaluated, trained = userbench.json(f"run cpu {flags}")["cases"]
    assert evaluated["parameters"] == 2 * 256 + 257 * 2048 + 1025 * 10
    assert "aten::silu_backward" in {row["name"] for row in trained["profile"]["rows"]}
    (again,) = userbench.json(trained["command"].removeprefix("userbench "))["cases"]
    assert (again["id"], again["workload"]) == ("gated_mlp-train", trained["workload"])


def test_a_suite_and_a_model_yaml_can_name_a_plugins_model(userbench):
    userbench.write("wide.yaml", "source: gated_mlp\ninputs: [{shape: [batch, 7, 256]}]\n")
    userbench.write("s.yaml", f"models: {{wide.yaml: {{plugin: {EXAMPLE}, precision: bf16}}}}\n")
    assert userbench.json(f"run cpu -c s.yaml {QUICK}")["cases"][0]["id"] == "wide-eval"
    assert "--plugin adds others" in error_of(userbench, "-m wide.yaml")


def test_a_plugins_operator_lets_a_torchscript_file_load(userbench):
    class Gate(torch.nn.Module):
        def forward(self, x):
            return torch.ops.example.swiglu(x)

    torch.ops.load_library(EXAMPLE)
    torch.jit.script(Gate()).save(userbench.folder / "gate.pt")
    assert "with --plugin" in error_of(userbench, "-m gate.pt --input 2x8")
    flags = f"-m gate.pt --input 2x8 --plugin {EXAMPLE} --profile {QUICK}"
    assert "example::swiglu" in userbench(f"run cpu {flags}").stdout


@pytest.mark.usefixtures("installed_environments")
def test_one_for_another_libtorch_is_refused_by_name(userbench):
    mark = b"userbench plugin for LibTorch "
    userbench.write("old.so", EXAMPLE.read_bytes().replace(mark + b"2", mark + b"1"))
    assert "old.so was built for LibTorch 1." in error_of(userbench, f"--plugin old.so {GATED}")

    # One small header from each folder that the script must give the compiler.
    headers = ("userbench/schedule.hpp", "c10/macros/Macros.h", "torch/version.h")
    source = "".join(f"#include <{header}>\n" for header in headers)
    userbench.write("gone.cpp", source + "namespace at { void gone(); } void use() { at::gone(); }")
    command = [ROOT / "scripts/build_plugin", "gone.cpp", "gone.so"]
    subprocess.run(command, cwd=userbench.folder, check=True)
    assert "gone.so was built for another LibTorch" in error_of(
        userbench, "--plugin gone.so -m mlp"
    )


def test_mistakes_name_their_fix(userbench):
    plugin = f"--plugin {EXAMPLE}"
    assert "did you mean 'gated_mlp'" in error_of(userbench, f"{plugin} -m gated_mpl --input 1x4")
    assert "does not take 2 tensors" in error_of(userbench, f"{plugin} {GATED} --input 4x1")
    assert "add --input" in userbench(f"run cpu {plugin} -m gated_mlp", status=2).stderr
    assert "cannot load the plugin" in error_of(userbench, f"--plugin tiny.yaml {GATED}")
    assert "absent.so" in userbench(f"run cpu --plugin absent.so {GATED}", status=2).stderr
