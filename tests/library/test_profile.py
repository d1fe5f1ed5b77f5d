"""The profile's table, rows and trace, against Python's torch.profiler."""

import json
import re
import subprocess
import time
from pathlib import Path

import pytest
import torch
import torchvision
from support import QUICK, ROOT, browser, load, wait_until
from torch.autograd.profiler_util import EventList, FunctionEventAvg

LABELS = {"ProfilerStep*", "eval", "train", "zero_grad", "forward", "loss", "backward", "optimizer"}


def spans(userbench, case_id):
    events = load(userbench.case_folder(case_id) / "trace/trace.json")["traceEvents"]
    return [event for event in events if event["ph"] == "X"]


@pytest.mark.parametrize(("test", "shapes"), [("eval", False), ("train", False), ("eval", True)])
@pytest.mark.slow
def test_names_and_calls_match_torch_profiler(userbench, test, shapes):
    # The two languages' Adam use different operators; their SGD do not.
    config = (ROOT / "configs/models/resnet50.yaml").read_text().replace("adam", "sgd")
    userbench.write("m.yaml", config)
    flags = f"-m m.yaml -t {test} -b 2 --threads 1 --nwarmup 0 --niter 1 --profile-iters 1-2"
    flags += " --profile-shapes" if shapes else ""
    userbench(f"run cpu {flags}")
    rows = load(userbench.case_folder(f"resnet50-{test}") / "profile.json")["rows"]

    torch.set_num_threads(1)
    model = torchvision.models.resnet50().train(test == "train")
    images, target = torch.randn(2, 3, 224, 224), torch.randint(1000, (2,))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.001)
    with (
        torch.profiler.profile(record_shapes=shapes) as profiler,
        torch.set_grad_enabled(test == "train"),
    ):
        for _ in range(2):
            optimizer.zero_grad()
            output = model(images)
            if test == "train":
                torch.nn.functional.cross_entropy(output, target).backward()
                optimizer.step()

    theirs = {
        (row.key, str(row.input_shapes) if shapes else None): row.count
        for row in profiler.key_averages(group_by_input_shape=shapes)
        if "Optimizer." not in row.key
    }
    ours = {(row["name"], row.get("shapes")): row["calls"] for row in rows}
    assert {key: calls for key, calls in ours.items() if key[0] not in LABELS} == theirs


@pytest.mark.parametrize("grouping", ["op", "shape"])
def test_the_table_is_torch_profilers_to_the_character(userbench, grouping):
    userbench(f"run cpu -m tiny.yaml -t train {QUICK} --profile-shapes --group-by {grouping}")
    folder = userbench.case_folder("tiny-train")
    averages = EventList(use_device=None)
    for row in load(folder / "profile.json")["rows"]:
        average = FunctionEventAvg()
        average.key, average.count, average.node_id = row["name"], row["calls"], -1
        average.self_cpu_time_total, average.cpu_time_total = row["self_us"], row["total_us"]
        average.input_shapes = json.loads(row.get("shapes", "[]"))
        averages.append(average)
    ours = (folder / "profile.txt").read_text().splitlines()
    theirs = averages.table(row_limit=-1).splitlines()
    assert ours[1].removeprefix(theirs[1]).strip() == ("Input Types" if grouping == "shape" else "")
    assert [line[: len(theirs[0])] for line in ours[: len(theirs)]] == theirs


def test_only_the_chosen_steps_are_recorded_and_none_is_timed(userbench):
    flags = "-m tiny.yaml --nwarmup 2 --niter 4 --profile-iters 0,5-7,20"
    (case,) = userbench.json(f"run cpu {flags}")["cases"]
    (process,) = case["processes"]
    assert case["profile"]["steps"] == [0, 5, 6, 7, 20]
    assert (len(process["warmup_ms"]), len(process["steps_ms"])) == (2, 4)
    labels = [s["name"] for s in spans(userbench, "tiny-eval") if s["cat"] == "user_annotation"]
    assert labels == [name for n in (0, 5, 6, 7, 20) for name in (f"ProfilerStep#{n}", "eval")]


def test_self_times_add_up_to_the_steps_in_the_trace(userbench):
    printed = userbench(f"run cpu -m tiny.yaml -t train --threads 1 {QUICK} --profile").stdout
    profile = load(userbench.case_folder("tiny-train") / "profile.json")
    traced = [span for span in spans(userbench, "tiny-train") if span["cat"] != "module"]
    steps_us = sum(span["dur"] for span in traced if span["name"].startswith("ProfilerStep#"))
    assert min(row["self_us"] for row in profile["rows"]) >= 0
    assert sum(row["self_us"] for row in profile["rows"]) == pytest.approx(steps_us)
    assert profile["self_total_us"] == pytest.approx(steps_us)
    assert {row["name"] for row in profile["rows"]} >= LABELS - {"eval"}
    assert f"Profiler overhead (estimate): {len(traced)} events x " in printed


