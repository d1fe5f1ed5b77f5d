"""A failure ends one case, loses nothing, and never looks like success."""

import os
import resource
import signal

import pytest
from support import QUICK, children_of, process_state, wait_until, without_rival_warning


def start_with_endless_second_case(userbench, **options):
    """Returns the supervisor and that case's worker."""
    for name in ("endless", "last"):
        userbench.model(name)
    models = "tiny.yaml: {}, endless.yaml: {niter: 10000000}, last.yaml: {}"
    userbench.write("s.yaml", f"nwarmup: 1\nniter: 3\nmodels: {{{models}}}\n")
    supervisor = userbench.start("run cpu -c s.yaml", **options)
    wait_until(lambda: userbench.statuses() == ["ok", "pending", "pending"])
    (worker,) = wait_until(lambda: children_of(supervisor.pid))
    return supervisor, worker


@pytest.mark.parametrize("mode", ["", "--in-process"])
def test_an_exception_ends_its_case_only(userbench, mode):
    userbench.model("broken", channels=1)
    printed = userbench(f"run cpu -m broken.yaml,tiny.yaml {QUICK} {mode}", status=3).stdout
    summary = userbench.summary()
    error = summary["cases"][0]["error"]
    assert userbench.statuses() == ["failed", "ok"]
    assert "to have 3 channels" in error
    assert "frame #" not in error
    assert f"broken-eval: failed: {error}" in printed
    assert all(key.startswith("tiny-") for key in summary["metrics"])


def test_a_failed_repeat_fails_its_case_and_the_other_repeats_give_its_metrics(userbench):
    result = userbench.json(f"{userbench.scripted_run('flaky')} --repeats 5 --env FAIL=3", status=3)
    (case,) = result["cases"]
    assert (case["status"], case["error"]) == ("failed", "1 of 5 repeats failed: not this time")
    assert [len(process["steps_ms"]) for process in case["processes"]] == [3, 3, 0, 3, 3]
    assert result["metrics"]["flaky-eval_latency"] == 10


def test_two_failed_repeats_in_a_row_end_a_case(userbench):
    command = f"{userbench.scripted_run('flaky')} --repeats 9 --env FAIL=23"
    (case,) = userbench.json(command, status=3)["cases"]
    assert ["error" in process for process in case["processes"]] == [False, True, True]


def test_steps_that_keep_getting_slower_are_named_as_a_trend_and_not_as_noise(userbench):
    (case,) = userbench.json(f"{userbench.scripted_run('slows')} --niter 50")["cases"]
    (warning,) = without_rival_warning(case["warnings"])
    assert "has a trend: it rose steadily from 4.00 ms to 49.0 ms" in warning


def test_a_batch_too_large_to_allocate_names_the_flag(userbench):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (64 << 30, 64 << 30))

    userbench(f"run cpu -m tiny.yaml -b 2000000000,1 {QUICK}", status=3, preexec_fn=cap)
    assert userbench.statuses() == ["failed", "ok"]
    assert "lower the batch size from 2000000000" in userbench.summary()["cases"][0]["error"]


def test_a_worker_cannot_take_more_memory_than_the_machine_has(userbench):
    _, worker = start_with_endless_second_case(userbench)
    limit = wait_until(lambda: max(0, resource.prlimit(worker, resource.RLIMIT_DATA)[0]))
    assert limit < os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") + (1 << 30)


@pytest.mark.slow
@pytest.mark.usefixtures("usual_heap")
def test_a_step_that_outgrows_its_memory_fails_alone(userbench):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, resource.RLIM_INFINITY))

    userbench(f"run cpu -m resnet18 -t train -b 128,2 {QUICK}", status=3, preexec_fn=cap)
    assert userbench.statuses() == ["failed", "ok"]
    assert "lower the batch size from 128" in userbench.summary()["cases"][0]["error"]


@pytest.mark.parametrize("cause", [signal.SIGSEGV, signal.SIGKILL])
def test_a_crash_ends_its_case_only(userbench, cause):
    supervisor, worker = start_with_endless_second_case(userbench)
    os.kill(worker, cause)
    printed, _ = supervisor.communicate()
    assert supervisor.returncode == 3
    assert userbench.statuses() == ["ok", "failed", "ok"]
    assert cause.name in userbench.summary()["cases"][1]["error"]
    assert cause.name in printed


