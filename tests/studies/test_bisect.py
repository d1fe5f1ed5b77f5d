"""`bisect` and `history --confirm`, on real repositories whose step times are scripted."""

import json
import os
import signal

import pytest
from repositories import SCRIPTED
from support import QUICK, load, program, wait_until

pytestmark = pytest.mark.slow


def test_two_culprits_are_found_among_commits_that_do_not_run_or_build(userbench, repository):
    times = [10, 10, 10, 12, 12, 12, "broken", "unbuilt", 12, 12, 12, 15, 15, 15]
    commits = repository.commit_step_times(times)
    before = repository.state()
    command = f"bisect {commits[0]} main {SCRIPTED} --build '! grep unbuilt step_ms'"
    done = userbench(f"{command} --json out/result.json", status=1)
    result = load(userbench.folder / "out/result.json")
    assert [(x["commit"], x["parent"], x["ratio"]) for x in result["culprits"]] == [
        (commits[3], commits[2], pytest.approx(1.2)),
        (commits[11], commits[10], pytest.approx(1.25)),
    ]
    assert sorted(result["skipped"]) == sorted(commits[6:8])
    assert "commit 11\n  +25.0%" in done.stdout and "2 commits explain +50.0%" in done.stdout
    assert userbench("show out/result.json").stdout == done.stdout
    (userbench.folder / "out/result.json").unlink()
    assert repository.state() == before


def test_a_culprit_after_broken_commits_names_them_as_suspects(userbench, repository):
    commits = repository.commit_step_times([10, 10, "broken", 20])
    (culprit,) = userbench.json(f"bisect main~3 main {SCRIPTED}", status=1)["culprits"]
    assert [culprit["parent"], *culprit["suspects"], culprit["commit"]] == commits[1:]


def test_a_culprit_in_a_merged_branch_is_named_and_not_the_merge(userbench, repository):
    (start,) = repository.commit_step_times([10])
    repository.git("switch", "-qc", "feature")
    _, slow, _ = repository.commit_step_times([10, 20, 20])
    repository.git("switch", "-q", "main")
    repository.commit(files={"other": 1})
    repository.git("merge", "-q", "--no-edit", "feature")
    (culprit,) = userbench.json(f"bisect {start} main {SCRIPTED}", status=1)["culprits"]
    assert culprit["commit"] == slow


@pytest.mark.parametrize("form", ["--no-reference", "--reference"])
def test_a_reverted_commit_does_not_take_the_blame_for_a_later_one(userbench, repository, form):
    start, _, reverted, *_ = repository.commit_step_times([10, 10, 20, 20, 20])
    repository.git("revert", "--no-edit", form, reverted)
    _, real, _ = repository.commit_step_times([10, 20, 20])
    result = userbench.json(f"bisect {start} main {SCRIPTED}", status=1)
    assert [culprit["commit"] for culprit in result["culprits"]] == [real]
    assert "reverted it" in result["notes"][-1]


def test_a_commit_that_fails_once_after_it_has_run_is_tried_again(userbench, repository, cache):
    worker = userbench.folder / "worker"
    count = f"[ $(cat step_ms) != 10 ] || {{ echo >>{cache}/n; [ $(wc -l <{cache}/n) != 7 ]; }}"
    worker.write_text(worker.read_text().replace("\n", f"\n{count} || exit\n", 1))
    commits = repository.commit_step_times([10, 10.01, 20])
    done = userbench(f"bisect main~2 main {SCRIPTED}", status=1)
    assert "failed after" in done.stderr and "Skipped" not in done.stdout
    assert f"Commit {commits[2][:9]}" in done.stdout


def test_a_killed_bisection_goes_on_without_measuring_anything_again(userbench, repository):
    commits = repository.commit_step_times([10] * 11 + [20] * 5)
    command = f"bisect {commits[0]} main {SCRIPTED} --env JITTER=0.001"
    supervisor = userbench.start(command)
    (file,) = wait_until(lambda: list(userbench.folder.glob("results/bisect/bisection-*.json")))
    earlier = wait_until(lambda: load(file)["probes"])
    supervisor.send_signal(signal.SIGKILL)
    supervisor.wait()
    assert "run the same command again" in userbench(f"show {file}").stdout
    assert "Going on with" in userbench(command, status=1).stderr
    assert load(file)["probes"][: len(earlier)] == earlier
    assert [culprit["commit"] for culprit in load(file)["culprits"]] == [commits[11]]


def test_a_python_models_culprit_comes_with_its_layer(userbench, repository):
    source = """\
import torch

def make():
    layers = {{"body": torch.nn.Linear(256, 256), "head": torch.nn.Linear(256, {})}}
    return torch.nn.Sequential(__import__("collections").OrderedDict(layers)), torch.ones(64, 256)
"""
    commits = [repository.commit(files={"net.py": source.format(n)}) for n in (8, 20_000)]
    command = "bisect main~1 main -m net.py:make --threads 1 --niter 3 --threshold 100%"
    (culprit,) = userbench.json(command, status=1)["culprits"]
    assert (culprit["commit"], culprit["causes"][0]["module"]) == (commits[1], "head")


