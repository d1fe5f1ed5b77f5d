"""`explain` on traces of an H100, each with one planted fault, whose true cost was measured."""

import gzip
import json
import re

import pytest
from support import load, shared_data

FAULTS = [
    "launch_bound",
    "host_syncs",
    "pageable_copies",
    "no_tensor_cores",
    "odd_shapes",
    "layout_conversions",
    "optimizer_loop",
    "data_loading",
]


def explain(userbench, name):
    return userbench.json(f"explain {shared_data(f'gpu/{name}.json.gz')}")


def kinds(explanation):
    return [finding["kind"] for finding in explanation["findings"]]


def true_ms(name):
    return load(shared_data("gpu/times.json"))[name]


def explain_edited(userbench, name, edit):
    trace = json.loads(gzip.decompress(shared_data(f"gpu/{name}.json.gz").read_bytes()))
    for event in trace["traceEvents"]:
        edit(event)
    return userbench.json(f"explain {userbench.write('edited.json', json.dumps(trace))}")


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_comes_first_with_about_its_true_share(userbench, fault):
    first = explain(userbench, fault)["findings"][0]
    saved = 1 - true_ms(f"{fault}_mended") / true_ms(fault)
    assert first["kind"] == fault and saved / 2 < first["share"] < min(1, saved * 2)
    # The loader's workers still kept the GPU waiting in the profiled steps, though far less.
    left = [x for x in explain(userbench, f"{fault}_mended")["findings"] if x["kind"] == fault]
    assert not left or (fault == "data_loading" and left[0]["share"] < first["share"] / 2)


@pytest.mark.parametrize("name", ["clean", "two_streams", "layout_conversions_mended"])
def test_a_busy_gpu_has_no_finding(userbench, name):
    explanation = explain(userbench, name)
    (case,) = explanation["cases"]
    assert (kinds(explanation), case["limit"]) == ([], "gpu") and 0.9 < case["device_busy"] <= 1


@pytest.mark.parametrize("name", ["bert_train_with_stack", "layout_conversions"])
def test_a_step_lasts_until_the_gpu_is_done_with_it(userbench, name):
    (case,) = explain(userbench, name)["cases"]
    assert case["step_ms"] == pytest.approx(true_ms(name), rel=0.03)


def test_the_limit_is_the_first_thing_said(userbench):
    printed = userbench(f"explain {shared_data('gpu/launch_bound.json.gz')}").stdout
    assert re.match(r"The host is the limit: the GPU works for at least \d% of a step", printed)


@pytest.mark.parametrize("fault", ["no_tensor_cores", "odd_shapes"])
def test_products_are_judged_whatever_their_kernels_are_called(userbench, fault):
    def rename(event):
        if event.get("cat") == "kernel":
            event["name"] = f"k{len(event['name'])}"

    assert kinds(explain_edited(userbench, fault, rename)) == [fault]
    assert kinds(explain_edited(userbench, f"{fault}_mended", rename)) == []


@pytest.mark.parametrize("fault", ["no_tensor_cores", "odd_shapes"])
def test_without_shapes_their_names_tell(userbench, fault):
    explanation = explain_edited(userbench, fault, lambda x: x.get("args", {}).pop("Input Dims", 0))
    assert kinds(explanation) == [fault]


def test_attention_is_judged_by_its_kernels(userbench):
    """The host launches each in 10 us, which on a CPU would be nothing to mend."""
    events, done = [], 0
    operators = [("bmm", 300), ("div", 400), ("_softmax", 600), ("bmm", 300), ("addmm", 400)]
    for number, (name, us) in enumerate(operators, 1):
        host, link = {"ph": "X", "pid": 9, "tid": 9}, {"args": {"correlation": number}}
        start = 10 * number
        events.append(host | {"cat": "cpu_op", "name": f"aten::{name}", "ts": start, "dur": 9})
        events.append(
            host | link | {"cat": "cuda_runtime", "name": "launch", "ts": start, "dur": 5}
        )
        work = {"ph": "X", "pid": 0, "tid": 7, "cat": "kernel", "name": "k", "dur": us}
        events.append(work | link | {"ts": 20 + done})
        done += us
    (finding,) = userbench.json(f"explain {userbench.write('t.json', json.dumps(events))}")[
        "findings"
    ]
    assert finding["kind"] == "unfused_attention" and 0.4 < finding["share"] < 0.6


def test_an_odd_batch_is_no_odd_shape_where_the_output_is_an_argument(userbench):
    def as_compiled(event):
        if event["name"] == "aten::addmm":
            sizes = [[50304], [8191, 1024], [1024, 50304], [], [], [8191, 50304]]
            event["args"] = {"Input Dims": sizes, "Input type": ["c10::BFloat16"] * 6}

    assert kinds(explain_edited(userbench, "odd_shapes_mended", as_compiled)) == []


def test_a_merged_trace_is_judged_by_one_rank(userbench):
    ranks = " ".join(str(shared_data(f"gpu/{x}.json.gz")) for x in ("odd_shapes", "clean"))
    userbench(f"trace merge {ranks} --from-zero -o all.json")
    (case,) = userbench.json("explain all.json")["cases"]
    assert case["step_ms"] == pytest.approx(true_ms("odd_shapes"), rel=0.03)
