"""The tracer, in real programs."""

import collections
import os
import signal
import subprocess

import pytest
from support import BIN, QUICK, load


def spans_of(path):
    return [event for event in load(path)["traceEvents"] if event["ph"] == "X"]


def is_within(inner, outer):
    return outer["ts"] <= inner["ts"] and inner["ts"] + inner["dur"] <= outer["ts"] + outer["dur"]


@pytest.mark.slow
def test_eight_threads_and_four_processes_lose_and_repeat_nothing_and_do_not_race(tmp_path):
    command = [BIN / "tracer-stress", tmp_path / "t.json", "12000"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stderr == ""
    indexes = collections.defaultdict(list)
    for span in spans_of(tmp_path / "t.json"):
        indexes[span["name"], span["pid"], span["tid"]].append(span["args"].get("index"))
    work = [sorted(found) for (name, _, _), found in indexes.items() if name == "work"]
    assert work == [list(range(12000))] * 12
    assert len({pid for _, pid, _ in indexes}) == 5
    others = {name: found for (name, _, _), found in indexes.items() if name != "work"}
    assert others == {"before the children": [None], "last": [None]}


@pytest.mark.slow
def test_after_a_kill_everything_that_was_flushed_is_recovered(userbench):
    command = [BIN / "tracer-stress", userbench.folder / "t.json", "30000"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as process:
        flushed = next(count for count in map(int, process.stdout) if count > 5000)
        os.killpg(process.pid, signal.SIGKILL)
    # Wherever the kill fell, this is what one in the next write would have left.
    text = (userbench.folder / "t.json").read_text()
    userbench.write("cut.json", text[: text.rindex("}}") + 2] + ',\n{"ph":"X","cat":"us')
    assert "cut off" in userbench("trace table cut.json").stderr
    for file in ("t.json", "cut.json"):
        assert sum(row["calls"] for row in userbench.json(f"trace table {file}")["rows"]) >= flushed


def test_the_example_has_its_threads_and_its_child_on_one_clock(userbench):
    command = [BIN / "example-training-loop", userbench.folder / "t.json"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    by_name = collections.defaultdict(list)
    for span in spans_of(userbench.folder / "t.json"):
        by_name[span["name"]].append(span)
    names = ["step", "wait for data", "forward", "update", "load", "sample"]
    assert {name: len(spans) for name, spans in by_name.items()} == dict.fromkeys(names, 20)
    assert by_name["sample"][0]["pid"] != by_name["load"][0]["pid"]
    assert all(any(is_within(s, load) for load in by_name["load"]) for s in by_name["sample"])
    assert "wait for data" in printed
    assert "loader" in userbench("trace table t.json --group-by thread --rows -1").stdout

    events = load(userbench.folder / "t.json")["traceEvents"]
    losses = [event["args"]["value"] for event in events if event["ph"] == "C"]
    assert sum(losses[-5:]) < sum(losses[:5])


@pytest.mark.parametrize(("mode", "processes"), [("", 3), ("--in-process", 1)])
def test_the_harness_traces_itself_and_its_workers(userbench, mode, processes):
    userbench(f"run cpu -m tiny.yaml -t eval,train {QUICK} --profile --trace-harness {mode}")
    spans = spans_of(userbench.case_folder("trace") / "trace.json")
    assert len({span["pid"] for span in spans}) == processes
    for step in (span for span in spans if span["name"] == "step"):
        around = {span["name"] for span in spans if is_within(step, span)} - {"step"}
        assert around in [
            {f"tiny-{t}", p} for t in ("eval", "train") for p in ("warming up", "timing")
        ]
    counts = collections.Counter(span["name"] for span in spans)
    assert [counts[name] for name in ("starting", "load", "step", "profiled step")] == [2, 2, 8, 6]
    assert "step" not in {row["name"] for row in userbench.summary()["cases"][0]["profile"]["rows"]}
    userbench("compare results results")