def test_what_cannot_be_bisected_is_said_before_the_search(userbench, repository):
    repository.commit_step_times([10, 30, 10, "broken"])
    for revisions, message in {
        "nowhere main": "GOOD: git knows no commit 'nowhere'",
        "main main~2": "name the older commit first",
        "main HEAD": "the same commit",
    }.items():
        assert message in userbench(f"bisect {revisions} {SCRIPTED}", status=2).stderr
    assert not (userbench.folder / "results").exists()
    done = userbench(f"bisect main~3 main~1 {SCRIPTED}")
    assert "unchanged, so there is nothing to bisect" in done.stdout
    assert done.stderr.count("pairs") == 1
    assert "must both run" in userbench(f"bisect main~3 main {SCRIPTED}", status=3).stdout


def write_nights(userbench, repository, code_ms, seen_ms, later_environ=()):
    """Commits each night's code, and saves a real run of it with the time that the night saw."""
    commits = repository.commit_step_times(code_ms)
    run = userbench.json(f"run cpu {SCRIPTED} {QUICK} --metrics latencies --results results/first")
    next(userbench.folder.glob("results/first/cpu/*.json")).unlink()
    for night, (commit, ms) in enumerate(zip(commits, seen_ms, strict=True), start=1):
        run["environ"] |= {"commit": commit, "timestamp": f"2026-01-{night:02}T02:00:00Z"}
        run["environ"] |= dict(later_environ) if ms > seen_ms[0] else {}
        run |= {"run_id": str(night), "metrics": {"tiny-eval_latency": ms + night % 3 / 50}}
        userbench.write(f"results/cpu/metrics-202601{night:02}020000.json", json.dumps(run))


# These nights are copies that no run here made, so their worker must be typed again.
CONFIRM = "--confirm --worker ./worker"
SLOW_NIGHTS = [10] * 8 + [14] * 3


@pytest.mark.parametrize(
    ("code_ms", "environ", "outcome", "status"),
    [
        ([10] * 11, {}, "dismissed", 0),
        (SLOW_NIGHTS, {}, "confirmed", 1),
        ([10] * 11, {"kernel": "newer"}, "unexplained", 1),
        ([10] * 11, {"dirty": True}, "unexplained", 1),
    ],
)
def test_an_alert_is_measured_once_and_stands_unless_nothing_changed(
    userbench, repository, code_ms, environ, outcome, status
):
    write_nights(userbench, repository, code_ms, SLOW_NIGHTS, environ)
    userbench("history results", status=1)
    for flag in (CONFIRM, CONFIRM, ""):
        (change,) = userbench.json(f"history results {flag}", status=status)["changes"]
        assert (change["confirmation"]["outcome"], change["alert"]) == (outcome, status == 1)
    assert len(list(userbench.folder.glob("results/ab/comparison-*.json"))) == 1
    userbench(f"history results --ack {change['id']} --reason fine")
    assert userbench.json("history results")["changes"][0]["confirmation"]["outcome"] == outcome


@pytest.mark.parametrize(
    ("code_ms", "environ", "reason"),
    [
        ([10] * 11, {"commit": "f" * 40}, "git knows no commit"),
        ([10] * 8 + ["broken", 10, 10], {}, "failed: treatment"),
    ],
)
def test_an_alert_that_cannot_be_measured_stands(userbench, repository, code_ms, environ, reason):
    write_nights(userbench, repository, code_ms, SLOW_NIGHTS, environ)
    assert reason in userbench(f"history results {CONFIRM}", status=1).stdout
    assert not (userbench.folder / "results/policy.yaml").exists()


def test_a_worker_that_neither_commit_holds_dismisses_no_alert(userbench, repository):
    userbench.write(".gitignore", "results/\nworker\n")
    write_nights(userbench, repository, [10] * 11, SLOW_NIGHTS)
    assert (
        "neither commit holds its worker"
        in userbench(f"history results {CONFIRM}", status=1).stdout
    )


def test_a_commit_that_runs_out_of_time_is_the_culprit(userbench, repository):
    worker = userbench.folder / "worker"
    worker.write_text(worker.read_text().replace("\n", "\n[ -e hangs ] && sleep 600\n", 1))
    repository.commit_step_times([10, 10, 10])
    culprit = repository.commit("hang", {"hangs": ""})
    repository.commit_step_times([10, 10])
    done = userbench(f"bisect main~5 main {SCRIPTED} --timeout 4 --json results/a.json", status=1)
    (found,) = load(userbench.folder / "results/a.json")["culprits"]
    assert (found["commit"], found["times_out"], "ratio" in found) == (culprit, True, False)
    assert "hang\n  It runs out of time" in done.stdout
    assert userbench("show results/a.json").stdout == done.stdout


def test_an_old_git_is_named(userbench, repository):
    repository.commit_step_times([10, 20])
    old = f'[ "$1" = version ] && exec echo git version 2.25.1\nexec {program("git")} "$@"'
    userbench.write("old/git", f"#!/bin/sh\n{old}\n").chmod(0o755)
    path = ["env", f"PATH={userbench.folder}/old:{os.environ['PATH']}"]
    done = userbench(f"bisect main~1 main {SCRIPTED}", status=2, prefix=path)
    assert "needs git 2.30 or later, and this is git version 2.25.1" in done.stderr


def test_a_timeout_that_no_commit_meets_blames_none(userbench, repository):
    worker = userbench.folder / "worker"
    worker.write_text(worker.read_text().replace("\n", "\nsleep 0.7\n", 1))
    repository.commit_step_times([10, 10])
    done = userbench(f"bisect main~1 main {SCRIPTED} --timeout 1", status=3)
    assert "must both run; timeout" in done.stdout
