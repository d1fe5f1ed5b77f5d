"""What the wheel weighs, and how soon it gives a first table."""

import functools
import statistics
import subprocess
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import ROOT, Row, seconds
from benchmarks.racing import python


@functools.cache
def built() -> Path:
    return Path(subprocess.check_output([ROOT / "scripts/build_wheel"], text=True).strip())


def make_environment(folder: Path) -> list[str | Path]:
    """Returns the command that installs the wheel there."""
    seconds([python(), "-m", "venv", "--system-site-packages", "--without-pip", folder])
    return [folder / "bin/python", "-m", "pip", "install", "--no-index", built()]


def install(folder: Path) -> Path:
    seconds(make_environment(folder))
    return folder / "bin"


def first_table() -> Iterator[Row]:
    size = built().stat().st_size / 1e6
    yield Row("The wheel", f"{size:.1f} MB", "at most 15 MB", size <= 15)
    installs, runs = [], []
    for folder in (Path(f"venv{number}").resolve() for number in range(3)):
        installs.append(seconds(make_environment(folder)))
        model = f"{ROOT}/examples/python/encoder.py:make"
        command = [str(folder / "bin/userbench"), "run", "cpu", "-m", model, "--group-by", "module"]
        runs.append(seconds(command, {"USERBENCH_CACHE": str(folder / "cache")}))
    install, run = statistics.median(installs), statistics.median(runs)
    measured = f"{install + run:.1f} s, of which {install:.1f} s is pip's"
    yield Row("From `pip install` to a table of layers", measured, "30 s", install + run <= 30)
