"""Lasting changes in a tree of results, and the health of its latest run."""

import json
import math
import random
import re
import shlex
import shutil

import pytest
from nights import HOSTILE, commit_of, file_of, noisy, profile, summary, write_night, write_nights
from support import QUICK, shared_data

STEP = [40] * 15 + [48] * 6


def changes(userbench, flags="", status=0):
    return userbench.json(f"history tree {flags}", status=status)["changes"]


def problems(userbench, flags="", status=3):
    found = userbench.json(f"history tree {flags}", status=status)["problems"]
    return [(problem["kind"], problem["case"]) for problem in found]


def test_cases_that_change_together_each_get_their_own_causes(userbench):
    for night, ms in enumerate(noisy(STEP)):
        cases = {name: {"ms": ms, "profile": profile(**{f"{name}_op": ms})} for name in "ab"}
        write_night(userbench, night, cases)
    causes = [change["causes"][0]["name"] for change in changes(userbench, status=1)]
    assert causes == ["a_op", "b_op"]


def test_a_step_is_one_finding_with_all_that_explains_it(userbench):
    for night, ms in enumerate(noisy(STEP)):
        case = {"ms": ms, "profile": profile(conv=ms - 10, relu=10)}
        version = "2.13.0" if night < 15 else "2.14.1"
        write_night(userbench, night, {"a": case, "b": 5}, pytorch_version=version)
    (change,) = changes(userbench, status=1)
    assert (change["metric"], change["kind"]) == ("a-eval_latency", "regressed")
    assert (change["file"], change["acknowledged"]) == (file_of(15), False)
    assert change["ratio"] == pytest.approx(1.2, abs=0.02)
    assert change["commits"] == [commit_of(14), commit_of(15)]
    assert [entry["field"] for entry in change["differences"]] == ["pytorch_version"]
    assert [cause["name"] for cause in change["causes"]] == ["conv", "(remainder)"]
    assert change["command"] == "userbench run cpu -m a"
    for text in (userbench(f"history tree {flag}", status=1).stdout for flag in ("", "--markdown")):
        for part in (change["id"], "2.13.0 -> 2.14.1", "conv", "1 regression stands", "-m a"):
            assert part in text

    (rate,) = changes(userbench, "--metric '*_throughput'", status=1)
    assert (rate["kind"], rate["ratio"]) == ("regressed", pytest.approx(1 / change["ratio"]))
    assert changes(userbench, "--threshold 25%") == []


@pytest.mark.parametrize(
    ("levels", "expected", "status"),
    [
        ([40] * 15 + [80], [], 0),
        ([40] * 15 + [80, 80] + [40] * 5, [], 0),
        ([40] * 15 + [80] * 3, ["regressed step"], 1),
        ([40] * 15 + [30] * 5, ["improved step"], 0),
        ([40] * 15 + [60] * 5 + [40] * 5, ["regressed step", "improved step"], 0),
        ([40] * 15 + [60] * 5 + [48] * 5, ["regressed step", "improved step"], 1),
        ([40] * 10 + [40 + night / 10 for night in range(60)], ["regressed drift"], 1),
    ],
)
def test_only_what_lasts_is_a_change_and_only_what_stands_alerts(
    userbench, levels, expected, status
):
    write_nights(userbench, noisy(levels))
    found = changes(userbench, status=status)
    assert [f"{change['kind']} {change['shape']}" for change in found] == expected


@pytest.mark.slow
def test_a_suite_replayed_night_by_night_alerts_on_its_two_steps(userbench):
    chance = random.Random(0)
    steps = {"m0": (40, 1.1), "m1": (70, 2)}
    first_alerts = {}
    for night in range(100):
        cases = {}
        for index in range(100):
            when, factor = steps.get(f"m{index}", (0, 1))
            noise = chance.gauss(0, 0.18 if index % 2 else 0.03)
            outlier = chance.uniform(1.1, 2.5) if chance.random() < 0.02 else 1
            cases[f"m{index}"] = 40 * (factor if night >= when else 1) * outlier * math.exp(noise)
        write_night(userbench, night, cases)
        found = json.loads(userbench.start("history tree --json -").communicate()[0])["changes"]
        for change in filter(lambda change: change["alert"], found):
            first_alerts.setdefault(change["settings"]["model"], (night, change["file"]))
    for model, (when, _) in steps.items():
        night, file = first_alerts.pop(model)
        assert when <= night < when + 5
        assert file_of(when - 2) <= file <= file_of(when + 2)
    assert len(first_alerts) <= 1


