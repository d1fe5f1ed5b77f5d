"""Whatever befalls a run, its files parse, its finished cases are kept, and no process remains."""

import json
import os
import random
import signal
import subprocess
import time

import pytest
from support import QUICK, children_of, load, processes_in, wait_until, with_own_mounts


def check_aftermath(userbench):
    """Returns the ids of the cases that the newest summary has as measured."""
    wait_until(lambda: not processes_in(userbench.folder))
    for file in userbench.folder.rglob("*.json"):
        load(file)
    if not userbench.summaries():
        return []
    summary = userbench.summary()
    finished = [case["id"] for case in summary["cases"] if case["status"] == "ok"]
    assert all(summary["metrics"][f"{case}_latency"] > 0 for case in finished)
    return finished


def on_small_disk(userbench, arguments, status, options="size=256k", before=":"):
    """Runs on a file system of its own, and copies what is left there to results/."""
    script = f"""mkdir disk && mount -t tmpfs -o {options} disk disk || exit 99
        {before}
        "$@" --results disk/results
        status=$?
        test -d disk/results && cp -r disk/results .
        exit $status"""
    return userbench(arguments, status=status, prefix=with_own_mounts(script))


def test_a_disk_that_fills_keeps_what_was_saved_and_the_rest_is_printed(userbench):
    done = on_small_disk(userbench, userbench.scripted_run("first", "hoards", "last"), status=3)
    assert "No space left on device" in done.stderr
    assert "10.0 ms" in next(line for line in done.stdout.splitlines() if "hoards-eval" in line)
    assert check_aftermath(userbench) == ["first-eval"]


def test_a_trace_that_outgrows_the_disk_costs_no_other_case(userbench):
    userbench.model("next")
    userbench.write("s.yaml", "models: {tiny.yaml: {profile_iters: 0-199}, next.yaml: {}}\n")
    done = on_small_disk(userbench, f"run cpu -c s.yaml {QUICK}", status=3)
    assert "trace.json: No space left on device" in done.stdout
    assert check_aftermath(userbench) == ["next-eval"]
    assert "tiny-eval_latency" in userbench.summary()["metrics"]


@pytest.mark.parametrize(
    ("disk", "cause"),
    [
        ({"options": "ro"}, "Read-only file system"),
        ({"before": "cat /dev/zero >disk/hoard"}, "No space left on device"),
    ],
)
def test_a_disk_that_takes_nothing_is_refused_before_any_case(userbench, disk, cause):
    done = on_small_disk(userbench, userbench.scripted_run("first"), status=2, **disk)
    assert f"{cause}; name a writable folder with --results" in done.stderr
    assert check_aftermath(userbench) == []


def test_closed_pipes_lose_no_result(userbench):
    reader, writer = os.pipe()
    os.close(reader)
    for arguments in (
        userbench.scripted_run("first", "chatty") + " --json -",
        "compare latest latest --markdown --json comparison.json",
    ):
        assert userbench.start(arguments, stdout=writer, stderr=writer).wait() == 0
    os.close(writer)
    assert check_aftermath(userbench) == ["first-eval", "chatty-eval"]
    assert load(userbench.folder / "comparison.json")["rows"]


def test_without_any_standard_stream_no_message_lands_in_a_file(userbench):
    userbench(userbench.scripted_run("first"), prefix=["sh", "-c", '"$@" <&- >&- 2>&-', "sh"])
    assert check_aftermath(userbench) == ["first-eval"]


def test_a_full_stdout_is_a_failure_that_loses_no_result(userbench):
    prefix = ["sh", "-c", '"$@" >/dev/full', "sh"]
    done = userbench(userbench.scripted_run("first"), status=3, prefix=prefix)
    assert "cannot write to stdout" in done.stderr
    assert check_aftermath(userbench) == ["first-eval"]


def set_aside_if_cut(userbench, trace):
    """A kill during a flush cuts a trace short. docs/timing.md promises that it is still read."""
    try:
        load(trace)
    except json.JSONDecodeError:
        if trace.stat().st_size > 0:
            assert "cut off" in userbench(f"trace table {trace}").stderr
        trace.unlink()


def saved_cases(userbench):
    return userbench.statuses().count("ok")


