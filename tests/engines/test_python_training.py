"""A Python model's own loss, optimizer, data and step."""

import pytest
from support import QUICK, calls

pytestmark = pytest.mark.slow

JOBS = """\
import time, torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

def net():
    return nn.Sequential(nn.Linear(64, 256), nn.ReLU(), nn.Linear(256, 4))

def samples(count=4):
    return TensorDataset(torch.randn(count, 64), torch.arange(count))

def with_loader():
    def loss(scores, target):
        print("target", target.tolist())
        return nn.functional.cross_entropy(scores, target)

    model = net()
    optimizer = torch.optim.Adam(model.parameters())
    return {"model": model, "data": DataLoader(samples(), 2), "loss": loss, "optimizer": optimizer}

def with_slow_generator():
    def batches():
        for _ in range(2):
            time.sleep(0.05)
            yield torch.randn(2, 64)

    return {"model": net(), "data": batches()}

def with_step():
    model = net()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)

    def step(batch):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(batch[0]), batch[1]).backward()
        optimizer.step()

    return {"step": step, "data": DataLoader(samples(), 2)}

class Masked(nn.Linear):
    def forward(self, x, mask=None):
        print("mask", mask is not None)
        return super().forward(x)

def with_dict_batches():
    def loss(scores, target):
        print("target", target.tolist())
        return nn.functional.cross_entropy(scores, target)

    def optimizers(parameters):
        optimizer = torch.optim.SGD(parameters, lr=0.1)
        return [optimizer, torch.optim.lr_scheduler.StepLR(optimizer, 1)]

    rows = [{"x": torch.ones(4), "labels": label, "mask": torch.ones(4)} for label in range(3)]
    data = DataLoader(rows, 2)
    return {"model": Masked(4, 3), "data": data, "loss": loss, "optimizer": optimizers}

class WithTemperature(nn.Module):
    def __init__(self):
        super().__init__()
        self.net, self.frozen = net(), nn.Dropout().eval()
        self.scale = nn.Parameter(torch.zeros(()))

    def forward(self, x=torch.ones(2, 64)):
        return self.frozen(self.net(x)), self.scale.exp()

def with_teacher():
    teacher = net()
    x = torch.ones(2, 64)
    return {"model": net(), "inputs": x, "loss": lambda y: (y - teacher(x)).square().mean()}

class Corrupt(TensorDataset):
    def __getitem__(self, index):
        raise ValueError("corrupt sample")

def with_corrupt_data():
    return {"model": net(), "data": DataLoader(Corrupt(torch.ones(4)), num_workers=1)}

def returns_its_loss():
    import transformers

    sizes = dict(hidden_size=16, intermediate_size=16, num_attention_heads=2, vocab_size=30)
    model = transformers.LlamaForCausalLM(transformers.LlamaConfig(num_hidden_layers=1, **sizes))
    ids = torch.randint(30, (2, 6))
    return model, {"input_ids": ids, "labels": ids}
"""
PARAMETERS = 65 * 256 + 257 * 4


@pytest.fixture
def train(userbench):
    userbench.write("jobs.py", JOBS)
    return lambda flags: userbench.json(f"run cpu -t train -m jobs.py:{flags}")["cases"][0]


def phases_of(case, name):
    return {row["phase"] for row in case["profile"]["rows"] if row["name"] == name}


def test_a_loader_starts_again_and_its_last_item_is_the_target(userbench, train):
    case = train(f"with_loader {QUICK} --profile-memory --group-by module")
    log = (userbench.case_folder(case["id"]) / "log.txt").read_text().splitlines()
    targets = [line for line in log if line.startswith("target")]
    assert targets == (["target [0, 1]", "target [2, 3]"] * 4)[:7]
    assert "notes" not in case
    assert calls(case["profile"])["Optimizer.step#Adam.step"] == 3
    assert phases_of(case, "aten::stack") == {"data"}
    memory = case["profile"]["memory"]
    assert memory["weights"] == memory["gradients"] == 4 * PARAMETERS
    # Adam keeps two values for each weight, and a count of steps for each of the four tensors.
    assert memory["optimizer_state"] == 4 * (2 * PARAMETERS + 4)
    # The first layer's output lives until the ReLU has made its own.
    assert memory["activations"] == pytest.approx(2 * 2 * 256 * 4, rel=0.1)