@pytest.mark.parametrize("mode", ["", "--in-process"])
def test_a_timeout_ends_its_case_only(userbench, mode):
    userbench.model("endless")
    models = "endless.yaml: {niter: 10000000, timeout: 0.5}, tiny.yaml: {niter: 3}"
    userbench.write("s.yaml", f"nwarmup: 1\nmodels: {{{models}}}\n")
    assert "raise --timeout" in userbench(f"run cpu -c s.yaml {mode}", status=3).stdout
    assert userbench.statuses() == ["timeout", "ok"]
    assert "endless-eval_latency" not in userbench.summary()["metrics"]


@pytest.mark.parametrize("cause", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_stop_signal_keeps_finished_cases(userbench, cause):
    supervisor, worker = start_with_endless_second_case(
        userbench, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL)
    )
    supervisor.send_signal(cause)
    printed, _ = supervisor.communicate()
    assert supervisor.returncode == 128 + cause
    assert userbench.statuses() == ["ok", "interrupted", "pending"]
    assert "tiny-eval_latency" in userbench.summary()["metrics"]
    assert "tiny-eval" in printed
    assert process_state(worker) is None


def test_even_a_stopped_worker_dies_with_a_killed_supervisor(userbench):
    supervisor, worker = start_with_endless_second_case(userbench)
    wait_until(lambda: os.path.realpath(f"/proc/{worker}/exe").endswith("-worker"))
    os.kill(worker, signal.SIGSTOP)
    supervisor.kill()
    wait_until(lambda: process_state(worker) is None)
    assert userbench.statuses() == ["ok", "pending", "pending"]


def run_scripted(userbench, names, flags="", status=3):
    return userbench.json(f"{userbench.scripted_run(*names)} {flags}", status=status)


@pytest.mark.parametrize(
    ("behaviour", "flags", "status", "message"),
    [
        ("hangs", "--timeout 1", "timeout", "not finished after 1 s"),
        ("exits", "", "failed", "log.txt ends with: my last words"),
        ("garbles", "", "failed", "not valid JSON"),
        ("miscounts", "", "failed", "breaks the protocol"),
        ("exaggerates", "", "failed", '1e+27 is too large for "peak_rss_bytes"'),
        ("newer", "--env PROTOCOL=2", "failed", "speaks protocol 2"),
        ("foreign", "", "unsupported", "not here"),
    ],
)
def test_a_misbehaving_worker(userbench, behaviour, flags, status, message):
    (case,) = run_scripted(userbench, [behaviour], flags)["cases"]
    assert case["status"] == status
    assert message in case["error"]


def test_a_worker_that_fails_at_exit_fails_the_case_and_keeps_its_timing(userbench):
    summary = run_scripted(userbench, ["sore_loser"])
    assert "exited unexpectedly, with status 1" in summary["cases"][0]["error"]
    assert summary["metrics"]["sore_loser-eval_latency"] == 10


def test_a_trace_that_cannot_be_written_loses_neither_timing_nor_table(userbench):
    def cap():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    done = userbench(f"run cpu -m tiny.yaml {QUICK} --profile-iters 0-99", status=3, preexec_fn=cap)
    assert "trace.json: File too large" in done.stdout
    assert "aten::conv2d" in (userbench.case_folder("tiny-eval") / "profile.json").read_text()
    assert "tiny-eval_latency" in userbench.summary()["metrics"]


def test_an_unsupported_case_is_no_failure_when_another_ran(userbench):
    run_scripted(userbench, ["foreign", "tiny"], status=0)
    assert userbench.statuses() == ["unsupported", "ok"]


def test_what_a_model_prints_goes_to_its_log(userbench):
    run_scripted(userbench, ["chatty"], status=0)
    assert "this is only output" in (userbench.case_folder("chatty-eval") / "log.txt").read_text()


def test_a_workers_child_neither_hangs_the_run_nor_outlives_it(userbench):
    run_scripted(userbench, ["parent"])
    child = int((userbench.case_folder("parent-eval") / "log.txt").read_text())
    wait_until(lambda: process_state(child) is None)


def test_a_summary_that_cannot_be_saved_is_printed_and_is_a_failure(userbench):
    def cap():
        resource.setrlimit(resource.RLIMIT_FSIZE, (8192, 8192))

    flags = f"-m tiny.yaml --niter 2000 --worker {userbench.scripted_worker()}"
    done = userbench(f"run cpu {flags}", status=3, preexec_fn=cap)
    assert "File too large" in done.stderr
    assert "10.0 ms" in done.stdout
    assert userbench.statuses() == ["pending"]