def test_torchbenchs_runs_of_the_same_code_show_no_change(userbench):
    result = userbench.json(f"history {shared_data('torchbench/same-code')}")
    assert (result["runs"], result["series"], result["changes"]) == (6, 8, [])


def test_torchbenchs_files_are_ordered_by_name_and_kept_apart_from_ours(userbench):
    for night, ms in enumerate(noisy(STEP)):
        environ = {"pytorch_git_version": commit_of(night)}
        document = {"name": "cpu", "environ": environ, "metrics": {"a-eval_latency": ms}}
        userbench.write(f"tree/{-night % 7}/{file_of(night)}", json.dumps(document))
        write_night(userbench, night, {"a": 10}, machine=None, branch=None)
    (change,) = changes(userbench, status=1)
    assert (change["tool"], change["commits"]) == ("torchbench", [commit_of(14), commit_of(15)])
    userbench(shlex.join(shlex.split(change["command"])[1:]), status=1)
    assert changes(userbench, "--tool userbench") == []


def test_the_recorded_time_wins_over_the_name(userbench):
    for night, ms in enumerate(noisy(STEP)):
        userbench.write(f"tree/{file_of(99 - night)}", json.dumps(summary(night, {"a": ms})))
    assert [change["file"] for change in changes(userbench, status=1)] == [file_of(99 - 15)]


@pytest.mark.parametrize("key", ["machine", "branch"])
def test_each_machine_and_branch_has_its_own_series(userbench, key):
    for night, ms in enumerate(noisy(STEP)):
        write_night(userbench, night, {"a": ms}, **{key: "old" if night < 15 else "new"})
    assert changes(userbench) == []
    write_nights(userbench, noisy(STEP), folder="tree/other", tags={"team": "x"}, **{key: "slow"})
    for flags in ("", f"--{key} 's*'", "--tag team=x", "--setting batch_size=1", "--metric a-eval"):
        assert [change[key] for change in changes(userbench, flags, status=1)] == ["slow"]
    assert changes(userbench, f"--{key} old --{key} new") == []
    for flags in (f"--{key} none", "--tag team=y", "--setting test=train", "--metric none"):
        assert "filters match no result" in userbench(f"history tree {flags}", status=2).stderr


def test_new_settings_start_a_series_and_a_new_id_does_not(userbench):
    for night, ms in enumerate(noisy(STEP)):
        resized = {"ms": ms, "settings": {"batch_size": 1 if night < 15 else 2}}
        renamed = {"ms": ms, "id": "b-eval" if night < 20 else "b-eval-batch_size=1"}
        write_night(userbench, night, {"a": resized, "b": renamed})
    (change,) = changes(userbench, status=1)
    assert change["metric"] == "b-eval-batch_size=1_latency"


def test_an_acknowledgement_holds_until_something_new_happens(userbench):
    policy = userbench.write("tree/policy.yaml", "# ours\nthreshold: 5%  # agreed")
    write_nights(userbench, noisy(STEP))
    (change,) = changes(userbench, status=1)
    assert "together" in userbench(f"history tree --ack {change['id']}", status=2).stderr
    assert change["id"] in userbench("history tree --ack 0 --reason x", status=2).stderr
    reason = 'a "new" head: #1\nwider'
    userbench(f"history tree --ack {change['id']} --reason {shlex.quote(reason)}")
    assert policy.read_text().startswith("# ours\nthreshold: 5%  # agreed\nacknowledged:\n")
    userbench(f"compare tree/cpu/{file_of(1)} tree/cpu/{file_of(2)} --policy {policy}")

    # The step now seems to have come a night later.
    write_nights(userbench, noisy([40] * 16 + [48] * 10))
    (moved,) = changes(userbench)
    assert (moved["id"], moved["file"], moved["reason"]) == (change["id"], file_of(16), reason)

    write_nights(userbench, noisy([40] * 15 + [48] * 6 + [60] * 5))
    first, second = changes(userbench, status=1)
    assert (first["acknowledged"], second["acknowledged"]) == (True, False)
    userbench(f"history tree --ack {second['id']} --reason again")
    userbench(f"history tree --policy new/p.yaml --ack {first['id']} --reason one", status=1)


