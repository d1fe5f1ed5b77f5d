"""Whether a script's steps take as long with us as without."""

import json
import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import USERBENCH, Row

SCRIPT = """
import sys, time, torch

width, count = map(int, sys.argv[1:])
model, x = torch.nn.Linear(width, width), torch.randn(width, width)
optimizer, ends = torch.optim.SGD(model.parameters(), lr=1e-6), []
for _ in range(count):
    optimizer.zero_grad()
    model(x).sum().backward()
    optimizer.step()
    ends.append(time.perf_counter())
print((ends[-1] - ends[count // 2 - 1]) / (count // 2) * 1e3)
"""


def against_own_clock() -> Iterator[Row]:
    Path("train.py").write_text(SCRIPT)
    for width, steps in ((512, 200), (2, 8000)):
        ours, own = [], []
        for _ in range(5):
            command = [sys.executable, "train.py", str(width)]
            own.append(float(subprocess.check_output([*command, str(2 * steps)])))
            flags = [f"--nwarmup={steps}", f"--niter={steps}", "--json=-"]
            line = [str(USERBENCH), "run", *flags, "--", *command, str(3 * steps)]
            printed = subprocess.check_output(line, stderr=subprocess.DEVNULL)
            ours.append(json.loads(printed)["metrics"]["train_sustained"])
        ratios = [one / other for one, other in zip(ours, own, strict=True)]
        ratio, step_ms = statistics.median(ratios), statistics.median(own)
        measured = f"{ratio:.3f}x ({min(ratios):.3f} to {max(ratios):.3f}) of {step_ms:.3g} ms"
        if width > 2:
            yield Row("A script's sustained step", measured, "within 2%", abs(ratio - 1) <= 0.02)
        else:
            added_us = (ratio - 1) * step_ms * 1e3
            yield Row("The hook", f"{added_us:.1f} us, as {measured}", "5 us", added_us <= 5)
