"""Live comparisons. Their effects are scripted, or far above the noise."""

import contextlib
import os
import re
import signal
import statistics
import subprocess
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from support import (
    BIN,
    children_of,
    load,
    process_state,
    program,
    wait_until,
    without_rival_warning,
)

SWING = "--treatment='--env SWING=1000000'"
FAST = "--threads 1 --niter 9"


def scripted(userbench, flags, status=0):
    result = userbench.json(f"ab --worker {userbench.scripted_worker()} {flags}", status=status)
    return result | {"notes": without_rival_warning(result["notes"])}


@pytest.mark.slow
def test_a_real_change_is_found_explained_and_saved(userbench):
    userbench.slower_model()
    sides = "--control='-m tiny.yaml' --treatment='-m deep.yaml' --treatment-label deeper"
    done = userbench(f"ab {FAST} {sides} --markdown out.md", status=1)
    (saved,) = userbench.folder.glob("results/ab/comparison-*.json")
    row, sustained, memory, allocated = load(saved)["rows"]
    assert (sustained["metric"], sustained["verdict"]) == ("tiny-eval_sustained", "regressed")
    assert (memory["metric"], memory["report_only"]) == ("tiny-eval_cmem", True)
    assert (allocated["metric"], allocated["verdict"]) == ("tiny-eval_allocated", "regressed")
    assert (row["verdict"], row["basis"]) == ("regressed", "paired")
    assert row["interval"][0] < row["ratio"] < row["interval"][1]
    assert "conv" in row["causes"][0]["name"]
    assert (row["causes"][0]["control_calls"], row["causes"][0]["treatment_calls"]) == (1, 40)
    assert row["causes"][0]["module"].startswith("layer1.*.conv")
    assert sum(cause["delta_ms"] for cause in row["causes"]) == pytest.approx(
        row["treatment"] - row["control"]
    )
    assert row["causes"][-1]["delta_ms"] >= 0
    assert "outputs differ" not in done.stderr
    assert "Treatment: deeper (-m deep.yaml)" in done.stdout
    assert userbench(f"show {saved}").stdout == done.stdout
    assert "**Verdict: regressed**" in (userbench.folder / "out.md").read_text()


def test_the_paired_interval_is_scipys_at_the_looks_share_of_the_error_rate(userbench):
    flags = "--budget 60 -m tiny.yaml --env JITTER=0.05 --treatment='--env STEP_MS=30' --niter 5"
    row, _ = scripted(userbench, flags, status=1)["rows"]
    samples = [
        statistics.median(np.log(pair["treatment_ms"]) - np.log(pair["control_ms"]))
        for pair in row["pairs"]
    ]
    assert len(samples) == 5
    expected = stats.ttest_1samp(samples, 0).confidence_interval(1 - 0.05 / 8)
    assert row["interval"] == pytest.approx(np.exp(expected))


def test_pairs_are_fresh_and_the_idle_side_is_stopped(userbench):
    result = scripted(userbench, "-m tiny.yaml --env WATCH=1 --control= --treatment=")
    assert result["verdict"] == "unchanged"
    for log in userbench.folder.glob("results/ab/ab-*/tiny-eval/*.txt"):
        pids, rival_states = zip(*map(str.split, log.read_text().splitlines()), strict=True)
        # One more pair ran first, on the ordinary heap.
        assert len(set(pids)) - 1 == len(result["rows"][0]["pairs"]) == 5
        assert set(rival_states) == {"T"}
    assert log


def test_built_in_models_run_at_batch_one_and_it_says_so(userbench):
    assert "batch 1" in scripted(userbench, "-m resnet18")["notes"][0]
    (only,) = scripted(userbench, "-m resnet18 -b 8")["notes"]
    assert "unchecked" in only
    planned = userbench("ab -m resnet18,tiny.yaml --treatment='--threads 7' --dryrun").stdout
    assert [line.split()[8] for line in planned.splitlines()] == ["1", "1", "2", "2"]
    assert ["--threads 7" in line for line in planned.splitlines()] == [False, True] * 2


@pytest.mark.slow
def test_threads_are_pinned_unless_the_user_places_them(userbench):
    def binding(flags):
        result = userbench.json(f"ab -m tiny.yaml {FAST} --budget 0.1 --threshold 900% {flags}")
        return result["control"]["environ"].get("OMP_PROC_BIND")

    assert [binding(""), binding("--no-pin")] == ["close", None]
    assert binding("--treatment='--env OMP_PROC_BIND=spread'") is None


