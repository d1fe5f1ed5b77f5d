"""A quantized model runs as what it is, or is refused."""

import json

import pytest
import torch
from safetensors.torch import load_file, save_file
from support import ONE_STEP

pytestmark = pytest.mark.slow
GENERATE = "run generate --prompt 4 --tokens 2 --threads 1 --niter 1 --nwarmup 0"
# torchao's weights are such wrappers: they say that they are floats, and hold integers.
WRAPPED = """\
import torch

class Wrapped(torch.Tensor):
    def __new__(cls, values):
        return torch.Tensor._make_wrapper_subclass(cls, values.shape, dtype=torch.float32)
    def __init__(self, values):
        self.held = values
    def __tensor_flatten__(self):
        return ["held"], None
    @classmethod
    def __torch_dispatch__(cls, function, types, arguments, keywords=None):
        return Wrapped(arguments[0].held)

class Net(torch.nn.Linear):
    def forward(self, x):
        return x @ self.weight.held.float()

def make():
    net = Net(4, 4)
    net.weight = torch.nn.Parameter(Wrapped(torch.ones(4, 4, dtype=torch.int8)), False)
    return net, torch.ones(1, 4)
"""


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ("config", "is quantized"),
        ("int8", "is quantized"),
        ("float8_e4m3fn", "is quantized"),
        ("layers", "too few layers"),
    ],
)
def test_a_checkpoint_that_would_run_as_another_model_is_refused(userbench, change, reason):
    import transformers

    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1, "vocab_size": 16}
    folder = userbench.folder / "saved"
    config = transformers.LlamaConfig(num_hidden_layers=2, **sizes)
    transformers.LlamaForCausalLM(config).save_pretrained(folder)
    edits = {"config": {"quantization_config": {"bits": 8}}, "layers": {"num_hidden_layers": 1}}
    (folder / "config.json").write_text(json.dumps(config.to_dict() | edits.get(change, {})))
    if change not in edits:
        tensors = load_file(folder / "model.safetensors")
        tensors["lm_head.weight"] = tensors["lm_head.weight"].to(getattr(torch, change))
        save_file(tensors, folder / "other.safetensors")
        (folder / "other.safetensors").replace(folder / "model.safetensors")
    for model in ("", "-m transformers:saved"):
        done = userbench(f"{GENERATE} --weights saved {model}", status=None)
        assert done.returncode in (2, 3) and reason in done.stdout + done.stderr


def test_weights_that_only_say_that_they_are_floats_are_not_saved_as_fp32(userbench):
    userbench.write("net.py", WRAPPED)
    command = f"run cpu -m net.py:make {ONE_STEP}"
    assert userbench.json(command)["cases"][0]["settings"]["precision"] == "int8"
    assert "already quantized" in userbench(f"{command} --precision bf16", status=3).stdout


@pytest.mark.parametrize("model", ["resnet18", "torchvision:resnet18"])
def test_the_weights_of_a_deeper_network_are_refused(userbench, model):
    import torchvision

    torch.save(dict(torchvision.models.resnet34().state_dict()), userbench.folder / "deep.pt")
    assert "too few layers" in userbench(f"run cpu -m {model} --weights deep.pt", status=3).stdout


def test_bf16_keeps_rotary_frequencies_as_from_pretrained_does(userbench):
    sizes = "hidden_size=8, intermediate_size=8, num_attention_heads=1, num_hidden_layers=1"
    userbench.write(
        "net.py",
        f"""import torch, transformers
def check(model, _):
    assert model.norm.weight.dtype == torch.bfloat16
    assert model.rotary_emb.inv_freq.dtype == torch.float32
def make():
    model = transformers.LlamaModel(transformers.LlamaConfig({sizes}))
    model.register_forward_pre_hook(check)
    return model, torch.ones(1, 4, dtype=torch.int64)
""",
    )
    (case,) = userbench.json(f"run cpu -m net.py:make --precision bf16 {ONE_STEP}")["cases"]
    assert case["status"] == "ok"


def test_int8_is_unsupported_by_a_pytorch_without_its_tensors(userbench):
    make = "def make():\n    return torch.nn.Linear(4, 4), torch.ones(1, 4)\n"
    userbench.write("net.py", f"import torch\ndel torch.qint8\n{make}")
    (case,) = userbench.json("run cpu -m net.py:make --precision int8", status=3)["cases"]
    assert case["status"] == "unsupported" and "has no qint8 tensors" in case["error"]
