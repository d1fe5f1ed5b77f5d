"""`userbench trace`, on Python's traces, ours, and awkward ones."""

import csv
import gzip
import io
import json
import random
import re
import threading

import pytest
import torch
from selenium.webdriver.common.by import By
from support import QUICK, browser, load, shared_data

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def python_trace(userbench, work="train", **options):
    model = torch.nn.Sequential(
        torch.nn.Conv2d(3, 4, 3), torch.nn.ReLU(), torch.nn.Flatten(), torch.nn.Linear(144, 2)
    )
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)

    def step():
        with torch.set_grad_enabled(work != "eval"):
            output = model(torch.ones(2, 3, 8, 8))
        if work != "eval":
            output.sum().backward()

    if work == "threads":
        options["experimental_config"] = torch.profiler._ExperimentalConfig(
            profile_all_threads=True
        )
    schedule = torch.profiler.schedule(wait=0, warmup=1, active=3, repeat=1)
    with torch.profiler.profile(schedule=schedule, **options) as profiler:
        for _ in range(4):
            threads = [threading.Thread(target=step) for _ in range(2 * (work == "threads"))]
            for thread in threads:
                thread.start()
            step()
            for thread in threads:
                thread.join()
            optimizer.step()
            profiler.step()
    profiler.export_chrome_trace(str(userbench.folder / "python.json"))
    return profiler


def span(name, start, duration, **more):
    return {"ph": "X", "name": name, "pid": 1, "tid": 1, "ts": start, "dur": duration, **more}


def figures(userbench, file):
    rows = userbench.json(f"trace table {file}")["rows"]
    return {row["name"]: (row["calls"], row["self_us"], row["total_us"]) for row in rows}


@pytest.mark.parametrize(
    ("work", "option"),
    [
        ("eval", None),
        ("train", None),
        ("threads", None),
        ("train", "record_shapes"),
        ("train", "profile_memory"),
        ("train", "with_stack"),
    ],
)
def test_a_table_is_pythons_key_averages(userbench, work, option):
    profiler = python_trace(userbench, work, **({option: True} if option else {}))
    shapes = option == "record_shapes"
    rows = userbench.json("trace table python.json" + " --group-by shape" * shapes)["rows"]
    ours = {(row["name"], row.get("shapes", "[]")): row for row in rows}
    # The test runner has a thread that only waits.
    events = profiler.events()
    working = {event.device_resource_id for event in events if event.name.startswith("aten::")}
    events[:] = [x for x in events if x.device_resource_id in working or not x.is_python_function]
    for event in events:  # an address would differ in the next process
        event.name = re.sub(r" at 0x\w+>$", ">", event.name)
    theirs = {
        (row.key, str(row.input_shapes or []) if shapes else "[]"): row
        for row in profiler.key_averages(group_by_input_shape=shapes)
    }
    assert {key: row["calls"] for key, row in ours.items()} == {
        key: row.count for key, row in theirs.items()
    }
    for key, row in theirs.items():
        assert ours[key]["total_us"] == pytest.approx(row.cpu_time_total, abs=0.01)
        # Frames overlap the steps' spans, for which Python gives self times below zero.
        if option != "with_stack" or "::" in key[0]:
            assert ours[key]["self_us"] == pytest.approx(row.self_cpu_time_total, abs=0.01)
        assert ours[key].get("total_bytes", 0) == row.cpu_memory_usage


def test_pythons_modules_stacks_and_flops_are_understood(userbench):
    python_trace(userbench, with_stack=True, record_shapes=True)
    rows = userbench.json("trace table python.json --group-by module --flops --steps 2")["rows"]
    assert {(row["module"], row["phase"]): row["flops"] for row in rows if row["flops"]} == {
        ("Sequential_0.Conv2d_0", "forward"): 2 * 2 * 36 * 108,
        ("Sequential_0.Conv2d_0", "backward"): 2 * 2 * 36 * 108,
        ("Sequential_0.Linear_0", "forward"): 2 * 2 * 288,
        ("Sequential_0.Linear_0", "backward"): 2 * 2 * 2 * 288,
    }
    rows = userbench.json("trace table python.json --group-by stack")["rows"]
    (row,) = (row for row in rows if row["name"] == "aten::convolution_backward")
    assert "nn.Module: Conv2d_0" in row["stack"]
    refusal = userbench("trace table python.json --steps 9", status=2).stderr
    assert "has only the steps 1-3" in refusal


