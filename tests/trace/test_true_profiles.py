"""Where a profile puts the time: in which phase, function, module and block."""

import pytest
from nights import profile, write_night
from support import QUICK

HEAD = "import time, torch\nfrom torch import nn\n"
OWN_STEP = """
def get_batch():
    time.sleep(0.05)
    return torch.randn(16, 64)

def make():
    net = nn.Linear(64, 64)
    optimizer = torch.optim.SGD(net.parameters(), lr=1e-3)
    def step():
        net(get_batch()).sum().backward()
        optimizer.step()
    return dict(model=net, step=step, batch_size=16)
"""
PYTHON_DATA = """
class Sleepy(nn.Linear):
    def forward(self, x):
        time.sleep(0.1)
        return super().forward(x)

def one():
    return 1

def batches():
    while True:
        sum(one() for _ in range(50_000))
        yield torch.randn(4, 4)

def make():
    return dict(model=Sleepy(4, 4), data=batches)
"""
CALLS = """
class Block(nn.Module):
    def __init__(self, shared):
        super().__init__()
        self.own, self.act = nn.Linear(4, 4), shared

    def forward(self, x):
        return self.act(self.own.forward(x))

def make():
    shared = nn.Tanh()
    return nn.Sequential(Block(shared), Block(shared)), torch.randn(2, 4)
"""
BLOCKS = """
class Wait(nn.Module):
    def __init__(self, seconds):
        super().__init__()
        self.seconds, self.steps = seconds, 0

    def forward(self, x):
        self.steps += 1
        time.sleep(self.seconds(self.steps))
        return x + 1

def net(attention, head=lambda step: 0):
    layers = [OrderedDict(attn=Wait(attention), mlp=nn.Linear(4, 4)) for _ in range(12)]
    blocks = map(nn.Sequential, layers)
    return nn.Sequential(OrderedDict(h=nn.Sequential(*blocks), head=Wait(head))), torch.randn(2, 4)

def quick():
    return net(lambda step: 0.001)

def slow():
    return net(lambda step: 0.006)

def stalling():
    return net(lambda step: 0.006, lambda step: 1 if step == 6 else 0)
"""


def write(userbench, code):
    userbench.write("net.py", f"from collections import OrderedDict\n{HEAD}{code}")


def phases(explanation):
    return {phase["name"]: phase["share"] for phase in explanation["cases"][0]["phases"]}


@pytest.mark.parametrize("flag", ["--profile", "--profile-stack"])
def test_time_outside_the_model_is_not_forward_and_names_its_function(userbench, flag):
    write(userbench, OWN_STEP)
    userbench(f"run cpu -m net.py:make -t train --threads 1 {QUICK} {flag}")
    found = userbench.json("explain latest")
    first = found["findings"][0]
    assert (first["kind"], first["source"]) == ("outside_model", "net.py(6): get_batch")
    assert phases(found)["other"] > 0.7


def test_recording_stacks_leaves_the_shares_as_they_are(userbench):
    write(userbench, PYTHON_DATA)
    userbench(f"run cpu -m net.py:make --threads 1 {QUICK} --profile-stack")
    assert phases(userbench.json("explain latest"))["data"] < 0.25


def test_time_goes_to_the_place_where_a_module_was_called(userbench):
    write(userbench, CALLS)
    (case,) = userbench.json(f"run cpu -m net.py:make {QUICK} --group-by module")["cases"]
    places = {(row["name"], row["module"]) for row in case["profile"]["rows"]}
    for block in "01":
        assert {("aten::addmm", f"{block}.own"), ("aten::tanh", f"{block}.act")} <= places


def tree_row(text, label):
    return next(line for line in text.splitlines() if label in line)


def test_the_tree_has_one_step_of_rolled_blocks_and_a_stall_moves_nothing(userbench):
    write(userbench, BLOCKS)
    steps = "--nwarmup 1 --niter 3 --profile-iters 4-6"
    text = userbench(f"run cpu -m net.py:stalling --threads 1 {steps} --group-by module").stdout
    total = tree_row(text, "h.*.attn x12 (Wait)").split()[4]
    assert 72 <= float(total.removesuffix("ms")) < 3 * 72
    assert "Step 5 took" in text and "h.3.attn" not in text
    assert "h.*" in userbench.json("explain latest")["cases"][0]["layers"][0]["name"]
    assert "h.3.attn (Wait)" in userbench("show latest --unfold").stdout
    assert "h.3.attn" in {
        row["module"] for row in userbench.summary()["cases"][0]["profile"]["rows"]
    }


def test_causes_explain_a_change_that_is_spread_over_all_blocks(userbench):
    write(userbench, BLOCKS)
    sides = "ab --control='-m net.py:quick --name net' --treatment='-m net.py:slow --name net'"
    causes = userbench.json(f"{sides} --threads 1 --budget 4", status=1)["rows"][0]["causes"]
    assert causes[0]["module"] == "h.*.attn x12"
    assert causes[0]["delta_ms"] >= 0.8 * sum(cause["delta_ms"] for cause in causes)


def findings_of(userbench, rows, isa="avx2", **known):
    case = {"ms": sum(x["self_us"] for x in rows["rows"]) / 1e3, "profile": rows | known}
    file = write_night(userbench, 0, {"a": case}, cpu_isa=isa, frontend="Python 3.12.0")
    return {x["kind"]: x for x in userbench.json(f"explain {file}")["findings"]}


def test_a_finding_names_all_the_blocks_that_share_it(userbench):
    rows = profile(**{"aten::bernoulli_": 5, "aten::mm": 80})
    rows["rows"][:1] = [
        rows["rows"][0] | {"module": f"h.{x}.drop", "phase": "forward"} for x in range(4)
    ]
    rows["rows"][-1] |= {"module": None, "phase": "backward"}
    rows["modules"] = {"": "Net", "h": "ModuleList"}
    for index in range(4):
        rows["modules"] |= {f"h.{index}": "Block", f"h.{index}.drop": "Dropout"}
    dropout = findings_of(userbench, rows)["dropout"]
    assert (dropout["module"], dropout["share"]) == ("h.*.drop x4", pytest.approx(0.2))
    assert "torch.compile" not in findings_of(userbench, rows, open_fixes=[])["dropout"]["advice"]

    assert "full_precision" in findings_of(userbench, rows, "avx512_bf16", open_fixes=["amp_bf16"])
    assert "full_precision" not in findings_of(userbench, rows, "avx2", open_fixes=["amp_bf16"])
    assert "full_precision" not in findings_of(userbench, rows, "avx512_bf16", open_fixes=[])


@pytest.mark.parametrize(("inputs", "is_odd"), [(9216, False), (9217, True)])
def test_only_odd_sizes_are_advised_to_be_round(userbench, inputs, is_odd):
    rows = profile(**{"aten::mm": 50})
    rows["rows"][0] |= {
        "flops": 1e6,
        "input_bytes": 1e4,
        "shapes": f"[[64, {inputs}], [{inputs}, 128]]",
    }
    found = findings_of(userbench, rows, limits={"gflops_per_s": 100, "gb_per_s": 10})
    assert ("multiples of 16" in found["slow_kernel"]["advice"]) == is_odd