@pytest.mark.slow
@pytest.mark.usefixtures("usual_heap")
def test_the_heap_is_steadied_unless_the_user_has_a_say_in_it(userbench):
    def steadied(flags):
        result = userbench.json(f"ab -m tiny.yaml {FAST} --threshold 900% {flags}")
        tunables = result["control"]["environ"].get("GLIBC_TUNABLES", "")
        assert ("trim_threshold" in tunables) == ("--no-steady-heap" in str(result.get("method")))
        return "trim_threshold" in tunables

    assert steadied("")
    assert not steadied("--no-steady-heap")
    assert not steadied("--budget 0.1")
    assert not steadied("--treatment='--allocator pool'")
    assert not steadied("--treatment='--env MALLOC_ARENA_MAX=1'")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "allocator"),
    [
        ("", "pool"),
        ("--no-steady-heap", "system"),
        ("--control='--allocator system'", "system"),
        ("-c system.yaml", "system"),
        ("--treatment='--env THP_MEM_ALLOC_ENABLE=1'", "system"),
    ],
)
def test_both_sides_get_the_pool_unless_that_could_hide_the_change(userbench, flags, allocator):
    userbench.write("system.yaml", "allocator: system\n")
    result = userbench.json(f"ab -m tiny.yaml {FAST} --threshold 900% {flags}")
    assert {result[side]["environ"]["allocator"] for side in ("control", "treatment")} == {
        allocator
    }
    assert ("tensor pool" in str(result.get("method"))) == (allocator == "pool")
    assert result["rows"][0]["case"] == "tiny-eval"


@pytest.mark.slow
@pytest.mark.usefixtures("usual_heap")
def test_a_steady_heap_really_asks_for_huge_pages(userbench):
    mode = Path("/sys/kernel/mm/transparent_hugepage/enabled")
    if not mode.exists() or "[madvise]" not in mode.read_text():
        pytest.skip("this kernel gives huge pages without being asked, or never")
    started = userbench.start("ab -m tiny.yaml --niter 3000 --budget 600 --threshold 900%")

    def asks_for_huge_pages(pid):
        with contextlib.suppress(OSError):
            maps = Path(f"/proc/{pid}/smaps").read_text()
            heap = re.search(r"\[heap].*?VmFlags:([^\n]*)", maps, re.DOTALL)
            return heap and "hg" in heap[1].split()

    def wait_for_pair(asks):
        wait_until(lambda: list(map(asks_for_huge_pages, children_of(started.pid))) == [asks] * 2)

    wait_for_pair(asks=False)
    wait_for_pair(asks=True)


@pytest.mark.slow
@pytest.mark.parametrize("series", ["allocated", "cmem", "cpu_peak_mem"])
@pytest.mark.usefixtures("usual_heap")
def test_memory_changes_the_verdict_only_when_it_is_named(userbench, series):
    userbench.write("policy.yaml", "thresholds: {'*_latency': 100000000%}\n")
    flags = "ab -m tiny.yaml --threads 1 --niter 1 --policy policy.yaml --treatment='-b 4000'"
    assert userbench.json(f"{flags} --metrics {series}", status=1)["verdict"] == "regressed"
    if series == "allocated":
        verdicts = [row["verdict"] for row in userbench.json(flags)["rows"]]
        assert verdicts == ["unchanged", "unchanged", "regressed", "regressed"]


def test_one_wild_pair_does_not_move_the_estimate_which_is_scipys_trimmed_mean(userbench):
    userbench.model("erratic")
    flags = "-m erratic.yaml --niter 1 --no-steady-heap --treatment='--env SWING=1'"
    row, _ = scripted(userbench, flags, status=1)["rows"]
    samples = [np.log(pair["treatment_ms"][0] / pair["control_ms"][0]) for pair in row["pairs"]]
    assert np.exp(samples) == pytest.approx([0.5] + [4] * 6)
    assert row["ratio"] == pytest.approx(np.exp(stats.trim_mean(samples, 0.15))) == pytest.approx(4)


def test_a_budget_too_small_is_said_at_the_start_and_still_kept_to(userbench):
    command = f"ab -m tiny.yaml --worker {userbench.scripted_worker()} --env STEP_MS=900"
    done = userbench(f"{command} --env JITTER=0.5 --budget 0.01 --json out.json --threshold 900%")
    assert done.stderr.index("too small for steps of") < done.stderr.index("after 2 pairs")


@pytest.mark.slow
def test_a_total_budget_goes_to_the_undecided_case(userbench):
    userbench.model("erratic")
    # It swings in its first two processes only, so the evidence ends the test, and not the clock.
    flags = "-m erratic.yaml,tiny.yaml --total-budget 600 --niter 1 --treatment='--env SWING=2'"
    flags += " --no-steady-heap"
    rows = scripted(userbench, flags, status=1)["rows"]
    erratic, steady = (len(row["pairs"]) for row in rows if row["quantity"] == "latency")
    assert erratic > steady == 5


def test_a_total_budget_that_is_spent_ends_an_undecided_case(userbench):
    userbench.model("erratic")
    flags = f"-m erratic.yaml --total-budget 1 --env LOAD_S=0.5 --niter 1 {SWING}"
    row, _ = scripted(userbench, flags)["rows"]
    assert (row["verdict"], len(row["pairs"])) == ("inconclusive", 2)


def test_cases_pair_by_id_and_one_left_out_is_missing(userbench):
    userbench.model("other")
    sides = "--control='-m tiny.yaml,other.yaml' --treatment='-m other.yaml'"
    rows = scripted(userbench, sides, status=3)["rows"]
    assert [(row["case"], row["verdict"]) for row in rows] == [
        ("other-eval", "unchanged"),
        ("other-eval", "unchanged"),
        ("tiny-eval", "missing"),
    ]
    scripted(userbench, f"{sides} --subset")


