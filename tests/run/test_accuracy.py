"""--accuracy and --reference."""

import pytest
import torch
from support import QUICK

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


@pytest.mark.parametrize("mode", ["", "--in-process"])
@pytest.mark.slow
def test_a_variants_error_is_recorded_and_shown(userbench, mode):
    flags = f"-m tiny.yaml -t eval,train --precision fp32,bf16 --accuracy {QUICK} {mode}"
    printed = userbench(f"run cpu {flags}").stdout
    for case in userbench.summary()["cases"]:
        error = case["accuracy"]["relative_error"]
        assert error == 0 if case["settings"]["precision"] == "fp32" else 1e-4 < error < 0.1
        assert case["accuracy"]["values"] == 5 * case["settings"]["batch_size"]
        assert "--accuracy" in case["command"]
    assert "Rel. error" in printed
    assert userbench(f"show {userbench.summaries()[-1]}").stdout == printed


@pytest.fixture
def linear(userbench):
    """Returns what net.yaml computes."""
    model, given = torch.nn.Linear(4, 3), torch.randn(2, 4)
    torch.jit.script(model).save(userbench.folder / "net.pt")
    torch.save(given, userbench.folder / "x.pt")
    userbench.write("net.yaml", "file: net.pt\ninputs: [{file: x.pt}]\nbatch_size: 2\n")
    return model(given).detach()


def against(userbench, reference, status=0):
    command = f"run cpu -m net.yaml --reference {reference} {QUICK}"
    return userbench.json(command, status=status)["cases"][0]


@pytest.mark.slow
def test_saved_outputs_can_be_the_reference(userbench, linear):
    linear[1, 2] += 0.25
    torch.save({"scores": linear}, userbench.folder / "expected.pt")
    case = against(userbench, "expected.pt")
    assert case["accuracy"]["max_abs_error"] == pytest.approx(0.25, abs=1e-5)
    assert any("more than rounding explains" in warning for warning in case["warnings"])


@pytest.mark.slow
def test_another_model_can_be_the_reference(userbench, linear):
    torch.jit.load(userbench.folder / "net.pt")._save_for_lite_interpreter(
        str(userbench.folder / "lite.ptl")
    )
    assert against(userbench, "lite.ptl")["accuracy"]["relative_error"] < 1e-6
    torch.jit.script(torch.nn.Linear(4, 3)).save(userbench.folder / "other.pt")
    assert against(userbench, "other.pt")["accuracy"]["relative_error"] > 0.01


def test_outputs_that_cannot_be_compared_fail_the_case_and_keep_its_times(userbench, linear):
    torch.save(linear[:1], userbench.folder / "short.pt")
    assert "shape [1, 3] against [2, 3]" in against(userbench, "short.pt", status=3)["error"]
    assert "net-eval_latency" in userbench.summary()["metrics"]
