"""What a profile and the variants make of a Python model, against PyTorch's own figures."""

import collections
import runpy

import pytest
import torch
from support import ONE_STEP, QUICK, calls, load
from torch.utils.flop_counter import FlopCounterMode

pytestmark = pytest.mark.slow

# What the model `Watched` prints with and without hooks and a profiler.
ON, OFF = "True True", "False False"

NET = """\
import sys, torch
from torch import nn

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Conv2d(3, 8, 3)
        self.blocks = nn.ModuleList(nn.Conv2d(8, 8, 1) for _ in range(2))

    def forward(self, x):
        x = self.stem(x)
        for block in self.blocks:
            x = block(x)
        return x.mean((2, 3))

def make():
    return Net(), torch.randn(2, 3, 12, 12)

class Watched(Net):
    def forward(self, x):
        is_watched = bool(nn.modules.module._global_forward_hooks or sys.gettrace())
        print("watched", is_watched, torch.autograd._profiler_enabled())
        return super().forward(x)

class Styled(Net):
    def forward(self, x):
        y = super().forward(x)
        layout = x.is_contiguous(memory_format=torch.channels_last)
        modes = torch.is_inference_mode_enabled(), torch.get_num_threads()
        print("style", x.dtype, y.dtype, layout, *modes)
        return y

def in_bf16():
    return Net().bfloat16(), torch.randn(2, 3, 12, 12).bfloat16()

def changing_shapes():
    return {"model": nn.Tanh(), "data": [torch.ones(4, 8)] * 2 + [torch.ones(4, 8, 2)]}
"""


@pytest.fixture
def run(userbench):
    userbench.write("net.py", NET)
    return lambda flags: userbench.json(f"run cpu -m net.py:{flags}")["cases"]


def log_lines(userbench, case, start):
    log = (userbench.case_folder(case["id"]) / "log.txt").read_text()
    return [line.removeprefix(start) for line in log.splitlines() if line.startswith(start)]


def test_calls_and_flops_equal_pytorchs_own(userbench, run):
    # PyTorch chooses a convolution's kernel by the number of threads.
    threads = f"--threads {torch.get_num_threads()}"
    (case,) = run(f"make {ONE_STEP} {threads} --profile-flops --group-by module")
    model, x = runpy.run_path(str(userbench.folder / "net.py"))["make"]()
    with torch.no_grad(), torch.profiler.profile() as profiler:
        model(x)
    ours = calls(case["profile"])
    assert {name: count for name, count in ours.items() if name.startswith("aten::")} == {
        row.key: 3 * row.count for row in profiler.key_averages() if row.key.startswith("aten::")
    }
    with FlopCounterMode(display=False) as counter:
        model(x)
    flops = collections.Counter()
    for row in case["profile"]["rows"]:
        flops[row["module"]] += row["flops"] or 0
    for path in ("stem", "blocks.0", "blocks.1"):
        assert flops[path] == 3 * sum(counter.get_flop_counts()[f"Net.{path}"].values())
    assert case["profile"]["modules"] == {
        path: type(module).__name__ for path, module in model.named_modules()
    }


def test_backward_has_the_module_and_the_source_line_of_its_forward(userbench, run):
    (case,) = run(f"make -t train {ONE_STEP} --profile-stack")
    rows = [row for row in case["profile"]["rows"] if row["name"] == "aten::convolution_backward"]
    assert {row["module"] for row in rows} == {"stem", "blocks.0", "blocks.1"}
    rows = load(userbench.case_folder(case["id"]) / "profile.json")["rows"]
    for name in ("aten::conv2d", "aten::convolution_backward"):
        stacks = {row["stack"][-1]: row for row in rows if row["name"] == name}
        assert {frame: row["calls"] for frame, row in stacks.items()} == {
            "net.py(11): Net.forward": 3,
            "net.py(13): Net.forward": 6,
        }
        assert all(row["stack"][-2].endswith("): Conv2d.forward") for row in stacks.values())


def test_only_the_chosen_steps_have_hooks_or_a_profiler(userbench, run):
    (case,) = run(f"Watched --input 1x3x4x4 {QUICK} --profile-iters 0,2 --profile-stack")
    # The last three come after the timed steps, and give Python's times without stacks.
    assert log_lines(userbench, case, "watched ") == [ON, OFF, ON, OFF, OFF, OFF, ON, ON, ON]
    assert case["profile"]["steps"] == [0, 2]


@pytest.mark.parametrize(("test", "between"), [("eval", [OFF]), ("train", [])])
def test_a_short_eval_step_runs_once_before_each_recording(userbench, run, test, between):
    (case,) = run(f"Watched --input 1x3x4x4 -t {test} --nwarmup 2 --niter 3 --profile")
    assert log_lines(userbench, case, "watched ")[-len(between) - 2 :] == [ON, *between, ON]
    assert case["profile"]["steps"] == [5, 6, 7]


def test_a_trace_past_its_cap_says_so_and_the_table_stays_whole(run):
    (case,) = run(f"make {ONE_STEP} --profile --max-events 60")
    assert calls(case["profile"])["aten::conv2d"] == 9
    assert "--max-events" in case["profile"]["notes"][-1]


def test_each_variant_reaches_the_model(userbench, run):
    flags = f"Styled --input 2x3x4x4 {ONE_STEP} --channels-last --inference-mode --threads 3"
    assert [log_lines(userbench, x, "style ") for x in run(f"{flags} --precision bf16,amp")] == [
        ["torch.bfloat16 torch.bfloat16 True True 3"],
        ["torch.float32 torch.bfloat16 True True 3"],
    ]


def test_a_model_runs_in_its_own_precision_and_its_accuracy_is_against_fp32(run):
    (case,) = run(f"in_bf16 {QUICK} --accuracy")
    assert case["settings"]["precision"] == "bf16"
    assert 1e-4 < case["accuracy"]["relative_error"] < 0.05
    assert not any("differ" in warning for warning in case["warnings"])


@pytest.mark.early
def test_compiling_and_recompiling_are_reported_apart_from_the_steps(userbench, run):
    (case,) = run("changing_shapes --backend compile --nwarmup 1 --niter 5 --metrics compile")
    (process,) = case["processes"]
    compiled = process["compilation"]
    assert (compiled["recompiles"], compiled["graph_breaks"]) == (1, 0)
    assert "rank mismatch" in compiled["recompile_reason"]
    assert userbench.summary()["metrics"] == {f"{case['id']}_compile": compiled["ms"]}
    assert len(process["steps_ms"]) == 5
    assert sorted(process["steps_ms"])[-2] < min(compiled["ms"], compiled["recompile_ms"])
    assert any("recompiled in 1 step" in warning for warning in case["warnings"])
