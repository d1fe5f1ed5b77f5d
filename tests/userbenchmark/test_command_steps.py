"""What is found in a script's steps: their ends, their batch size and their loss."""

import pytest
from support import QUICK, calls
from user_scripts import case_of, result_of, script

pytestmark = pytest.mark.slow

DATA = """\
rows = torch.utils.data.TensorDataset(torch.randn(600, 4), torch.randn(600, 1))
loader = torch.utils.data.DataLoader(rows, batch_size=3)
"""
LIGHTNING = """\
import lightning

class Task(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.net = model
    def training_step(self, batch):
        return (self.net(batch[0]) - batch[1]).square().mean()
    def validation_step(self, batch):
        self.net(batch[0])
    def configure_optimizers(self):
        return torch.optim.AdamW(self.parameters())

lightning.Trainer(accumulate_grad_batches=2, logger=False).fit(Task(), loader, loader)
"""
TRAINER = """\
import transformers

class Task(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.net = model
    def forward(self, x, labels):
        return {"loss": (self.net(x) - labels).square().mean()}

options = transformers.TrainingArguments(
    "out", per_device_train_batch_size=3, gradient_accumulation_steps=2, report_to=[]
)
transformers.Trainer(Task(), options, train_dataset=[dict(x=x, labels=y) for x, y in rows]).train()
"""
# Every other update is skipped, as its gradients overflow.
SCALER = """\
optimizer, scaler = torch.optim.SGD(model.parameters()), torch.amp.GradScaler("cpu")
for step in range(100):
    optimizer.zero_grad()
    for part in range(2):
        scaler.scale(model(torch.ones(3, 4)).sum() * (1e38 if step % 2 else 1)).backward()
    scaler.step(optimizer)
    scaler.update()
"""


@pytest.mark.parametrize(
    ("loop", "head"), [(LIGHTNING, "head"), (TRAINER, "net.head"), (SCALER, "head")]
)
def test_a_step_of_a_framework_has_its_accumulated_batches(userbench, loop, head):
    case = case_of(userbench, f"{QUICK} --group-by module {script(userbench, DATA + loop)}")
    assert (case["settings"]["step"], case["settings"]["batch_size"]) == ("optimizer", 6)
    assert calls(case["profile"])["aten::linear"] == 3 * 2 * 2
    phases = {row["phase"] for row in case["profile"]["rows"] if row["module"] == head}
    assert phases == {"forward", "backward"}


def test_a_compiled_step_is_not_compiled_again_for_us(userbench):
    loop = """\
optimizer = torch.optim.SGD(model.parameters())
torch._dynamo.config.error_on_recompile = True
net, update = torch.compile(model, backend="eager"), torch.compile(optimizer.step, backend="eager")
for x, y in loader:
    net(x).sum().backward()
    update()
"""
    case = case_of(userbench, f"{QUICK} {script(userbench, DATA + loop)}")
    assert (case["settings"]["step"], case["settings"]["batch_size"]) == ("optimizer", 3)


def test_the_throughput_counts_an_epochs_short_batch(userbench):
    loop = """\
while True:
    for x in torch.utils.data.DataLoader(torch.ones(5, 4), batch_size=4):
        model(x)
"""
    metrics = result_of(userbench, "run", f"--niter 20 {script(userbench, loop)}")["metrics"]
    assert metrics["train_throughput"] * metrics["train_sustained"] == pytest.approx(2500)


def test_no_batch_size_is_guessed_where_time_may_come_first(userbench):
    loop = "model = torch.nn.LSTM(4, 4)\nwhile True:\n    model(torch.ones(35, 20, 4))\n"
    summary = result_of(userbench, "run", f"{QUICK} {script(userbench, loop)}")
    assert summary["cases"][0]["settings"].get("batch_size") is None
    assert "train_throughput" not in summary["metrics"]


@pytest.mark.parametrize("step", ["train:decode", "helper:Loop.decode"])
def test_a_named_function_ends_the_steps(userbench, step):
    userbench.write(
        "helper.py",
        "class Loop:\n    @staticmethod\n    def decode(model, x):\n"
        "        return [model(x) for _ in range(5)]\n",
    )
    loop = """\
from helper import Loop
def decode():
    return Loop.decode(model, x)
for step in [decode] * 1000:
    step()
"""
    case = case_of(userbench, f"{QUICK} --profile --step {step} {script(userbench, loop)}")
    assert (case["settings"]["step"], case["parameters"]) == (step, 25)
    assert calls(case["profile"])["aten::linear"] == 3 * 5 * 2


def test_a_misspelt_function_is_refused_before_the_script_goes_on(userbench):
    command = script(userbench, "while True:\n    model(x)\n")
    case = case_of(userbench, f"--step train:absent {command}", status=3)
    assert "train.py has no 'absent'" in case["error"]


def test_a_loss_that_is_lost_gets_a_warning(userbench):
    loop = """\
optimizer = torch.optim.SGD(model.parameters())
while True:
    (model(x).sum() * torch.nan).backward()
    optimizer.step()
"""
    case = case_of(userbench, f"{QUICK} {script(userbench, loop)}")
    assert any("not finite" in warning for warning in case["warnings"])
