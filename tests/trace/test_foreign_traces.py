"""Traces that other programs write, and times that are hard to get right."""

import json
import subprocess

import pytest
import torch
from support import load, program

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def span(name, start, duration, **more):
    return {"ph": "X", "name": name, "pid": 1, "tid": 1, "ts": start, "dur": duration, **more}


def table(userbench, events, flags=""):
    text = events if isinstance(events, str) else json.dumps(events)
    done = userbench(f"trace table {userbench.write('t.json', text)} {flags} --json -")
    return json.loads(done.stdout), done.stderr


def self_times(profile, key="rows"):
    return {row["name"]: row["self_us"] for row in profile[key]}


@pytest.mark.parametrize("base_us", [0, 1_790_000_000_000_000])
def test_nanoseconds_survive_in_times_since_1970(userbench, base_us):
    def event(name, start_ns, length_ns):
        start = f"{base_us + start_ns // 1000}.{start_ns % 1000:03}"
        return json.dumps(span(name, "@", length_ns / 1000)).replace('"@"', start)

    events = [event("outer", 0, 700_000)]
    for start in range(0, 700_000, 700):
        events += [event("long", start + 20, 510), event("short", start + 550, 90)]
    profile, warnings = table(userbench, "[" + ",\n".join(events) + "]")
    assert (self_times(profile), warnings) == ({"long": 510, "outer": 100, "short": 90}, "")


def test_time_that_two_events_share_counts_once(userbench):
    profile, _ = table(userbench, [span("first", 0, 10), span("second", 6, 10)])
    assert self_times(profile) == {"first": 6, "second": 10}
    assert userbench("trace flame t.json").stdout.split() == ["first", "6", "second", "10"]


@pytest.mark.slow
def test_clangs_totals_are_not_counted_again(userbench):
    userbench.write(
        "a.cpp",
        "template <int N> int f() { return N + f<N - 1>(); }\n"
        "template <> int f<0>() { return 0; }\nint g() { return f<500>(); }\n",
    )
    flags = ["--no-default-config", "-O2", "-ftime-trace", "-ftime-trace-granularity=0"]
    subprocess.run([program("clang++-22"), *flags, "-c", "a.cpp"], cwd=userbench.folder, check=True)
    events = {event["name"]: event for event in load(userbench.folder / "a.json")["traceEvents"]}
    assert "Total Frontend" in events
    total_us = userbench.json("trace table a.json")["self_total_us"]
    assert total_us == pytest.approx(events["ExecuteCompiler"]["dur"], rel=0.01)


def test_tensorflows_devices_and_closing_event(userbench):
    gpu = {"ph": "M", "name": "process_name", "pid": 2, "args": {"name": "/device:GPU:0"}}
    profile, warnings = table(userbench, [span("fusion", 0, 9, pid=2), gpu, span("run", 0, 4), {}])
    assert (self_times(profile), self_times(profile, "device_rows")) == ({"run": 4}, {"fusion": 9})
    assert warnings == ""


def test_a_memory_timeline_is_no_trace(userbench):
    userbench.write("m.json", json.dumps([[1, 2], [[0, 512], [0, 1024]]]))
    assert "export_chrome_trace" in userbench("trace table m.json", status=2).stderr


def test_a_stray_quote_costs_one_event(userbench):
    lines = [json.dumps(span(name, 10 * index, 5)) for index, name in enumerate("abc")]
    lines[1] = lines[1].replace('"b"', '"6" nail"')
    profile, warnings = table(userbench, "[\n" + ",\n".join(lines) + "\n]")
    assert list(self_times(profile)) == ["a", "c"] and "1 " in warnings


def test_names_suit_the_program_that_reads_them(userbench):
    names = ["layer 1", "layer 2", "\x1b[2J\x9b", *(f"<method add at 0x7f{n}>" for n in (51, 99))]
    profile, _ = table(userbench, [span(name, 10 * i, 5) for i, name in enumerate(names)])
    assert self_times(profile)["<method add>"] == 10
    assert "?[2J?," in userbench("trace table t.json --csv").stdout
    assert {"layer_1 5", "layer_2 5"} <= set(userbench("trace flame t.json").stdout.splitlines())


def test_a_merge_takes_a_pipe_and_keeps_stack_frames(userbench):
    def trace(name):
        frames = {"1": {"name": "main"}, "2": {"name": name, "parent": "1"}}
        return json.dumps({"traceEvents": [span(name, 0, 5, sf=2)], "stackFrames": frames})

    userbench.write("a.json", trace("a"))
    userbench("trace merge a.json - -o all.json", input=trace("b"))
    merged = load(userbench.folder / "all.json")
    spans = [event for event in merged["traceEvents"] if event["ph"] == "X"]
    frames = [merged["stackFrames"][event["sf"]] for event in spans]
    assert [frame["name"] for frame in frames] == ["a", "b"]
    assert [merged["stackFrames"][frame["parent"]] for frame in frames] == [{"name": "main"}] * 2


def test_a_training_trace_has_a_data_phase_and_says_what_its_peak_lacks(userbench):
    model = torch.nn.Linear(8, 2)
    with torch.profiler.profile(profile_memory=True) as profiler:
        for batch in torch.utils.data.DataLoader(torch.ones(4, 8), batch_size=2):
            model(batch).sum().backward()
    profiler.export_chrome_trace(str(userbench.folder / "t.json"))
    assert userbench.json("trace table t.json")["phases_us"].keys() == {
        "data",
        "forward",
        "backward",
    }
    assert "leaves out tensors from before the trace" in userbench("trace table t.json").stdout
    assert "userbench trace table t.json" in userbench("show t.json", status=2).stderr
