"""Verdicts on saved results."""

import itertools
import json
import math

import numpy as np
import pytest
from saved_runs import compare, summary, torchbench, verdicts
from scipy import stats
from support import load, shared_data, steady_the_steps


def runs(prefix, latencies):
    """Those of two sides alternate in time."""
    return [
        summary(
            f"{prefix}{i}",
            {"a-eval": ms, "b-eval": 5 + i % 2 / 100},
            timestamp=f"2026-01-0{i + 1}T00:00:00Z",
        )
        for i, ms in enumerate(latencies)
    ]


def test_the_interval_over_runs_is_scipys(userbench):
    before, after = [40.1, 41.7, 39.2, 40.8], [46.3, 44.1, 47.0, 45.2]
    result = compare(userbench, runs("c", before), runs("t", after), status=1)
    # Two cases are two findings, and half of each one's share is kept for outliers.
    test = stats.ttest_ind(np.log(after), np.log(before))
    expected = np.exp(test.confidence_interval(1 - 0.05 / 2 / 2))
    latency, throughput = (result["rows"][f"a-eval_{name}"] for name in ("latency", "throughput"))
    assert (latency["verdict"], latency["basis"]) == ("regressed", "runs")
    assert latency["interval"] == pytest.approx(expected)
    assert latency["ratio"] == pytest.approx(stats.gmean(after) / stats.gmean(before))
    assert throughput["verdict"] == "regressed"
    assert throughput["interval"] == pytest.approx(1 / expected[::-1])
    assert result["geometric_mean"] == pytest.approx(math.sqrt(latency["ratio"]))
    assert verdicts(compare(userbench, runs("t", after), runs("c", before))) == {
        "a-eval_latency": "improved",
        "a-eval_throughput": "improved",
        "b-eval_latency": "unchanged",
        "b-eval_throughput": "unchanged",
    }


def test_runs_in_a_row_say_less_than_runs_taken_in_turns(userbench):
    control, treatment = runs("c", [40, 41] * 4), runs("t", [41, 40] * 4)
    in_turns = compare(userbench, control, treatment)["rows"]["a-eval_latency"]
    for document in treatment:
        document["environ"]["timestamp"] = document["environ"]["timestamp"].replace("2026", "2027")
    in_a_row = compare(userbench, control, treatment)["rows"]["a-eval_latency"]
    assert (in_turns["verdict"], in_a_row["verdict"]) == ("unchanged", "inconclusive")


def test_an_inconclusive_row_says_what_it_rules_out_and_fails_only_when_strict(userbench):
    sides = runs("c", [40, 44, 38]), runs("t", [41, 39, 46])
    note = compare(userbench, *sides)["rows"]["a-eval_latency"]["note"]
    assert "rules out a change below -" in note
    assert "runs of each" in note
    compare(userbench, *sides, "--strict", status=1)


def test_no_split_of_identical_torchbench_runs_regresses_and_a_slowdown_is_found(userbench):
    documents = [load(path) for path in sorted(shared_data("torchbench/same-code").iterdir())]
    for chosen in itertools.combinations(range(6), 3):
        control = [documents[i] for i in chosen]
        treatment = [json.loads(json.dumps(documents[i])) for i in range(6) if i not in chosen]
        assert set(verdicts(compare(userbench, control, treatment)).values()) == {"inconclusive"}
        for document in treatment:
            document["metrics"]["resnet50-eval_latency"] *= 3
            document["metrics"]["resnet50-eval_throughput"] /= 3
        found = verdicts(compare(userbench, control, treatment, status=1))
        assert {key for key in found if found[key] == "regressed"} == {
            "resnet50-eval_latency",
            "resnet50-eval_throughput",
        }


def test_history_tells_a_noisy_metric_from_a_quiet_one(userbench):
    for night in range(12):
        cases = {"quiet-eval": 10 + night % 3 / 20, "noisy-eval": 10 + night % 3}
        userbench.write(
            f"nights/{night:02}.json", json.dumps(summary(f"n{night}", cases, machine="m"))
        )
        other = summary(f"o{night}", {"quiet-eval": 10 + night % 2 * 9}, machine="other")
        userbench.write(f"nights/{night:02}b.json", json.dumps(other))
    sides = [
        summary(f"r{ms}", {"quiet-eval": ms, "noisy-eval": ms}, machine="m") for ms in (10, 11)
    ]
    rows = compare(userbench, *sides, "--history nights", status=1)["rows"]
    assert [
        (rows[f"{name}-eval_latency"]["verdict"], rows[f"{name}-eval_latency"]["basis"])
        for name in ("quiet", "noisy")
    ] == [
        ("regressed", "history"),
        ("inconclusive", "history"),
    ]


