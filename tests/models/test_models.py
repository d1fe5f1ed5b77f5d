"""The native models and their steps, against Python's."""

import re
import subprocess

import pytest
import reference_models
import timm
import torch
import torchvision
import transformers
from support import BIN, ROOT

pytestmark = pytest.mark.slow

RESNETS = {
    "resnet18": 11_689_512,
    "resnet50": 25_557_032,
    "resnet152": 60_192_808,
    "resnext50_32x4d": 25_028_904,
}
WITH_TWINS = RESNETS | {
    "alexnet": 61_100_840,
    "vgg16": 138_357_544,
    "squeezenet1_1": 1_235_496,
    "densenet121": 7_978_856,
    "mobilenet_v2": 3_504_872,
    "mobilenet_v3_large": 5_483_032,
    "mnasnet1_0": 4_383_312,
    "shufflenet_v2_x1_0": 2_278_604,
    "timm_vision_transformer": 22_050_664,
    "hf_Bert": 109_514_298,
    "hf_DistilBert": 66_985_530,
    "hf_GPT2": 124_439_808,
}
PARAMETERS = WITH_TWINS | {
    "nanogpt": 124_475_904,
    "dcgan": 2_765_568,
    "dlrm": 514_499_137,
    "pytorch_unet": 17_267_458,
    "phlippe_resnet": 272_378,
    "mlp": 8_344_552,
}

SMALL_INPUTS = {
    r"image: 224": "image: 64",
    r"seq: .*": "seq: 9}",
    r"height: .*": "height: 37, width: 50}",
    r"1000000": "1000",
}
# Where the full size would only make a test slow.
FEWER_WEIGHTS = {
    r"layers: 12": "layers: 2",
    r"hidden: 4096": "hidden: 64",
    r"\b(30522|50257|50304)": "300",
}


def probe(folder, name, test, weights=None, steps=1, edits=SMALL_INPUTS):
    """Every tensor, gradient and loss of the native model after some steps."""
    config = (ROOT / f"configs/models/{name}.yaml").read_text()
    for pattern, replacement in edits.items():
        config = re.sub(pattern, replacement, config)
    (folder / "model.yaml").write_text(config)
    command = [BIN / "model-probe", "model.yaml", test, str(steps), "after.pt"]
    if weights is not None:
        torch.save(weights, folder / "weights.pt")
        command.append("weights.pt")
    subprocess.run(command, cwd=folder, check=True)
    tensors = torch.load(folder / "after.pt", weights_only=False)
    for large in folder.glob("*.pt"):
        large.unlink()
    return tensors


def twin_of(name):
    """With no weight left at a value, such as 0 or 1, that could hide a mix-up, and with
    activations that keep their size, so that the output depends on every layer."""
    torch.manual_seed(7)
    if name == "timm_vision_transformer":
        twin = timm.create_model("vit_small_patch16_224", img_size=64)
    elif name == "hf_GPT2":
        twin = transformers.GPT2LMHeadModel(transformers.GPT2Config())
    elif name.startswith("hf_"):
        config = transformers.AutoConfig.for_model(name.removeprefix("hf_").lower())
        twin = transformers.AutoModelForMaskedLM.from_config(config)
    else:
        twin = torchvision.models.get_model(name)
    for key, tensor in twin.state_dict().items():
        if tensor.dim() == 4:
            torch.nn.init.kaiming_normal_(tensor)
        elif tensor.dim() == 1:
            tensor.uniform_(*((-0.1, 0.1) if key.endswith(("bias", "mean")) else (0.6, 0.9)))
    return twin


def weights_of(twin):
    """A tied weight has only its first name."""
    unique = dict(twin.named_parameters()) | dict(twin.named_buffers())
    return {key: tensor for key, tensor in twin.state_dict().items() if key in unique}


def inputs_of(tensors):
    return [tensors[key] for key in sorted(tensors) if key.startswith("input.")]


def assert_same(ours, theirs):
    """Within rounding of the largest value, as the two may sum in another order."""
    scale = theirs.abs().max().item()
    torch.testing.assert_close(ours, theirs, rtol=0, atol=1e-4 * scale)


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    # Sums are then taken in one order, and deep gradients agree closely.
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    torch.set_num_threads(1)


@pytest.mark.parametrize("name", WITH_TWINS)
def test_eval_matches_the_twin(tmp_path, name):
    twin = twin_of(name).eval()
    ours = probe(tmp_path, name, "eval", weights_of(twin))
    assert set(ours) == {*weights_of(twin), "input.0", "output.0"}
    with torch.no_grad():
        theirs = twin(ours["input.0"])
    theirs = getattr(theirs, "logits", theirs)
    assert_same(ours["output.0"], theirs)
    assert (theirs[0] - theirs[1]).abs().max() > 1e-3 * theirs.abs().max()


@pytest.mark.parametrize("name", ["mlp", "phlippe_resnet", "pytorch_unet", "dcgan", "dlrm"])
def test_eval_matches_a_plain_definition(tmp_path, name):
    # Trained weights, unlike fresh ones, have batch norms that do something.
    trained = probe(tmp_path, name, "train", steps=2)
    fresh = probe(tmp_path, name, "eval")
    weights = {key: trained[key] for key in fresh if not key.startswith(("input.", "output."))}
    ours = probe(tmp_path, name, "eval", weights)
    assert_same(ours["output.0"], getattr(reference_models, name)(ours, *inputs_of(ours)))