def test_an_acknowledged_drift_alerts_again_once_it_has_doubled(userbench):
    drift = noisy([40] * 10 + [40 + night / 10 for night in range(120)], 0.005)
    write_nights(userbench, drift[:50])
    (change,) = changes(userbench, status=1)
    userbench(f"history tree --ack {change['id']} --reason leak")
    write_nights(userbench, drift[:70])
    userbench("history tree")
    write_nights(userbench, drift)
    (grown,) = changes(userbench, status=1)
    userbench(f"history tree --ack {grown['id']} --reason 'still the leak'")


def test_a_policy_that_cannot_be_edited_safely_is_left_alone(userbench):
    policy = userbench.write("tree/policy.yaml", "{threshold: 5%}\n")
    write_nights(userbench, noisy(STEP))
    (change,) = changes(userbench, status=1)
    assert "yourself" in userbench(f"history tree --ack {change['id']} --reason x", status=2).stderr
    assert policy.read_text() == "{threshold: 5%}\n"


def test_an_incomplete_latest_run_wins_over_a_regression(userbench):
    for night, ms in enumerate(noisy(STEP)):
        write_night(userbench, night, {"a": ms, "b": 5, "c": 5, "d": 5})
    broken = {"a": 48, "b": {"status": "failed", "error": "boom"}, "c": {"status": "pending"}}
    write_night(userbench, 21, broken)
    assert problems(userbench) == [
        ("failed", "b-eval"),
        ("pending", "c-eval"),
        ("vanished", "d-eval"),
    ]
    assert problems(userbench, "--metric 'b-*_latency'") == [("failed", "b-eval")]
    assert "boom" in userbench("history tree --markdown", status=3).stdout

    write_night(userbench, 22, {"a": 48, "b": 5, "c": 5})
    assert problems(userbench) == [("vanished", "d-eval")]
    userbench.write("tree/policy.yaml", "removed: [d-eval]\nreport_only: [a-eval]\n")
    assert problems(userbench, status=0) == []


def test_each_machine_of_the_latest_night_is_checked(userbench):
    write_night(userbench, 0, {"a": {"status": "timeout"}}, "tree/one", machine="one")
    write_night(userbench, 0.1, {"a": 5}, "tree/two", machine="two")
    assert problems(userbench) == [("timeout", "a-eval")]
    write_night(userbench, 1, {"a": 5}, "tree/two", machine="two")
    assert problems(userbench, status=0) == []


def test_a_failure_is_not_hidden_by_a_later_job_or_a_wrong_clock(userbench):
    write_night(userbench, 0, {"a": {"status": "failed"}}, "tree/one", machine="one")
    write_night(userbench, 0.6, {"a": 5}, "tree/two", machine="two")
    assert problems(userbench) == [("failed", "a-eval")]
    write_night(userbench, 50_000, {"a": 5}, "tree/two", machine="two")
    # The newest run is from the future, and the other machine has been silent since.
    assert problems(userbench, "--max-age 36h") == [("stale", None)] * 2


def test_a_policy_as_an_editor_saves_it_takes_an_acknowledgement(userbench):
    write_nights(userbench, noisy(STEP))
    userbench.write("tree/policy.yaml", "\ufeffacknowledged: []\r\nthreshold: 3%\r\n")
    (change,) = changes(userbench, status=1)
    userbench(f"history tree --ack {change['id']} --reason intended")


def test_max_age(userbench):
    write_night(userbench, -3000, {"tiny": 5})
    assert problems(userbench, "--max-age 36h") == [("stale", None)]
    assert "unit" in userbench("history tree --max-age 36", status=2).stderr
    userbench(f"run cpu -m tiny.yaml {QUICK} --results tree --machine box")
    assert problems(userbench, "--max-age 10m", status=0) == []


