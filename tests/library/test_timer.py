"""The library's figures, beside those of torch.utils.benchmark and callgrind_annotate."""

import dataclasses
import json
import random
import re
import subprocess

import pytest
from support import BIN, ROOT, program
from torch.utils.benchmark import CallgrindStats, Compare, FunctionCounts, Measurement, Timer
from torch.utils.benchmark.utils.common import TaskSpec

FIXTURE = ROOT / "tests/data/callgrind/fixture.out"


def probe(**question):
    command = [BIN / "timer-probe"]
    return json.loads(subprocess.check_output(command, input=json.dumps(question), text=True))


def ours_of(measurements):
    def without_none(pairs):
        return {key: value for key, value in pairs if value is not None}

    return probe(
        measurements=[dataclasses.asdict(m, dict_factory=without_none) for m in measurements]
    )


def drawn(rng, task, median):
    spread, number = rng.choice([0, 1e-4, 1e-2, 0.1, 0.5]), rng.choice([1, 10, 1000])
    blocks = rng.choice([1, 2, 3, 4, 5, 7, 50])
    times = [number * median * rng.lognormvariate(0, spread) for _ in range(blocks)]
    return Measurement(number, times, task)


def test_statistics_headers_and_merges_match_pythons():
    rng = random.Random(0)
    tasks = [
        TaskSpec(stmt, setup, label=label, sub_label=sub_label, description=description)
        for stmt in ("f();", "f();\n\ng();")
        for setup in ("int a;", "int a;\nint b;")
        for label in (None, "label")
        for sub_label, description in ((None, None), ("sub", "about"))
    ]
    theirs = [drawn(rng, rng.choice(tasks), 10 ** rng.uniform(-7, 1)) for _ in range(300)]
    ours = ours_of(theirs)
    for our, their in zip(ours["each"], theirs, strict=True):
        for figure in ("mean", "median", "iqr"):
            assert our[figure] == pytest.approx(getattr(their, figure), abs=1e-12 * their.median)
        assert our["significant_figures"] == their.significant_figures
        assert our["has_warnings"] == their.has_warnings
        assert (our["title"], our["summary"]) == (their.title, their.task_spec.summarize())
    merged = [each.raw_times for each in Measurement.merge(theirs)]
    assert [each["raw_times"] for each in ours["merged"]] == merged


def test_tables_have_pythons_cells():
    def cells(table):
        lines = (re.sub(r"[-\s]+", " ", line).strip() for line in table.splitlines())
        return [line for line in lines if line]

    rng = random.Random(1)
    theirs = [
        drawn(
            rng, TaskSpec("f()", "", "", label, row, column, None, threads), rng.uniform(2e-5, 9e-3)
        )
        for label in ("add", "mul")
        for threads in (1, 4)
        for row in ("small", "large")
        for column in ("eager", "script")
    ]
    ours, compare = ours_of(theirs), Compare(theirs)
    assert cells(ours["table"]) == cells(str(compare))
    compare.trim_significant_figures()
    assert cells(ours["trimmed"]) == cells(str(compare))


@pytest.mark.parametrize("cost", [3.1e-8, 7.3e-6, 2.3e-3, 0.7])
@pytest.mark.parametrize("overhead", [2.1e-8, 1.3e-6])
def test_the_blocks_are_those_that_python_picks(cost, overhead):
    class Scripted(Timer):
        def _timeit(self, number):
            return overhead + cost * number

    theirs = [Scripted().blocked_autorange(), Scripted().adaptive_autorange()]
    ours = probe(cost=cost, overhead=overhead)
    assert [(each["number_per_run"], len(each["raw_times"])) for each in ours] == [
        (each.number_per_run, len(each.raw_times)) for each in theirs
    ]


def test_count_arithmetic_matches_pythons():
    rng = random.Random(2)
    files = ["???", "/a/build/../c10/x.h", "/b/build/../c10/x.h", "/a/build/aten/y.cpp", "z.c"]
    names = [f"{file}:f{index}() [/lib/l.so]" for file in files for index in range(12)]

    def counts():
        chosen = {
            name: rng.choice([5, 5, rng.randrange(1, 10**9)]) for name in rng.sample(names, 40)
        }
        return FunctionCounts._from_dict(chosen, inclusive=False)

    a, b = counts(), counts()
    stats = CallgrindStats(TaskSpec("", ""), 1, True, b, b, a, a, None)
    theirs = {
        "sum": a + b,
        "difference": a - b,
        "scaled": (a - b) * 0.37,
        "filtered": a.filter(lambda name: "1" in name),
        "renamed": a.transform(lambda name: name.partition(":")[0]),
        "sliced": a[2:-3],
        "standardized": stats.as_standardized().stats(),
    }
    ours = probe(a=list(a), b=list(b))
    assert ours.pop("total") == stats.counts()
    assert ours == {key: [list(pair) for pair in value] for key, value in theirs.items()}


def annotated(file, *flags):
    """The total, and the count of each function with the levels of a recursion apart."""
    command = [program("perl"), program("callgrind_annotate"), "--threshold=100", "--auto=no"]
    text = subprocess.check_output([*command, *flags, file], text=True, cwd=file.parent)
    rows = re.findall(r"^ *([\d,]+) \(.*?%\) +(\S+)", text, re.MULTILINE)
    counts = {name.rpartition(":")[2]: int(count.replace(",", "")) for count, name in rows}
    return counts.pop("PROGRAM"), counts


def parsed(file):
    return {
        kind: {re.search(r":(.+) \[", name)[1]: count for count, name in pairs}
        for kind, pairs in probe(callgrind=file.read_text()).items()
    }


@pytest.mark.usefixtures("installed_environments")
def test_the_fixture_can_be_made_again_and_agrees_with_callgrind_annotate(tmp_path):
    fresh = tmp_path / "fresh.out"
    subprocess.run([ROOT / "scripts/make_callgrind_fixture", fresh], check=True)
    for file in (FIXTURE, fresh):
        ours = parsed(file)
        total, exclusive = annotated(file)
        exclusive["recurse"] += exclusive.pop("recurse'2")
        assert (sum(ours["exclusive"].values()), ours["exclusive"]) == (total, exclusive)
        _, inclusive = annotated(file, "--inclusive=yes")
        for name in ("root", "branch", "recurse", "leaf"):
            assert ours["inclusive"][name] == inclusive[name]
    assert parsed(fresh)["exclusive"] == parsed(FIXTURE)["exclusive"]
