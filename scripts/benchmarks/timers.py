"""Timer against Google Benchmark, and `timeit` against Python's Timer for C++."""

import json
import os
import secrets
import shutil
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.instruments import output_of
from benchmarks.measuring import USERBENCH, Row, seconds

PYTHON_TIMER = """
import sys
from torch.utils.benchmark import Timer
Timer(sys.argv[2], sys.argv[1], language="c++").blocked_autorange(min_run_time=0.5)
"""
ATEN_SETUP = "auto x = at::ones({64});"
TORCH_SETUP = "auto x = torch::ones({64}); torch::nn::Linear layer(64, 64);"


def duration(time: float) -> str:
    scale, unit = next(
        pair for pair in ((1e-3, "ms"), (1e-6, "us"), (1e-9, "ns")) if time >= 0.5 * pair[0]
    )
    return f"{time / scale:.3g} {unit}"


def against_google_benchmark() -> Iterator[Row]:
    for line in output_of(USERBENCH.with_name("timer-benchmark")).splitlines():
        blocks = json.loads(line)
        pairs = zip(blocks["timer"], blocks["google_benchmark"], strict=True)
        ratio = statistics.median(ours / theirs for ours, theirs in pairs)
        what = f"Timer against Google Benchmark, at {duration(statistics.median(blocks['timer']))}"
        yield Row(what, f"{ratio:.3f}x", "within 3%", abs(ratio - 1) <= 0.03)


def new_statement() -> str:
    """One that no cache has seen."""
    return f"x + {secrets.randbelow(10**9)};"


def first_answer() -> Iterator[Row]:
    cache = {"USERBENCH_CACHE": str(Path("cache").resolve())}

    def timeit(setup: str, statement: str) -> float:
        return seconds([USERBENCH, "timeit", "--setup", setup, statement], cache)

    compiler = shutil.which("x86_64-conda-linux-gnu-g++") or "c++"
    headers = Path(os.environ["USERBENCH_TOOLS"]) / "include"
    variables = {
        "CXX": compiler,
        "CPLUS_INCLUDE_PATH": f"{headers}:{headers}/torch/csrc/api/include",
    }
    python = seconds([sys.executable, "-c", PYTHON_TIMER, TORCH_SETUP, new_statement()], variables)
    yield Row('A new snippet in Python\'s `Timer(language="c++")`', f"{python:.1f} s")

    for name, setup, limit in (("ATen", ATEN_SETUP, 5), ("all of LibTorch", TORCH_SETUP, 12)):
        yield Row(f"The first snippet ever with {name}", f"{timeit(setup, new_statement()):.1f} s")
        new = statistics.median(timeit(setup, new_statement()) for _ in range(3))
        measured = f"{new:.1f} s, {python / new:.1f}x sooner than Python"
        yield Row(f"A new snippet with {name}", measured, f"at most {limit} s", new <= limit)

    statement = new_statement()
    again = statistics.median([timeit(ATEN_SETUP, statement) for _ in range(4)][1:])
    yield Row("A repeated snippet", f"{again:.1f} s", "at most 2 s", again <= 2)
