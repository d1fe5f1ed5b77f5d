"""scripts/python_worker.py, driven by the real supervisor."""

import pytest
from support import ROOT, load

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("huge_pages")]

PYTHON = f"--worker {ROOT}/scripts/python_worker.py"
ONE_STEP = "--nwarmup 0 --niter 1"

NETS = """\
import torch

def bare():
    return torch.nn.Linear(4, 3)

def with_inputs():
    return torch.nn.Bilinear(4, 2, 3), (torch.randn(1, 4), torch.randn(1, 2))
"""


def test_python_and_native_resnet_compute_the_same_in_a_live_comparison(userbench):
    flags = "-m resnet18 --niter 1 --budget 0.1 --threshold 900% --require-same-output"
    result = userbench.json(f"ab {flags} --control='{PYTHON}'")
    assert result["control"]["environ"]["frontend"].startswith("Python 3")
    assert len(result["rows"][0]["pairs"]) == 2


def test_a_callable_is_timed_trained_and_profiled(userbench):
    userbench.write("nets.py", NETS)
    flags = f"-m nets:bare --input 5x4 -t train {ONE_STEP} --profile-shapes"
    (case,) = userbench.json(f"run cpu {PYTHON} {flags}")["cases"]
    assert (case["id"], case["parameters"], case["settings"]["batch_size"]) == (
        "nets.bare-train",
        15,
        5,
    )
    calls = {(row["name"], row["shapes"]): row["calls"] for row in case["profile"]["rows"]}
    assert calls["aten::linear", "[[5, 4], [3, 4], [3]]"] == calls["backward", "[]"] == 3
    events = load(userbench.case_folder(case["id"]) / "trace/trace.json")["traceEvents"]
    assert {event["name"] for event in events} >= {f"ProfilerStep#{n}" for n in (1, 2, 3)}


@pytest.mark.parametrize(
    ("model", "name", "parameters"),
    [
        ("lib/nets.py:with_inputs", "nets.with_inputs", 27),
        ("squeezenet1_1", "squeezenet1_1", 1_235_496),
        ("hf_DistilBert --dim seq=4", "hf_DistilBert", 66_985_530),
        ("timm_vision_transformer", "timm_vision_transformer", 22_050_664),
        ("squeezenet1_0", "squeezenet1_0", 1_248_424),
        ("timm:vit_small_patch16_224", "vit_small_patch16_224", 22_050_664),
        ("transformers:albert_config", "albert_config", 5_136),
    ],
)
def test_models_by_name(userbench, model, name, parameters):
    userbench.write("lib/nets.py", NETS)
    sizes = (
        '"hidden_size": 8, "embedding_size": 8, "intermediate_size": 8, "num_attention_heads": 2'
    )
    userbench.write(
        "albert_config/config.json", f'{{"model_type": "albert", "vocab_size": 50, {sizes}}}'
    )
    (case,) = userbench.json(f"run cpu {PYTHON} -m {model} -b 2 {ONE_STEP}")["cases"]
    assert (case["id"], case["parameters"]) == (f"{name}-eval", parameters)


def test_mistakes_name_their_fix(userbench):
    userbench.write("nets.py", NETS)
    printed = userbench(f"run cpu {PYTHON} -m nets:bare,nets:absent", status=3).stdout
    assert "add --input" in printed
    assert "nets defines no 'absent'" in printed
    assert "add --worker" in userbench("run cpu -m nets:bare", status=2).stderr
