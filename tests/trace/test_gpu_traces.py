"""Work on a GPU, in traces that torch.profiler made on an H100."""

import collections
import gzip
import json

import pytest
from support import shared_data

WORK = ("kernel", "gpu_memcpy", "gpu_memset")


def trace(name):
    return shared_data(f"gpu/{name}.json.gz")


def spans_of(name):
    events = json.loads(gzip.decompress(trace(name).read_bytes()))["traceEvents"]
    return [event for event in events if event["ph"] == "X"]


def launched_work(name):
    """Returns each piece of work with its launch."""
    spans = spans_of(name)
    calls = {x["args"]["correlation"]: x for x in spans if x["cat"].startswith("cuda_")}
    work = (x for x in spans if x["cat"] in WORK)
    return [(x, calls[x["args"]["correlation"]]) for x in work if x["args"]["correlation"] in calls]


def time_by(key, rows):
    sums = collections.Counter()
    for row in rows:
        sums[row.get(key)] += row["self_us"]
    return sums


@pytest.mark.parametrize("name", ["clean", "launch_bound_mended", "bert_train_with_stack"])
def test_the_devices_time_is_that_of_the_work_which_the_trace_launched(userbench, name):
    rows = userbench.json(f"trace table {trace(name)} --group-by module")["device_rows"]
    expected = [{"name": x["name"], "self_us": x["dur"]} for x, _ in launched_work(name)]
    assert time_by("name", rows) == pytest.approx(time_by("name", expected))


def test_a_step_owns_the_work_that_it_launched(userbench):
    name = "bert_train_with_stack"
    steps = (x for x in spans_of(name) if x["cat"] == "user_annotation" and "Step#" in x["name"])
    step = min(steps, key=lambda x: x["ts"])
    own = [x for x, call in launched_work(name) if 0 <= call["ts"] - step["ts"] < step["dur"]]
    assert max(x["ts"] for x in own) > step["ts"] + step["dur"]
    table = userbench.json(f"trace table {trace(name)} --steps {step['name'].partition('#')[2]}")
    assert sum(row["calls"] for row in table["device_rows"]) == len(own)


def test_kernels_have_the_layer_and_phase_of_their_launch(userbench):
    command = f"trace table {trace('bert_train_with_stack')} --group-by module"
    table = userbench.json(command)
    phases = time_by("phase", table["device_rows"])
    assert 1.7 < phases["backward"] / phases["forward"] < 2.3 and phases["optimizer"] > 0
    in_model = [row for row in table["device_rows"] if row["phase"] != "optimizer"]
    assert time_by("module", in_model)[None] < 0.05 * (phases["forward"] + phases["backward"])
    products = [row for row in in_model if row["operator"] in ("aten::mm", "aten::addmm")]
    assert {table["modules"][row["module"]] for row in products} == {"Linear"}
    assert "GPU time by module" in userbench(command).stdout


def test_the_wait_for_a_backward_thread_is_not_forward(userbench):
    table = userbench.json(f"trace table {trace('optimizer_loop')}")
    steps_us = sum(row["total_us"] for row in table["rows"] if row["name"] == "ProfilerStep*")
    assert sum(table["phases_us"].values()) == pytest.approx(steps_us, rel=0.01)
    assert table["phases_us"]["backward"] > table["phases_us"]["forward"] / 2


def test_a_rate_is_of_the_kernels_time(userbench):
    table = userbench.json(f"trace table {trace('no_tensor_cores')} --flops")
    (product,) = (row for row in table["device_rows"] if row["flops"])
    assert product["gflops_per_s"] == pytest.approx(12 * 2 * 4096**3 / product["self_us"] / 1e3)
    assert not any(row["flops"] for row in table["rows"])


def test_the_flame_graph_and_a_diff_have_the_gpus_layers(userbench):
    name = "bert_train_with_stack"
    lines = userbench(f"trace flame {trace(name)}").stdout.splitlines()
    on_gpu = [line.rpartition(" ") for line in lines if line.startswith("GPU;")]
    total_us = sum(x["dur"] for x, _ in launched_work(name))
    assert sum(int(us) for _, _, us in on_gpu) == pytest.approx(total_us, rel=0.01)
    assert any(x.startswith("GPU;backward;") and "(Linear);aten::mm;" in x for x, _, _ in on_gpu)
    diff = userbench.json(f"trace diff {trace('clean')} {trace(name)} --group-by module")
    assert any(row["module"] and row["delta_us"] > 1000 for row in diff["device_rows"])
