"""Which module, which line, how many FLOPs and how much memory."""

import re

import pytest
import torch
import torchvision
from support import BIN, QUICK, ROOT, calls, load, steady_the_steps
from torch.utils.flop_counter import FlopCounterMode

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::UserWarning")

ONE_STEP = "--nwarmup 1 --niter 1 --profile-iters 3"


class Block(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = torch.nn.Linear(4, 4)

    def forward(self, x):
        return torch.tanh(self.fc(x))


class TwoLists(torch.nn.Module):
    """TorchScript's frames call both of its blocks just "0"."""

    def __init__(self):
        super().__init__()
        self.encoder = torch.nn.ModuleList([Block()])
        self.decoder = torch.nn.ModuleList([Block()])

    def forward(self, x):
        for block in self.encoder:
            x = block(x)
        for block in self.decoder:
            x = block(x)
        return x


class Products(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.down = torch.nn.Conv2d(3, 4, 3, stride=2, padding=2, dilation=2)
        self.up = torch.nn.ConvTranspose2d(4, 5, 4, stride=2)
        self.line = torch.nn.Conv1d(5, 6, 3)

    def forward(self, x):
        x = self.line(self.up(self.down(x)).flatten(2))
        return (x @ x.transpose(1, 2)).sum(1)


def profile_of(userbench, flags):
    (case,) = userbench.json(f"run cpu {flags} {ONE_STEP}")["cases"]
    return load(userbench.case_folder(case["id"]) / "profile.json")


def places(profile, name):
    return {(row["phase"], row["module"]) for row in profile["rows"] if row["name"] == name}


@pytest.mark.slow
def test_nearly_all_of_resnet50_belongs_to_torchvisions_modules(userbench):
    printed = userbench(
        f"run cpu -m resnet50 -t train -b 2 --threads 1 --group-by module {ONE_STEP}"
    ).stdout
    assert "      layer1.0.conv1 (Conv2d)" in printed
    assert "    layer1.0 (Bottleneck)" in printed
    folder = userbench.case_folder("resnet50-train")
    profile = load(folder / "profile.json")
    modules = torchvision.models.resnet50().named_modules()
    convolutions = {name for name, module in modules if isinstance(module, torch.nn.Conv2d)}
    assert places(profile, "aten::conv2d") == {("forward", name) for name in convolutions}
    assert places(profile, "aten::convolution_backward") == {("backward", n) for n in convolutions}
    for phase in ("forward", "backward"):
        rows = [row for row in profile["rows"] if row["phase"] == phase and "::" in row["name"]]
        owned = sum(row["self_us"] for row in rows if row["module"])
        assert owned >= 0.95 * sum(row["self_us"] for row in rows)

    events = load(folder / "trace/trace.json")["traceEvents"]
    spans = [event for event in events if event["name"] == "layer1.0.conv1 (Conv2d)"]
    forward, backward = spans
    ends = {kind: {e["id"]: e["ts"] for e in events if e["ph"] == kind} for kind in "sf"}
    (arrow,) = (n for n, ts in ends["s"].items() if 0 <= ts - forward["ts"] < forward["dur"])
    assert ends["f"][arrow] == backward["ts"]


@pytest.mark.parametrize(("ending", "test"), [("pt", "train"), ("ptl", "eval")])
def test_scripted_models_have_their_modules_and_source_lines(userbench, ending, test):
    scripted = torch.jit.script(TwoLists())
    scripted.save(userbench.folder / "net.pt")
    scripted._save_for_lite_interpreter(
        str(userbench.folder / "net.ptl"), _save_mobile_debug_info=True
    )
    flags = f"-m net.{ending} --input 2x4 -t {test} --group-by module --profile-stack"
    profile = profile_of(userbench, flags)
    assert places(profile, "aten::addmm") == {("forward", f"{n}coder.0.fc") for n in ("en", "de")}
    assert places(profile, "aten::tanh") == {("forward", f"{n}coder.0") for n in ("en", "de")}
    if test == "train":
        assert places(profile, "aten::mm") == {("backward", f"{n}coder.0.fc") for n in ("en", "de")}
    line = Block.forward.__code__.co_firstlineno + 1
    stack = next(row["stack"] for row in profile["rows"] if row["name"] == "aten::tanh")
    assert stack[0] == f"test_attribution.py({line}): forward (Block)"
    assert stack[1].endswith("forward (TwoLists)")


def test_a_lite_model_without_debug_information_has_the_same_operators(userbench):
    scripted = torch.jit.script(TwoLists())
    for name, debug in (("with", True), ("bare", False)):
        path = str(userbench.folder / f"{name}.ptl")
        scripted._save_for_lite_interpreter(path, _save_mobile_debug_info=debug)
    flags = "--input 2x4 --group-by module"
    assert calls(profile_of(userbench, f"-m with.ptl {flags}")) == calls(
        profile_of(userbench, f"-m bare.ptl {flags}")
    )
    table = (userbench.case_folder("bare-eval") / "profile.txt").read_text()
    assert re.search("aten::tanh .* Model was not saved with debug information", table)
    assert "_save_mobile_debug_info=True" in table
    assert "wall time" in table


def test_a_format_that_hides_its_modules_says_so(userbench):
    torch.jit.freeze(torch.jit.script(TwoLists().eval())).save(userbench.folder / "frozen.pt")
    for model in ("frozen.pt --input 2x4", "tiny.yaml --backend torchscript"):
        assert (
            "hides its modules" in userbench(f"run cpu -m {model} --group-by module {QUICK}").stdout
        )


def test_convolutions_that_optimize_for_inference_hides_are_mentioned(userbench):
    command = f"run cpu -m tiny.yaml --backend torchscript --profile {QUICK}"
    assert "--no-ofi shows them" in userbench(command).stdout
    assert "--no-ofi shows them" not in userbench(f"{command} --no-ofi").stdout


@pytest.mark.slow
def test_kinetos_peak_does_not_grow_over_gaps(userbench):
    def peak(source):
        flags = f"--profile-memory --profile-iters 2,4,5,8 --profiler {source}"
        (case,) = userbench.json(f"run cpu -m mlp -b 2 -t train {QUICK} {flags}")["cases"]
        return case["profile"]["peak"]["bytes"]

    assert peak("kineto") == pytest.approx(peak("native"), rel=0.01)


@pytest.mark.slow
def test_native_stacks_have_the_models_frames_and_no_others(userbench):
    profile = profile_of(userbench, "-m tiny.yaml -t train --profile-stack")
    stacks = {name: [] for name in ("aten::conv2d", "aten::convolution_backward")}
    for row in profile["rows"]:
        stacks.get(row["name"], []).append(row["stack"])
    assert sorted(stacks["aten::conv2d"]) == sorted(stacks["aten::convolution_backward"])
    frames = {frame for stack in stacks["aten::conv2d"] for frame in stack}
    assert {re.sub(r"\(\d+\)", "", frame) for frame in frames} == {
        "blocks.cpp: forward (Affine)",
        "resnet.cpp: forward (ResidualBlock)",
        "layer.cpp: forward (Sequence)",
        "network.cpp: run (FeedForward)",
    }

    plugin = f"--plugin {BIN}/example-plugin.so -m gated_mlp --input 2x256 --profile-stack=2"
    rows = profile_of(userbench, plugin)["rows"]
    inner, outer = next(row["stack"] for row in rows if row["name"] == "aten::addmm")
    assert inner.endswith("forward (Linear)")
    assert re.fullmatch(r"plugin.cpp\(\d+\): forward \(GatedMlp\)", outer)


@pytest.mark.parametrize("source", ["native", "kineto"])
@pytest.mark.parametrize("name", ["resnet18", "products"])
def test_flops_agree_with_the_flop_counter(userbench, name, source):
    model = torchvision.models.resnet18() if name == "resnet18" else Products()
    with FlopCounterMode(display=False) as counter:
        model(torch.ones(2, 3, 32, 32)).sum().backward()
    torch.jit.script(Products()).save(userbench.folder / "products.pt")
    chosen = (
        "resnet18 -b 2 --dim image=32" if name == "resnet18" else "products.pt --input 2x3x32x32"
    )
    rows = profile_of(userbench, f"-m {chosen} -t train --profile-flops --profiler {source}")[
        "rows"
    ]
    assert sum(row["flops"] or 0 for row in rows) == counter.get_total_flops()
    assert next(row["flops"] for row in rows if row["name"] == "aten::empty") is None


def test_fused_attention_is_counted_forward_and_backward(userbench):
    config = "architecture: vit\ninputs: [{shape: [batch, 3, 8, 8]}]\nparameters: "
    userbench.write("v.yaml", config + "{layers: 1, width: 16, heads: 2, hidden: 8, patch: 4}")
    rows = profile_of(userbench, "-m v.yaml -t train -b 3 --profile-flops")["rows"]
    product = 2 * 3 * 5 * 5 * 16
    assert sorted(row["flops"] for row in rows if "flash" in row["name"] and row["flops"]) == [
        2 * product,
        5 * product,
    ]


def test_the_peak_is_the_weights_the_input_and_two_activations(userbench):
    config = "architecture: mlp\ninputs: [{shape: [batch, 100]}]\nbatch_size: 50\nparameters: "
    userbench.write("m.yaml", config + "{hidden: [3000, 2000], classes: 10}")
    weights = 101 * 3000 + 3001 * 2000 + 2001 * 10
    assert profile_of(userbench, "-m m.yaml --profile-memory")["peak"] == {
        "bytes": 4 * (weights + 50 * (100 + 3000 + 2000)),
        "name": "aten::linear",
        "module": "layers.2",
    }
    events = load(userbench.case_folder("m-eval") / "trace/trace.json")["traceEvents"]
    assert max(e["args"]["bytes"] for e in events if e["ph"] == "C") == 4 * (weights + 50 * 5100)


@pytest.mark.parametrize("model", ["tiny.yaml", "bert.yaml --dim seq=8 -b 1"])
@pytest.mark.slow
def test_kineto_and_the_recorder_agree_on_counts_and_modules(userbench, model):
    # These two sizes change no operator, and would only make the test slow.
    distilbert = (ROOT / "configs/models/hf_DistilBert.yaml").read_text()
    userbench.write("bert.yaml", distilbert.replace("30522", "300").replace("3072", "64"))

    def rows(source):
        flags = f"-m {model} -t train --group-by module --profile-shapes --profiler {source}"
        profile = profile_of(userbench, flags)
        shown = [(r["name"], r["calls"], r["shapes"], r["module"]) for r in profile["rows"]]
        return sorted(map(str, shown)) if model == "tiny.yaml" else calls(profile)

    assert rows("kineto") == rows("native")


@pytest.mark.slow
def test_compare_and_ab_name_the_module_behind_a_change(userbench):
    config = "name: m\narchitecture: mlp\ninputs: [{shape: [batch, 256]}]\nbatch_size: 64\n"
    for name, classes in (("a", 10), ("b", 20000)):
        userbench.write(
            f"{name}.yaml", config + f"parameters: {{hidden: [256, 256], classes: {classes}}}"
        )
        steps = "--nwarmup 3 --niter 30 --profile-iters 33-62"  # too many for one stall to decide
        userbench(f"run cpu -m {name}.yaml --threads 1 {steps} --json {name}.json")
        steady_the_steps(userbench.folder / f"{name}.json")
    live = "ab --threads 1 --niter 9 --control='-m a.yaml' --treatment='-m b.yaml'"
    for command in ("compare a.json b.json", live):
        row = userbench.json(command, status=1)["rows"][0]
        assert (row["causes"][0]["name"], row["causes"][0]["module"]) == ("aten::addmm", "layers.4")