@pytest.mark.parametrize("seed", range(12))
def test_a_supervisor_killed_at_any_moment(userbench, seed):
    chance = random.Random(seed)
    command = userbench.scripted_run("a", "breeds", "b", "c", "hangs")
    supervisor = userbench.start(f"{command} --trace-harness --json copy.json")
    saved = seed % 5
    wait_until(lambda: saved_cases(userbench) >= saved)
    time.sleep(chance.uniform(0, 0.05))
    supervisor.kill()
    assert supervisor.wait() == -signal.SIGKILL
    wait_until(lambda: not processes_in(userbench.folder))
    for trace in userbench.folder.glob("results/cpu/*/trace/trace.json"):
        set_aside_if_cut(userbench, trace)
    assert len(check_aftermath(userbench)) >= saved
    if userbench.summaries():
        userbench.write("healed", "")
        userbench("run cpu --resume latest")
        assert len(check_aftermath(userbench)) == 5


@pytest.mark.parametrize("victim", ["worker", "supervisor"])
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.slow
def test_either_real_program_killed_while_profiling(userbench, victim, seed):
    for name in ("endless", "last"):
        userbench.model(name)
    models = "tiny.yaml: {}, endless.yaml: {repeats: 1000}, last.yaml: {}"
    userbench.write("s.yaml", f"models: {{{models}}}\n")
    supervisor = userbench.start(f"run cpu -c s.yaml {QUICK} --profile-iters 0-199")
    wait_until(lambda: saved_cases(userbench) == 1)
    time.sleep(random.Random(seed).uniform(0, 1))
    if victim == "supervisor":
        supervisor.kill()
    # One that is killed as it quits has done its work, so the next must go too.
    while victim == "worker" and userbench.statuses()[1] == "pending":
        workers = wait_until(lambda: children_of(supervisor.pid) or supervisor.poll() is not None)
        if userbench.statuses()[1] == "pending":
            subprocess.run(["sh", "-c", f"kill -9 {workers[0]}"], capture_output=True)
        time.sleep(0.1)
    supervisor.communicate()
    assert supervisor.returncode == (3 if victim == "worker" else -signal.SIGKILL)
    assert check_aftermath(userbench) == ["tiny-eval", "last-eval"][: 1 + (victim == "worker")]


def test_a_flood_of_output_keeps_its_start_and_its_end(userbench):
    userbench(userbench.scripted_run("floods", "last"), status=3)
    assert check_aftermath(userbench) == ["last-eval"]
    assert userbench.summary()["cases"][0]["error"].endswith("my last words")
    log = userbench.case_folder("floods-eval") / "log.txt"
    assert log.stat().st_size < 257 << 20
    with log.open("rb") as stream:
        stream.seek(-20_000, os.SEEK_END)
        assert b"[userbench left out " in stream.read()
    log.unlink()


def test_a_flood_of_output_leaves_the_disk_to_the_results(userbench):
    on_small_disk(userbench, userbench.scripted_run("chatty", "last"), status=0)
    assert check_aftermath(userbench) == ["chatty-eval", "last-eval"]


def test_a_reply_without_end_fails_its_case_only(userbench):
    userbench(userbench.scripted_run("babbles", "last"), status=3)
    assert "longer than 256 MiB" in userbench.summary()["cases"][0]["error"]
    assert check_aftermath(userbench) == ["last-eval"]


def test_children_that_leave_the_workers_group_or_environment_end_with_it(userbench):
    userbench(userbench.scripted_run("breeds"))
    assert check_aftermath(userbench) == ["breeds-eval"]


def test_eight_runs_at_once_each_get_their_own_files(userbench):
    command = userbench.scripted_run("a", "b")
    assert [run.wait() for run in [userbench.start(command) for _ in range(8)]] == [0] * 8
    check_aftermath(userbench)
    summaries = [load(path) for path in userbench.summaries()]
    assert len({summary["folder"] for summary in summaries}) == 8
    assert {case["status"] for summary in summaries for case in summary["cases"]} == {"ok"}
    assert len(list(userbench.folder.glob("results/cpu/cpu-*/*/metrics-*.json"))) == 16
    assert userbench.json("history results")["runs"] == 8