def test_damaged_files_are_named_and_copies_count_once(userbench):
    write_nights(userbench, noisy(STEP))
    shutil.copytree(userbench.folder / "tree/cpu", userbench.folder / "tree/copy")
    whole = json.dumps(summary(30, {"a": 5}))
    userbench.write("tree/cut.json", whole[:99])
    userbench.write("tree/deep.json", "[" * 5000 + "]" * 5000)
    userbench.write("tree/odd.json", whole.replace('"status": "ok"', '"status": 1'))
    done = userbench("history tree --json -", status=1)
    result = json.loads(done.stdout)
    assert (result["runs"], len(result["changes"]), len(result["skipped"])) == (len(STEP), 1, 3)
    assert all(name in done.stderr for name in ("cut.json", "deep.json", "odd.json"))
    assert "No such file" in userbench("history nowhere", status=2).stderr


def test_a_damaged_newest_run_is_a_problem_and_an_older_one_is_not(userbench):
    write_nights(userbench, [10] * 4)
    userbench.write(f"tree/cpu/{file_of(1)}", "{")
    userbench("history tree")
    userbench.write(f"tree/cpu/{file_of(4)}", "{")
    (problem,) = userbench.json("history tree", status=3)["problems"]
    assert problem["kind"] == "damaged"
    assert file_of(4) in problem["detail"]


def test_names_stay_text(userbench):
    for night, ms in enumerate(noisy(STEP)):
        case = {"ms": ms, "profile": profile(**{HOSTILE: ms})}
        write_night(userbench, night, {HOSTILE: case}, machine=HOSTILE, commit=f"{night}{HOSTILE}")
    assert "\x1b" not in userbench("history tree", status=1).stdout
    markdown = userbench("history tree --markdown", status=1).stdout
    assert "<img" in markdown
    assert not set("<@") & set(re.sub("`[^`\n]*`", "", markdown))
    (change,) = changes(userbench, status=1)
    userbench(f"history tree --ack {change['id']} --reason {shlex.quote(HOSTILE)}")
    assert changes(userbench)[0]["reason"] == HOSTILE


@pytest.mark.parametrize("flag", ["", "--markdown"])
def test_a_jump_in_a_short_noisy_series_is_named_before_it_alerts(userbench, flag):
    write_nights(userbench, [0.57, 0.83, 0.75, 0.56, 1.95, 1.85, 2.97, 1.86, 1.91])
    text = userbench(f"history tree {flag}").stdout
    assert re.search(r"much worse than the first: `?a-eval_latency`? \(2.55x\)\.", text)


@pytest.mark.parametrize(
    "latencies", [[2, 1.9, 2.9, 0.6, 0.8, 0.7], [0.6, 0.8, 0.7, 0.6, 2, 0.7, 2]]
)
def test_a_gain_or_a_few_slow_runs_are_not_named_as_a_jump(userbench, latencies):
    write_nights(userbench, latencies)
    assert "much worse" not in userbench("history tree").stdout


def test_it_says_when_runs_are_judged_apart(userbench):
    write_nights(userbench, [5] * 3)
    assert "judged apart" not in userbench("history tree").stdout
    write_night(userbench, 3, {"a": 5}, branch="other")
    assert "judged apart" in userbench("history tree").stdout


@pytest.mark.parametrize(
    ("peak", "files", "is_change"),
    [
        (0.235, 0.135, False),
        (0.235, 0.1, True),
        (0.28, 0.135, True),
        (0.31, 0.2, False),
        (0.4, 0.2, True),
    ],
)
def test_memory_that_the_file_cache_explains_is_no_change(userbench, peak, files, is_change):
    for night in range(24):
        document = summary(night, {"net": 5.0})
        own_peak, own_files = (0.2, 0.1) if night < 12 else (peak, files)
        info = {"case": "net-eval", "quantity": "cmem", "unit": "GB", "better": "lower"}
        document["metrics"]["net-eval_cmem"] = own_peak
        document["metric_info"] = {"net-eval_cmem": info | {"libraries": own_files}}
        userbench.write(f"tree/cpu/{file_of(night)}", json.dumps(document))
    status = int(is_change)
    assert len(userbench.json("history tree", status=status)["changes"]) == status
    userbench(f"compare tree/cpu/{file_of(0)} tree/cpu/{file_of(23)}", status=status)
