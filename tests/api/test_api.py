"""`import userbench`, from a script whose classes no other process can import."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

START = """\
import time, torch, userbench

class Slow(torch.nn.Module):
    def __init__(self, pause):
        super().__init__()
        self.pause, self.layer = pause, torch.nn.Linear(4, 4)

    def forward(self, x):
        time.sleep(self.pause)
        return self.layer(x)

x = torch.ones(3, 4)
"""


@pytest.fixture
def as_main(userbench):
    def run(code):
        variables = os.environ | {
            "PYTHONPATH": str(Path(__file__).parents[2] / "harness/api"),
            "PATH": f"{os.environ['USERBENCH_BUILD']}/bin:{os.environ['PATH']}",
            "PYTHONDONTWRITEBYTECODE": "1",
        }
        line = [sys.executable, "-c", START + code]
        done = subprocess.run(
            line, cwd=userbench.folder, env=variables, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def test_a_live_model_is_timed_and_profiled_and_stays_as_it_was(as_main):
    printed = as_main("""
model = Slow(0.02)
before = model.layer.weight.clone()
result = userbench.run(model, x, test="train", profile=True, niter=3, nwarmup=1)
assert result.json["metrics"]["live.Slow-train_latency"] > 20
assert result.json["cases"][0]["settings"]["batch_size"] == 3
assert torch.equal(before, model.layer.weight)
print(result)
""")
    assert "Sustained" in printed and "aten::addmm" in printed


def test_ab_gives_a_verdict_and_a_table(as_main):
    as_main("""
result = userbench.ab((Slow(0.005), x), (Slow(0.05), x), threshold="2%", niter=5, budget=0.1)
assert result.verdict == "regressed"
assert "| Metric |" in result._repr_markdown_()
""")


def test_race_and_explain_take_a_recipe_and_a_function(as_main):
    as_main("""
recipe = dict(model=torch.nn.Linear(4, 4), inputs=x)
race = userbench.race(recipe, backend=["eager", "torchscript"], precision="fp32", budget=0.1)
assert [case["status"] for case in race.json["cases"]] == ["ok", "ok"]
found = userbench.explain(lambda x: sum(v.item() for v in x), torch.ones(2000), niter=5)
assert found.json["findings"][0]["kind"] == "scalar_reads"
""")


def test_what_cannot_be_measured_raises_with_the_cause(as_main):
    printed = as_main("""
import threading
for model, flags in [
    ("resnet18", dict(nitre=3)),
    ((Slow(0), torch.ones(5)), {}),
    (dict(model=Slow(0), data=threading.Lock()), {}),
]:
    try:
        userbench.run(model, **flags)
    except (userbench.Error, TypeError) as error:
        print(error)
""")
    for cause in ("did you mean '--niter'", "cannot be multiplied", "cannot be copied"):
        assert cause in printed
