"""Whether `explain` states true shares, what its fixes gain, and how long it takes."""

import runpy
import shlex
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.instruments import CALLS, PYTHON_PROFILE, output_of
from benchmarks.measuring import ROOT, USERBENCH, Row, side_by_side
from benchmarks.tuning import result_of

PLANTED = ROOT / "tests/support/planted_faults.py"
# These two are shown whatever their share, since their harm is not to one step.
NOT_ABOUT_TIME = ("memory_growth", "recompiles")


def shares() -> Iterator[Row]:
    planted = runpy.run_path(str(PLANTED))
    shutil.copy(PLANTED, "planted.py")
    for kind, (flags, _) in planted["KINDS"].items():
        if kind in NOT_ABOUT_TIME:
            continue
        faulty, mended = (planted["side_flags"](kind, is_mended) for is_mended in (False, True))
        case = f"-m planted.py:{kind} {flags}"
        result_of(f"run cpu {case} {faulty} --profile --budget 2")
        findings = result_of("explain latest")["findings"]
        stated = sum(finding["share"] for finding in findings if finding["kind"] == kind)
        timed = " ".join(word for word in case.split() if not word.startswith("--profile"))
        sides = f"--control='{faulty}' --treatment='{mended}' --no-steady-heap --no-pin --budget 12"
        saved = 1 - result_of(shlex.split(f"ab {timed} {sides}"), 1)["rows"][0]["ratio"]
        measured = f"{stated:.0%} stated, {saved:.0%} saved"
        yield Row(f"`{kind}`", measured, "within 2x", saved / 2 <= stated <= 2 * saved)


def headline() -> Iterator[Row]:
    result_of("run cpu --model resnet50 --profile")
    found = result_of("explain latest --try")
    (case,) = found["cases"]
    trials = [*(x["tried"] for x in found["findings"]), *case["also_tried"], case["together"]]
    timed = [trial for trial in trials if trial and trial["ratio"]]
    for trial in timed:
        low, high = trial["interval"]
        yield Row(
            f"`{trial['flags']}`", f"{1 / trial['ratio']:.2f}x ({1 / high:.2f} to {1 / low:.2f})"
        )
    best = max((1 / trial["ratio"] for trial in timed if trial["outcome"] == "faster"), default=1)
    yield Row("The best fix that was confirmed", f"{best:.2f}x", "at least 1.3x", best >= 1.3)


def speed() -> Iterator[Row]:
    output_of(sys.executable, "-c", PYTHON_PROFILE, str(CALLS), "large.json")
    explain, table = side_by_side(
        [USERBENCH, "explain", "large.json"], [USERBENCH, "trace", "table", "large.json"], 9
    )
    what = f"`explain` on {Path('large.json').stat().st_size / 1e6:.0f} MB, against `trace table`"
    measured = f"{explain / table:.2f}x ({explain * 1e3:.0f} ms, {table * 1e3:.0f} ms)"
    yield Row(what, measured, "at most 1.5x", explain <= 1.5 * table)
