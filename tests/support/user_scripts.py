"""Scripts as a user would write them, and the results of measuring them."""

import sys

SCRIPT = """\
import sys, time, torch

class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.body = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.ReLU())
        self.head = torch.nn.Linear(4, 1)

    def forward(self, x):
        return self.head(self.body(x))

model, x = Net(), torch.ones(2, 4)
"""
TRAINING = """\
first = torch.optim.SGD(model.body.parameters(), lr=0.01)
second = torch.optim.Adam(model.head.parameters())
for _ in range({steps}):
    for part in range(3):
        model(x).sum().backward()
    first.step()
    time.sleep({pause})
    second.step()
"""
TWO_PAIRS = "--niter 5 --budget 0.1"


def script(userbench, rest):
    userbench.write("train.py", SCRIPT + rest)
    return f"-- {sys.executable} train.py"


def training(userbench, steps=10**9, pause=0):
    return script(userbench, TRAINING.format(steps=steps, pause=pause))


def result_of(userbench, name, rest, **options):
    return userbench.json(name, after=rest, **options)


def case_of(userbench, rest, **options):
    (case,) = result_of(userbench, "run", rest, **options)["cases"]
    return case