@pytest.mark.slow
def test_different_outputs_can_be_a_failure(userbench):
    userbench.slower_model()
    flags = f"ab {FAST} -m tiny.yaml --require-same-output --budget 0.1 --threshold 900%"
    assert not any("differ" in note for note in userbench.json(flags)["notes"])
    (row,) = userbench.json(f"{flags} --treatment='-m deep.yaml'", status=3)["rows"]
    assert row["verdict"] == "failed"
    assert "outputs differ" in row["note"]


@pytest.mark.parametrize(
    ("behaviour", "timeout", "message"),
    [("exits", 600, "failed: treatment:"), ("hangs", 3, "timeout: treatment:")],
)
def test_a_side_that_crashes_or_hangs_ends_its_case_cleanly(userbench, behaviour, timeout, message):
    flags = f"-m tiny.yaml --treatment='-m {userbench.model(behaviour)}' --env WATCH=1"
    flags += f" --timeout {timeout}"
    (row,) = scripted(userbench, flags, status=3)["rows"]
    assert row["verdict"] == "failed"
    assert row["note"].startswith(message)
    assert [process_state(path.name) for path in userbench.folder.glob("pids/*")] == [None, None]
    scripted(userbench, f"{flags} --bisect", status=125)


@pytest.mark.parametrize("cause", [signal.SIGINT, signal.SIGKILL])
def test_no_stopped_worker_is_left_behind(userbench, cause):
    supervisor = userbench.start("ab -m tiny.yaml --niter 1000000")
    wait_until(lambda: "T" in map(process_state, children_of(supervisor.pid)))
    workers = children_of(supervisor.pid)
    supervisor.send_signal(cause)
    assert supervisor.wait() == (130 if cause == signal.SIGINT else -cause)
    wait_until(lambda: [process_state(worker) for worker in workers] == [None, None])
    (saved,) = userbench.folder.glob("results/ab/comparison-*.json")
    assert load(saved)["verdict"] == "missing"


def test_a_sides_secret_is_not_saved(userbench):
    result = scripted(userbench, "-m tiny.yaml --treatment='--env TOKEN=hunter2 --env=KEY=hunter2'")
    assert result["treatment"]["source"] == "--env TOKEN=... --env=KEY=..."


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--treatment='--thraeds 1'", "--treatment: unknown flag '--thraeds'; did you mean"),
        ("--control='--json x'", "is for the whole comparison"),
        ("--control='-m resnet18' --treatment='-m resnet50' -t eval,train", "no case id in common"),
        ("--budget 5 --total-budget 9", "give one of them"),
    ],
)
def test_bad_input(userbench, flags, message):
    assert message in userbench(f"ab {flags}", status=2).stderr


def test_a_wrong_flag_ends_a_bisection_and_a_wrong_file_skips_its_commit(userbench):
    userbench("ab --bisect --treatment='--thraeds 1'", status=128)
    userbench("ab --bisect=true --thraeds 1", status=128)
    userbench("ab --bisect --threshold abc", status=128)
    userbench("ab --bisect --treatment='-m absent.yaml'", status=125)


@pytest.mark.slow
def test_an_undecided_case_stops_short_of_its_timeout_and_an_unsupported_one_is_no_failure(
    userbench,
):
    models = ",".join(str(userbench.model(name)) for name in ("erratic", "foreign"))
    # The third pair would end after 7.5 s, so ab stops after the second, with 3 s to spare.
    slow_start = "--treatment='--env SWING=1000000 --env LOAD_S=2.5'"
    rows = scripted(userbench, f"-m {models} --niter 1 --timeout 8 {slow_start}")["rows"]
    assert (rows[0]["basis"], rows[0]["verdict"]) == ("paired", "inconclusive")
    assert (rows[-1]["verdict"], rows[-1]["report_only"]) == ("missing", True)
    scripted(userbench, "-m foreign.yaml", status=3)


@pytest.mark.slow
def test_git_bisect_finds_the_commit_that_slowed_a_model(userbench):
    repository = userbench.folder / "repository"
    repository.mkdir()
    identity = {
        f"GIT_{who}_{what}": "t" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")
    }

    def git(*arguments):
        command = [program("git"), *arguments]
        return subprocess.check_output(
            command, cwd=repository, text=True, env=os.environ | identity
        )

    git("init", "-q")
    userbench.write("repository/net.yaml", userbench.model("tiny").read_text())
    for number in range(8):
        if number == 5:
            userbench.slower_model("repository/net.yaml")
        git("add", "net.yaml")
        git("commit", "-q", "--allow-empty", "-m", f"commit {number}")
    git("bisect", "start", "HEAD", "HEAD~7")
    sides = ["--control=-m ../tiny.yaml", "--treatment=-m net.yaml"]
    git(
        "bisect",
        "run",
        BIN / "userbench",
        "ab",
        "--bisect",
        "--threshold=200%",
        *FAST.split(),
        *sides,
    )
    assert git("log", "-1", "--format=%s", "refs/bisect/bad") == "commit 5\n"