def test_latest_finds_real_runs_once_each_and_explains_the_change(userbench):
    userbench.slower_model()
    for model in ("tiny.yaml", "deep.yaml"):
        flags = "--threads 1 --nwarmup 3 --niter 21 --profile-shapes --profile-iters 24-33"
        userbench(f"run cpu -m {model} {flags} --json results/copy-of-{model}.json")
    for file in [*userbench.summaries(), *userbench.folder.glob("results/copy-*")]:
        steady_the_steps(file)
    userbench.write("results/cut-off.json", '{"metrics": {')
    done = userbench("compare latest~1 latest --json out.json", status=1)
    assert "skipped results/cut-off.json" in done.stderr
    assert done.stdout.index("workload: the model's definition changed") < done.stdout.index(
        "regressed"
    )
    row = load(userbench.folder / "out.json")["rows"][0]
    assert (row["verdict"], row["basis"]) == ("regressed", "steps")
    assert sum(cause["delta_ms"] for cause in row["causes"]) == pytest.approx(
        row["treatment"] - row["control"]
    )
    assert row["causes"][0]["treatment_calls"] > row["causes"][0]["control_calls"]
    assert "conv" in row["causes"][0]["name"]
    assert row["causes"][0]["shapes"].startswith("[[2, 64, 4, 4], [64, 64, 3, 3]")
    assert userbench("show out.json").stdout == done.stdout
    assert "results holds 2 runs" in userbench("compare latest~2 latest", status=2).stderr


def test_cases_match_by_settings_before_ids_and_differences_are_named(userbench):
    control = summary(
        "c",
        {"a-eval": 10, "b-eval": {"ms": 10, "settings": {"threads": 2}}},
        cpu_model="X",
        commit="1",
    )
    grown = {
        "a-eval-batch_size=8": {"ms": 70, "settings": {"batch_size": 8}},
        "a-eval-batch_size=1": 10,
        "b-eval": {"ms": 10, "settings": {"threads": 1}},
    }
    result = compare(userbench, control, summary("t", grown, cpu_model="Y", commit="2"))
    assert verdicts(result)["a-eval-batch_size=1_latency"] == "unchanged"
    assert verdicts(result)["a-eval-batch_size=8_latency"] == "new"
    assert result["differences"] == [
        {"field": "cpu_model", "control": "X", "treatment": "Y", "cases": []},
        {"field": "threads", "control": 2, "treatment": 1, "cases": ["b-eval"]},
    ]


def test_a_case_that_fails_or_vanishes_is_a_failure_unless_excused(userbench):
    control = summary("c", {"a-eval": 10, "b-eval": 10})
    gone = summary("t", {"a-eval": 10})
    assert compare(userbench, control, gone, status=3)["verdict"] == "missing"
    compare(userbench, control, gone, "--subset")
    compare(userbench, control, gone, f"--policy {userbench.write('p.yaml', 'removed: [b-*]')}")
    for status, verdict in (("timeout", "failed"), ("pending", "missing")):
        treatment = summary("t", {"a-eval": 20, "b-eval": {"status": status}})
        assert compare(userbench, control, treatment, "--subset", status=3)["verdict"] == verdict
    userbench.write("other.json", json.dumps(summary("o", {"z-eval": 1})))
    errors = userbench("compare control/00.json other.json --subset", status=2).stderr
    assert "no measured metric in common" in errors


def test_the_treatment_is_judged_as_it_now_is(userbench):
    control, good = summary("c", {"a-eval": 10}), summary("t1", {"a-eval": 10})
    interrupted = summary("t2", {"a-eval": {"status": "interrupted"}})
    assert compare(userbench, control, [good, interrupted], status=3)["verdict"] == "missing"
    assert (
        "rests on 1 of the treatment's 2 runs"
        in compare(userbench, control, [interrupted, good])["notes"][0]
    )
    changed = summary("t3", {"a-eval": {"ms": 30, "settings": {"threads": 1}}})
    assert (
        compare(userbench, control, [good, changed], status=1)["differences"][0]["field"]
        == "threads"
    )
    both, crashed = torchbench({"a_latency": 1, "b_latency": 1}), torchbench({"a_latency": 1})
    assert verdicts(compare(userbench, both, [both, crashed], status=3))["b_latency"] == "missing"
    compare(userbench, both, torchbench({"a_latency": 1, "b_latency": None}), "--subset", status=3)