def test_a_schedule_chooses_the_steps(userbench):
    schedule = "--profile-schedule wait=1,warmup=1,active=2,repeat=2"
    (case,) = userbench.json(f"run cpu -m tiny.yaml {QUICK} {schedule}")["cases"]
    assert case["profile"]["steps"] == [2, 3, 6, 7]
    assert "'active'?" in userbench("run cpu --profile-schedule activ=1", status=2).stderr


def test_events_past_the_cap_are_counted_everywhere(userbench):
    command = f"run cpu -m tiny.yaml --threads 1 {QUICK} --profile"
    whole = userbench.json(command)["cases"][0]["profile"]["events"]
    printed = userbench(f"{command} --max-events 100").stdout
    folder = userbench.case_folder("tiny-eval")
    assert f"missing from this table: {whole - 100}" in printed
    assert load(folder / "profile.json")["dropped_events"] == whole - 100
    assert load(folder / "trace/trace.json")["dropped_events"] == whole - 100


@pytest.mark.parametrize("flags", ["--no-trace", "--max-events 700000"])
@pytest.mark.slow
@pytest.mark.usefixtures("usual_heap")
def test_peak_memory_leaves_out_the_profilers(userbench, flags):
    def peak_and_events(flags):
        (case,) = userbench.json(f"run cpu -m tiny.yaml -t train --threads 1 {flags}")["cases"]
        return case["processes"][0]["peak_rss_bytes"], case.get("profile", {}).get("events")

    plain, _ = peak_and_events(QUICK)
    profiled, events = peak_and_events(f"{QUICK} --profile-iters 0-4000 {flags}")
    held_by_recorder = events * 32
    assert held_by_recorder > 20e6
    assert abs(profiled - plain) < held_by_recorder / 3
    assert (userbench.case_folder("tiny-train") / "trace").exists() == (flags != "--no-trace")


@pytest.mark.slow
@pytest.mark.usefixtures("usual_heap")
def test_without_a_trace_a_long_profile_takes_flat_memory(userbench):
    def peak_kibibytes(steps):
        flags = f"-m tiny.yaml -t train --threads 1 {QUICK} --profile-iters 0-{steps} --no-trace"
        process = userbench.start(f"run cpu {flags} --in-process", stdout=subprocess.DEVNULL)
        peak = 0
        while match := re.search(
            r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()
        ):
            peak = int(match[1])
            time.sleep(0.005)
        assert process.wait() == 0
        return peak

    assert peak_kibibytes(5000) - peak_kibibytes(500) < 10_000
    profile = userbench.summary()["cases"][0]["profile"]
    assert profile["dropped_events"] == 0
    assert 9 * profile["events"] * 48 > 50e6  # what the longer run would have held beyond it


@pytest.mark.slow
def test_the_trace_opens_in_chromes_performance_panel(userbench):
    userbench(f"run cpu -m tiny.yaml -t train --threads 1 {QUICK} --profile")
    trace = userbench.case_folder("tiny-train") / "trace/trace.json"
    assert list(trace.parent.iterdir()) == [trace]

    with browser() as page:
        page.get("devtools://devtools/bundled/devtools_app.html?panel=timeline")
        wait_until(lambda: page.execute_script("return !!window.UI?.panels?.timeline"))
        opening = "UI.panels.timeline.loadFromFile(new File([arguments[0]], 'trace.json'))"
        page.execute_script(opening, trace.read_text())
        levels_and_titles = """
            if (!UI.panels.timeline.hasActiveTrace()) return null;
            const chart = UI.panels.timeline.getFlameChart().getMainDataProvider();
            const levels = Array.from(chart.timelineData().entryLevels);
            return levels.map((level, index) => [level, chart.entryTitle(index)]);"""
        drawn = wait_until(lambda: page.execute_script(levels_and_titles))
    assert len(drawn) == len(spans(userbench, "tiny-train"))
    assert [title for level, title in drawn if level == 0] == [
        f"ProfilerStep#{n}" for n in (4, 5, 6)
    ]


class Products(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("matrices", torch.randn(8, 64, 64))

    def forward(self, x):
        z = self.matrices
        for _ in range(8):
            z = torch.bmm(z, self.matrices) * 0.125
        return z.sum() + x


def test_a_scripted_operator_has_only_its_own_inputs(userbench):
    torch.jit.script(Products()).save(userbench.folder / "net.pt")
    flags = f"-m net.pt --input 1 {QUICK} --threads 1 --profile-shapes --profile-flops"
    rows = userbench.json(f"run cpu {flags}")["cases"][0]["profile"]["rows"]
    (bmm,) = (row for row in rows if row["name"] == "aten::bmm")
    assert (bmm["shapes"], bmm["flops"]) == ("[[8, 64, 64], [8, 64, 64]]", 24 * 2 * 8 * 64**3)


def test_an_lstm_has_its_flops(userbench):
    example = torch.ones(1, 50, 8)
    torch.jit.trace(torch.nn.LSTM(8, 64, batch_first=True), example).save(userbench.folder / "n.pt")
    (case,) = userbench.json(f"run cpu -m n.pt --input 1x50x8 {QUICK} --profile-flops")["cases"]
    flops = sum(row["flops"] or 0 for row in case["profile"]["rows"])
    assert flops == 3 * 2 * 4 * 64 * (8 + 64) * 50