@pytest.mark.parametrize("grouping", ["module", "stack", "shape"])
def test_our_own_trace_gives_back_the_profile(userbench, grouping):
    record = "--profile-memory --profile-flops --gzip"
    userbench(f"run cpu -m tiny.yaml -t train {QUICK} {record} --group-by {grouping}")
    folder = userbench.case_folder("tiny-train")
    again = userbench.json(
        f"trace table {folder}/trace/trace.json.gz --flops --group-by {grouping}"
    )
    profile = load(folder / "profile.json")
    for row in profile["rows"] + again["rows"]:
        row.pop("gflops_per_s", None)
    assert sorted(map(str, again["rows"])) == sorted(map(str, profile["rows"]))
    assert again["peak"] == profile["peak"]


def test_every_form_of_a_trace_gives_the_same_table(userbench):
    # Enough for many chunks, with names and arguments that look like the end of an event.
    events = []
    for start in range(0, 60_000, 10):
        events += [span("outer},{", start, 8, args={"a": [{}, {}]}), span("inner", start + 1, 2.5)]
    halves = [{**e, "ph": "B", "dur": None} for e in events]
    halves += [{"ph": "E", "pid": 1, "tid": 1, "ts": e["ts"] + e["dur"]} for e in events]
    random.Random(1).shuffle(halves)
    text = json.dumps({"before": {"traceEvents": []}, "traceEvents": events, "after": [{}, {}]})
    forms = {
        "object.json": text,
        "array.json": json.dumps(events[::-1], indent=2).replace("\n", "\r\n"),
        "open.json": "[" + "".join(json.dumps(event) + ",\n" for event in events),
        "halves.json": json.dumps(halves),
        "packed.json.gz": gzip.compress(text.encode()),
        "marked.json": "\ufeff" + text.replace('"a"', '"loss": NaN, "a"', 3),
    }
    for name, content in forms.items():
        userbench.write(name, content)
        expected = {"outer},{": (6000, 33000, 48000), "inner": (6000, 15000, 15000)}
        assert figures(userbench, name) == expected, name
        assert userbench(f"trace table {name}").stderr == "", name


def test_odd_ids_ties_and_rounding_do_not_bend_the_nesting(userbench):
    def half(kind, name, start):
        return {"ph": kind, "name": name, "pid": 1, "tid": 9, "ts": start}

    events = [span("one", 0, 10, tid=1.0), span("two", 2, 5, tid=2.0), span("big", 3, 1, tid=2**63)]
    events += [half("B", "b", 10), half("E", "b", 30), half("B", "a", 0), half("E", "a", 10)]
    events += [span("outer", 0.0004, 10.0004, tid=3), span("inner", 1.0006, 9.0001, tid=3)]
    userbench.write("t.json", json.dumps(events) + "[]")
    self_us = {name: row[1] for name, row in figures(userbench, "t.json").items()}
    assert self_us == dict(one=10, two=5, big=1, a=10, b=20, outer=1.001, inner=8.999)
    assert "ignored what follows" in userbench("trace table t.json").stderr


def test_a_diff_looks_past_pythons_addresses(userbench):
    for side, address in (("a", "7f01"), ("b", "7f02")):
        userbench.write(f"{side}.json", json.dumps([span(f"<method of T at 0x{address}>", 0, 5)]))
    assert [row["delta_us"] for row in userbench.json("trace diff a.json b.json")["rows"]] == [0]


def test_a_cut_trace_gives_its_whole_events_and_a_warning(userbench):
    text = json.dumps({"traceEvents": [span(f"e{i}", i, 0.5) for i in range(20_000)]})
    userbench.write("cut.json", text[: text.index('"e15000"') + 3])
    assert len(figures(userbench, "cut.json")) == 15_000
    assert "cut off" in userbench("trace table cut.json").stderr
    packed = gzip.compress(text.encode())
    userbench.write("cut.json.gz", packed[: len(packed) // 2])
    assert 5000 < len(figures(userbench, "cut.json.gz")) < 15_000
    assert "cut off" in userbench("trace table cut.json.gz").stderr


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"metrics": {}}', "not a Chrome trace"),
        ("", "not a Chrome trace"),
        ('{"traceEv', "cut off before"),
        ("[]".encode("utf-16"), "UTF-16"),
    ],
)
def test_what_is_no_trace_is_refused(userbench, content, message):
    userbench.write("t.json", content)
    assert message in userbench("trace table t.json", status=2).stderr


