"""Verdicts on the files of other tools."""

import json
import statistics

import pytest
from saved_runs import compare, torchbench, verdicts
from support import QUICK, load, shared_data


def test_copies_of_another_tools_file_are_one_run(userbench):
    result = compare(
        userbench, [torchbench({"a_latency": 10})] * 3, [torchbench({"a_latency": 10.4})] * 3
    )
    assert result["rows"]["a_latency"]["basis"] == "threshold"


def test_what_torchbench_measures_differently_is_not_judged(userbench):
    ours = userbench.json(f"run cpu -m tiny.yaml -t eval,train {QUICK}")
    theirs = torchbench(
        {key: value * 50 for key, value in ours["metrics"].items() if "throughput" not in key}
    )
    rows = compare(userbench, theirs, ours)["rows"]
    assert rows["tiny-eval_latency"]["verdict"] == "improved"
    for metric, reason in (
        ("tiny-eval_cmem", "another process"),
        ("tiny-train_latency", "second forward"),
    ):
        assert (rows[metric]["verdict"], rows[metric]["ratio"]) == ("inconclusive", None)
        assert reason in rows[metric]["note"]


def test_google_benchmark_files(userbench):
    folder = shared_data("google-benchmark")
    result = compare(userbench, *(load(folder / f"test1_run{n}.json") for n in (1, 2)), status=1)
    expected = {
        "2xFaster": "improved",
        "1PercentSlower": "unchanged",
        "10PercentSlower": "regressed",
    }
    for name, verdict in expected.items():
        assert verdicts(result)[f"BM_{name}_real_time"] == verdict
    assert result["rows"]["BM_hasLabel_real_time"]["ratio"] == 1


def test_google_benchmark_units_aggregates_rates_and_errors(userbench):
    def entry(name, time, unit, **more):
        return {
            "name": name,
            "run_name": name.split("_")[0],
            "real_time": time,
            "time_unit": unit,
            **more,
        }

    control = [entry("a", 2000, "ns", items_per_second=10), entry("b", 1, "ms")]
    treatment = [
        entry("a_median", 2, "us", aggregate_name="median", items_per_second=20),
        entry("a_stddev", 9, "us", aggregate_name="stddev"),
        entry("b", 0, "ms", error_occurred=True, error_message="boom"),
    ]
    assert verdicts(
        compare(userbench, {"benchmarks": control}, {"benchmarks": treatment}, status=3)
    ) == {
        "a_real_time": "unchanged",
        "a_items_per_second": "improved",
        "b_real_time": "failed",
    }


def seconds_near(usual):
    times = [usual * (1 + index * 7 % 5 / 500) for index in range(50)]
    return times, statistics.median(times)


def pytest_benchmark(usual, day=1):
    times, median = seconds_near(usual)
    return {
        "machine_info": {"node": "box", "cpu": {"brand_raw": "A CPU"}},
        "commit_info": {"id": "unversioned", "branch": "(unknown)"},
        "datetime": f"2026-01-{day:02}T00:00:00.123456+00:00",
        "benchmarks": [{"fullname": "t.py::step", "stats": {"median": median, "data": times}}],
    }


def hyperfine(usual, day=1, status=0):
    times, median = seconds_near(usual)
    entry = {"command": "t.py::step", "median": median, "times": times, "user": day}
    return {"results": [entry | {"exit_codes": [0] * 49 + [status]}]}


@pytest.mark.parametrize("tool", [pytest_benchmark, hyperfine])
def test_files_of_timed_runs_open_in_every_command(userbench, tool):
    row = compare(userbench, tool(0.01), tool(0.03), status=1)["rows"]["t.py::step_latency"]
    assert (row["control"], row["ratio"]) == pytest.approx((10.04, 3))
    assert row["basis"] == "steps"
    for day in range(1, 21):
        night = tool((0.01 if day < 14 else 0.03) * (1 + day % 3 / 100), day)
        userbench.write(f"nights/202601{day:02}000000.json", json.dumps(night))
    assert "10.1 ms" in userbench("show nights/20260101000000.json").stdout
    (change,) = userbench.json("history nights", status=1)["changes"]
    assert change["metric"] == "t.py::step_latency"
    assert "1 metric in 20 runs" in userbench("report nights").stdout


def test_a_failed_command_of_hyperfine_has_no_time(userbench):
    result = compare(userbench, hyperfine(0.01), hyperfine(0.001, status=127), status=3)
    assert "status 127" in result["rows"]["t.py::step_latency"]["note"]


def test_a_file_without_any_time_is_refused(userbench):
    userbench.write("runs/other.json", json.dumps({"benchmarks": [{"name": "a", "speed": "high"}]}))
    for command in ("show", "export --format csv", "report"):
        assert "has no times" in userbench(f"{command} runs/other.json", status=2).stderr
    assert userbench("history runs", status=None).returncode in (2, 3)


def of_test_bench(**metrics):
    key = "model=a, test=eval, device=cuda, bs=None, extra_args=[], metric={}".format
    return {"name": "test_bench", "environ": {}, "metrics": {key(k): v for k, v in metrics.items()}}


def test_one_failed_metric_does_not_discard_the_latency_beside_it(userbench):
    sides = (of_test_bench(gpu_peak_mem="failed", latencies=ms) for ms in (10.5, 21.0))
    rows = compare(userbench, *sides, status=3)["rows"].values()
    assert {row["verdict"]: row["ratio"] for row in rows} == {"failed": None, "regressed": 2}


def test_a_case_without_a_value_is_not_exported_as_ok(userbench):
    userbench.write("none.json", json.dumps(of_test_bench(latencies=None)))
    assert ",missing," in userbench("export none.json --format csv").stdout


def test_the_file_of_one_process_has_one_case(userbench):
    metrics = {"latency": 3, "throughput": 4, "cpu_peak_mem": 1}
    userbench.write(
        "metrics-123.json", json.dumps({"name": "cpu", "environ": {}, "metrics": metrics})
    )
    rows = userbench("export metrics-123.json --format csv").stdout.splitlines()[1:]
    assert [row.split(",")[0:5:4] for row in rows] == [
        ["cpu", x] for x in ("ms", "samples/s", "GB")
    ]
