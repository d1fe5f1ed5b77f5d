"""The native models and their steps, against torchvision's."""

import subprocess

import pytest
import torch
import torchvision
from support import BIN, ROOT

PARAMETERS = {
    "resnet18": 11_689_512,
    "resnet50": 25_557_032,
    "resnet152": 60_192_808,
    "resnext50_32x4d": 25_028_904,
}


def probe(folder, name, test, weights=None):
    """Every tensor and gradient of the native model after one step."""
    config = (ROOT / f"configs/models/{name}.yaml").read_text().replace("224", "64")
    (folder / "model.yaml").write_text(config)
    command = [BIN / "model-probe", "model.yaml", test, "2", "after.pt"]
    if weights is not None:
        torch.save(dict(weights), folder / "weights.pt")
        command.append("weights.pt")
    subprocess.run(command, cwd=folder, check=True)
    return torch.load(folder / "after.pt", weights_only=False)


def twin_of(name):
    """With no weight left at a value, such as 0 or 1, that could hide a mix-up."""
    torch.manual_seed(7)
    twin = torchvision.models.get_model(name)
    for tensor in twin.state_dict().values():
        if tensor.dim() == 1:
            tensor.uniform_(0.3, 0.7)
    return twin


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    # Sums are then taken in one order, and deep gradients agree closely.
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    torch.set_num_threads(1)


@pytest.mark.parametrize("name", PARAMETERS)
def test_eval_matches_torchvision(tmp_path, name):
    twin = twin_of(name).eval()
    ours = probe(tmp_path, name, "eval", twin.state_dict())
    assert set(ours) == {*twin.state_dict(), "input.0", "output"}
    with torch.no_grad():
        torch.testing.assert_close(ours["output"], twin(ours["input.0"]))


@pytest.mark.parametrize("name", PARAMETERS)
def test_a_train_step_matches_torchvision(tmp_path, name):
    twin = twin_of(name)
    ours = probe(tmp_path, name, "train", twin.state_dict())
    output = twin(ours["input.0"])
    torch.nn.functional.cross_entropy(output, ours["target"]).backward()
    torch.optim.Adam(twin.parameters()).step()

    torch.testing.assert_close(ours["output"], output)
    for key, parameter in twin.named_parameters():
        torch.testing.assert_close(ours[f"{key}.grad"], parameter.grad)
    for key, updated in twin.state_dict().items():
        torch.testing.assert_close(ours[key], updated)


def test_the_seeded_weights_are_those_of_torchvision_with_that_seed(tmp_path):
    ours = probe(tmp_path, "resnet50", "eval")
    torch.manual_seed(1337)
    for key, tensor in torchvision.models.resnet50().state_dict().items():
        torch.testing.assert_close(ours[key], tensor)


def test_every_model_runs_with_torchbenchs_parameter_count(userbench):
    cases = userbench.json("run cpu -b 1 --nwarmup 0 --niter 1")["cases"]
    assert {case["settings"]["model"]: case["parameters"] for case in cases} == PARAMETERS