def test_the_batch_flag_resizes_a_loader(userbench, train):
    case = train(f"with_loader {QUICK} -b 4")
    assert "target [0, 1, 2, 3]" in (userbench.case_folder(case["id"]) / "log.txt").read_text()


def test_fetching_a_batch_is_part_of_the_step_even_from_a_generator_that_ends(train):
    case = train(f"with_slow_generator {QUICK} --profile")
    assert min(case["processes"][0]["steps_ms"]) >= 50
    assert case["profile"]["phases_us"]["data"] >= 3 * 50_000
    assert any("no loss of its own" in note for note in case["notes"])


def test_the_users_own_step_gets_phases_and_modules(train):
    case = train(f"with_step {QUICK} --profile-memory --group-by module")
    assert set(case["profile"]["phases_us"]) == {
        "data",
        "forward",
        "backward",
        "optimizer",
        "other",
    }
    assert phases_of(case, "aten::threshold_backward") == {"backward"}
    rows = case["profile"]["rows"]
    assert {row["module"] for row in rows if row["name"] == "aten::threshold_backward"} == {
        "Sequential.1"
    }
    assert case["profile"]["memory"]["optimizer_state"] == 4 * PARAMETERS


def test_a_model_that_returns_its_loss_is_trained_on_that(train):
    case = train(f"returns_its_loss {QUICK} --group-by module")
    assert not any("no loss" in note for note in case["notes"])
    assert calls(case["profile"])["aten::cross_entropy_loss"] == 3
    backward = {row["module"] for row in case["profile"]["rows"] if row["phase"] == "backward"}
    assert {"lm_head", "model.layers.0.self_attn.q_proj", "model.embed_tokens"} <= backward


def test_a_dicts_target_is_found_by_name_and_a_short_batch_counts_for_less(userbench, train):
    case = train(f"with_dict_batches {QUICK}")
    log = (userbench.case_folder(case["id"]) / "log.txt").read_text().splitlines()
    assert log[:4] == ["mask True", "target [0, 1]", "mask True", "target [2]"]
    assert set(case["processes"][0]["batch_sizes"]) == {1, 2}
    too_large = userbench.json("run cpu -m jobs.py:with_dict_batches -b 9", status=3)
    assert "only 3 samples" in too_large["cases"][0]["error"]


def test_a_scalar_that_skips_the_weights_is_no_loss_and_a_frozen_part_stays_frozen(train):
    case = train(f"WithTemperature {QUICK} --group-by module")
    assert "net.0" in {
        row["module"] for row in case["profile"]["rows"] if row["phase"] == "backward"
    }
    assert "aten::bernoulli_" not in calls(case["profile"])


def test_a_module_beside_the_model_is_named_and_its_weights_count(train):
    profile = train(f"with_teacher {QUICK} --group-by module --profile-memory")["profile"]
    products = {row["module"] for row in profile["rows"] if row["name"] == "aten::addmm"}
    assert products == {"0", "2", "Sequential_1.0", "Sequential_1.2"}
    assert profile["memory"]["weights"] == 2 * 4 * PARAMETERS


def test_an_error_in_a_loaders_worker_keeps_its_message_and_line(userbench):
    userbench.write("jobs.py", JOBS)
    (case,) = userbench.json("run cpu -m jobs.py:with_corrupt_data", status=3)["cases"]
    line = JOBS[: JOBS.index("corrupt sample")].count("\n") + 1
    assert case["error"] == f"jobs.py:{line}, in __getitem__: ValueError: corrupt sample"


@pytest.mark.parametrize(
    ("made", "advice"),
    [
        ("model, loader", "dict(model=model, data=loader)"),
        ("dict(data=loader, step=lambda x, y: model(x))", "write step(batch)"),
    ],
)
def test_a_first_guess_at_a_training_job_is_told_the_right_form(userbench, made, advice):
    source = "import torch\nmodel = torch.nn.Linear(2, 2)\n"
    source += "loader = torch.utils.data.DataLoader([(torch.ones(2), 0)])\n"
    userbench.write("guess.py", f"{source}def make():\n    return {made}\n")
    assert advice in userbench("run cpu -m guess.py:make -t train", status=3).stdout