def test_nanogpt_generates_likely_tokens_from_the_plain_definitions_logits(tmp_path):
    ours = probe(tmp_path, "nanogpt", "eval", edits=SMALL_INPUTS | {"layers: 12": "layers: 2"})
    logits, tokens = ours["output.0"], ours["output.1"]
    assert tokens.shape == (2, 9 + 32)
    assert torch.equal(tokens[:, :9], ours["input.0"])
    assert_same(logits, reference_models.nanogpt(ours, tokens[:, :-1]))
    assert (logits.topk(200).indices == tokens[:, -1:]).any(1).all()


def test_training_lowers_the_loss_of_dcgans_discriminator(tmp_path):
    # The generator's rises as it does, so their sum has no direction.
    first, last = (probe(tmp_path, "dcgan", "train", steps=steps)["output.0"] for steps in (1, 6))
    assert -last[:, :2].log().mean() < -first[:, :2].log().mean()


def test_each_of_dcgans_networks_gets_only_its_own_gradient(tmp_path):
    ours = probe(tmp_path, "dcgan", "train", edits={"lr: 0.0002": "lr: 0"})
    learnt = [key.removesuffix(".grad") for key in ours if key.endswith(".grad")]
    weights = ours | {key: ours[key].clone().requires_grad_() for key in learnt}
    real, noise = inputs_of(ours)
    fake = reference_models.dcgan_generator(weights, noise)
    on_real, on_fake = (reference_models.dcgan(weights, x, training=True) for x in (real, fake))
    losses = {
        "discriminator": -(on_real.log() + (1 - on_fake).log()).mean() / 3,
        "generator": -on_fake.log().mean() / 3,
    }
    for key in learnt:
        (gradient,) = torch.autograd.grad(
            losses[key.split(".")[0]], weights[key], retain_graph=True
        )
        assert_same(ours[f"{key}.grad"], gradient)
    assert sum(ours[key].numel() for key in learnt) == 2_765_568 + 3_576_704


@pytest.mark.parametrize("name", RESNETS)
def test_a_train_step_matches_torchvision(tmp_path, name):
    twin = twin_of(name)
    ours = probe(tmp_path, name, "train", weights_of(twin))
    output = twin(ours["input.0"])
    torch.nn.functional.cross_entropy(output, ours["target"]).backward()
    torch.optim.Adam(twin.parameters()).step()

    torch.testing.assert_close(ours["output.0"], output)
    for key, parameter in twin.named_parameters():
        torch.testing.assert_close(ours[f"{key}.grad"], parameter.grad)
    for key, updated in twin.state_dict().items():
        torch.testing.assert_close(ours[key], updated)


@pytest.mark.parametrize("kind", [torch.optim.Adam, torch.optim.AdamW])
def test_several_steps_of_adam_match_pythons(tmp_path, kind):
    optimizer = f"{{name: {kind.__name__}, lr: 0.01, weight_decay: 0.1, betas: [0.8, 0.9]}}"
    edits = {r"optimizer: \{.*?\}": f"optimizer: {optimizer}"}
    fresh, ours = (probe(tmp_path, "mlp", test, steps=3, edits=edits) for test in ("eval", "train"))
    weights = {key: fresh[key].requires_grad_() for key in fresh if f"{key}.grad" in ours}
    theirs = kind(weights.values(), lr=0.01, weight_decay=0.1, betas=(0.8, 0.9))
    for _ in range(3):
        theirs.zero_grad()
        output = reference_models.mlp(weights, ours["input.0"])
        torch.nn.functional.cross_entropy(output, ours["target"]).backward()
        theirs.step()
    for key, weight in weights.items():
        torch.testing.assert_close(ours[key], weight)


@pytest.mark.parametrize(
    "name", sorted(PARAMETERS.keys() - {"resnet152", "resnext50_32x4d", "dcgan"})
)
def test_training_lowers_the_loss(tmp_path, name):
    ours = probe(tmp_path, name, "train", steps=6, edits=SMALL_INPUTS | FEWER_WEIGHTS)
    assert min(ours["loss.4"], ours["loss.5"]) < ours["loss.0"]


@pytest.mark.parametrize(
    "name", [name for name in WITH_TWINS if not name.startswith(("hf_", "vgg"))]
)
def test_untrained_activations_stay_far_from_overflow_and_denormals(tmp_path, name):
    # The probe checks the input of every layer.
    assert 1e-6 < probe(tmp_path, name, "eval")["output.0"].abs().max() < 1e12


def test_the_seeded_weights_are_those_of_torchvision_with_that_seed(tmp_path):
    ours = probe(tmp_path, "resnet50", "eval")
    torch.manual_seed(1337)
    for key, tensor in torchvision.models.resnet50().state_dict().items():
        torch.testing.assert_close(ours[key], tensor)


@pytest.mark.early
def test_every_model_runs_with_torchbenchs_parameter_count(userbench):
    small = "--dim seq=4 --dim height=32 --dim width=32"
    cases = userbench.json(f"run cpu -b 1 --nwarmup 0 --niter 1 {small}")["cases"]
    counts = {case["settings"]["model"]: case["parameters"] for case in cases}
    assert counts == PARAMETERS | {"llama_135m": 134_515_008}  # as transformers counts it


def test_a_sequence_longer_than_the_positions_names_the_fix(userbench):
    printed = userbench("run cpu -m hf_DistilBert --dim seq=513", status=3).stdout
    assert "lower --dim seq" in printed