def test_an_output_never_replaces_the_trace(userbench):
    userbench.write("t.json", json.dumps({"traceEvents": [span("a", 0, 1), 7, span("b", 0, -1)]}))
    for flags in ("table t.json --json", "flame t.json -o", "merge t.json -o"):
        assert "would replace" in userbench(f"trace {flags} ./t.json", status=2).stderr
    assert "skipped 2 malformed events" in userbench("trace table t.json").stderr


def test_kinetos_sample_traces_load_with_devices_apart(userbench):
    for file in shared_data("traces").iterdir():
        opener = gzip.open if file.suffix == ".gz" else open
        with opener(file) as stream:
            events = json.load(stream)["traceEvents"]
        kernels = {event["name"] for event in events if event.get("cat") == "kernel"}
        profile = userbench.json(f"trace table {file}")
        assert profile["rows"] and not kernels & {row["name"] for row in profile["rows"]}
        assert kernels <= {row["name"] for row in profile.get("device_rows", [])}


def test_a_diff_is_for_each_step(userbench):
    def steps(count, inner):
        spans = [[span(f"ProfilerStep#{n}", 100 * n, 50), *inner(100 * n)] for n in range(count)]
        return json.dumps([event for step in spans for event in step])

    userbench.write("a.json", steps(2, lambda t: [span("mm", t, 10), span("old", t + 40, 1)]))
    userbench.write("b.json", steps(5, lambda t: [span("mm", t, 15), span("mm", t + 20, 15)]))
    rows = userbench.json("trace diff a.json b.json")["rows"]
    assert [(row["name"], row["delta_us"], row["b"]["calls"]) for row in rows] == [
        ("mm", 20, 2),
        ("ProfilerStep*", -19, 1),
        ("old", -1, 0),
    ]
    assert "1 -> 2" in userbench("trace diff a.json b.json").stdout


def test_names_stay_text_in_csv_folded_stacks_and_the_page(userbench):
    hostile = '=1+1;"<img src=x>'
    userbench.write(
        "t.json", json.dumps([span("a", 0, 100), span(hostile, 10, 20), span("b", 40, 50)])
    )
    rows = csv.DictReader(io.StringIO(userbench("trace table t.json --csv").stdout))
    assert {row["name"]: row["self_us"] for row in rows}["'" + hostile] == "20.0"
    assert userbench("trace flame t.json").stdout == 'a 30\na;=1+1_"<img src=x> 20\na;b 50\n'

    userbench("trace flame t.json -o flame.html")
    with browser() as page:
        page.get((userbench.folder / "flame.html").as_uri())
        whole, frame, other = (page.find_element(By.LINK_TEXT, n) for n in ("a", hostile, "b"))
        assert frame.size["width"] == pytest.approx(whole.size["width"] / 5, abs=1)
        frame.click()
        assert (frame.size["width"], other.is_displayed()) == (whole.size["width"], False)
        assert page.find_elements(By.TAG_NAME, "img") == []


def test_merged_ranks_share_a_clock_and_keep_their_events_apart(userbench):
    for rank, base_us in enumerate((5000, 5010)):
        events = [span("work", 1.5, 20, args={"rank": rank}), span("x", 2, 0, ph="s", id=1)]
        trace = {"distributedInfo": {"rank": rank}, "traceEvents": events}
        userbench.write(
            f"{rank}.json", json.dumps({**trace, "baseTimeNanoseconds": base_us * 1000})
        )
    assert userbench("trace merge 0.json 1.json -o all.json").stderr == ""
    events = load(userbench.folder / "all.json")["traceEvents"]
    names = {event["pid"]: event["args"]["name"] for event in events if event["ph"] == "M"}
    assert [(names[e["pid"]], e["ts"], e["args"]) for e in events if e["ph"] == "X"] == [
        ("rank 0: 1", 1.5, {"rank": 0}),
        ("rank 1: 1", 11.5, {"rank": 1}),
    ]
    assert len({event["id"] for event in events if event["ph"] == "s"}) == 2
    userbench("trace merge 0.json 1.json --from-zero -o all.json.gz")
    assert figures(userbench, "all.json.gz") == {"work": (2, 40, 40)}