def test_latest_does_not_step_over_a_run_that_failed_or_is_damaged(userbench):
    for second, metrics in enumerate([{"a_latency": 1}, {"a_latency": 1}, {}]):
        userbench.write(
            f"results/metrics-2026010100000{second}.json", json.dumps(torchbench(metrics))
        )
    userbench("compare latest~1 latest", status=3)
    userbench.write("results/metrics-20260101000002.json", "{")
    assert "cannot be read" in userbench("compare latest~1 latest", status=2).stderr


@pytest.mark.parametrize(
    ("rules", "status"),
    [
        ("report_only: tiny-eval_latency", 0),
        ("thresholds: {'*_latency': 200%}", 0),
        ("thresholds: {'*_latency': 200%, '*_sustained': 50%}", 1),
    ],
)
def test_a_latency_rule_covers_the_other_measures_of_speed(userbench, rules, status):
    userbench.write("p.yaml", rules)
    for step_ms in (10, 20):
        userbench(f"{userbench.scripted_run('tiny')} --env STEP_MS={step_ms}")
    userbench("compare latest~1 latest --policy p.yaml", status=status)


def test_a_policy_sets_thresholds_limits_and_exemptions(userbench):
    policy = """\
threshold: 20%
thresholds: {"a-*": 2%}
limits: {c-eval_latency: {max: 10.05}}
report_only: [d-eval]
"""
    control = summary("c", {f"{name}-eval": 10 for name in "abcd"})
    treatment = summary("t", {"a-eval": 10.5, "b-eval": 11, "c-eval": 10.1, "d-eval": 30})
    result = compare(
        userbench, control, treatment, f"--policy {userbench.write('p.yaml', policy)}", 1
    )
    rows = [result["rows"][f"{name}-eval_latency"] for name in "abcd"]
    assert [row["verdict"] for row in rows] == ["regressed", "unchanged", "regressed", "regressed"]
    assert [row["report_only"] for row in rows] == [False, False, False, True]
    compare(
        userbench,
        control,
        treatment,
        f"--policy {userbench.write('p.yaml', 'report_only: d-*')} --threshold 0.15",
    )


@pytest.mark.parametrize(
    ("flags", "policy", "message"),
    [
        ("--threshold 5", "", "a bare 5 is ambiguous; write 5%"),
        ("--policy p.yaml", "\ntreshold: 1%", "p.yaml:2: unknown key 'treshold'; did you mean"),
        ("--policy p.yaml", "limits: {a: 5}", "p.yaml:1: a: say which bound"),
        ("--json - --markdown", "", "cannot share stdout"),
        ("--history absent", "", "cannot read absent"),
    ],
)
def test_bad_input(userbench, flags, policy, message):
    userbench.write("p.yaml", policy)
    userbench.write("a.json", json.dumps(summary("c", {"a-eval": 10})))
    assert message in userbench(f"compare a.json a.json {flags}", status=2).stderr


def test_zero_null_and_nan_give_clear_rows(userbench):
    pairs = {
        "zero": (0, 5),
        "zeros": (0, 0),
        "lost": (5, math.nan),
        "found": (None, 5),
        "text": ("5", 5.0),
    }
    sides = [torchbench({f"{key}_latency": pair[i] for key, pair in pairs.items()}) for i in (0, 1)]
    result = compare(userbench, *sides, status=3)
    assert list(verdicts(result).values()) == [
        "inconclusive",
        "unchanged",
        "missing",
        "new",
        "unchanged",
    ]
    printed = userbench("compare control treatment", status=3).stdout
    assert "nan" not in printed.lower()
    assert "noise is unknown" in printed


def test_words_in_place_of_numbers(userbench):
    pairs = {
        "a": (10, "RuntimeError: boom"),
        "b": (10, "not_implemented"),
        "c": ("skip", "skip"),
        "d": ("failed", 10),
        "e": ("pass", "pass"),
    }
    key = "model={}, test=eval, device=cpu, bs=None, extra_args=[], metric=latencies".format
    sides = [
        torchbench({key(name): pair[i] for name, pair in pairs.items()}, "test_bench")
        for i in (0, 1)
    ]
    rows = list(compare(userbench, *sides, status=3)["rows"].values())
    assert [(row["verdict"], row["report_only"]) for row in rows] == [
        ("failed", False),
        ("missing", False),
        ("missing", True),
        ("new", False),
        ("unchanged", False),
    ]
    assert "boom" in rows[0]["note"]
