"""Verdicts on the files of TorchBench and Google Benchmark."""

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
