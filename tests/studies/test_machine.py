"""What a run records of the machine, and `doctor`."""

import json
import os
import signal

import pytest
from support import (
    QUICK,
    children_of,
    forbid_huge_pages,
    load,
    process_state,
    processes_in,
    wait_until,
    with_own_mounts,
)


@pytest.mark.usefixtures("usual_heap")
def test_usage_covers_the_timed_steps_alone(userbench):
    summary = userbench.json("run cpu -m tiny.yaml --threads 1 --nwarmup 2000 --niter 20")
    (process,) = summary["cases"][0]["processes"]
    usage = process["usage"]
    assert 0 < usage["user_ms"] + usage["system_ms"] < sum(process["warmup_ms"]) / 4
    assert usage["page_faults"] < 1000  # starting LibTorch takes tens of thousands
    assert usage["steal_ms"] is not None
    assert {"involuntary_context_switches", "throttled_ms"} <= set(usage)


@pytest.mark.slow
@pytest.mark.usefixtures("usual_heap")
def test_a_real_steps_page_faults_are_counted(userbench):
    flags = "-m tiny.yaml -b 20000 --threads 1 --nwarmup 1 --niter 2"
    summary = userbench.json(f"run cpu {flags}", preexec_fn=forbid_huge_pages)
    usage = summary["cases"][0]["processes"][0]["usage"]
    # Each step maps the first convolution's output afresh.
    assert usage["page_faults"] > 2 * (20000 * 4 * 8 * 8 * 4) / 4096
    assert usage["system_ms"] > 0


def test_page_faults_get_a_saved_warning_with_the_fix(userbench):
    done = userbench(userbench.scripted_run("faults") + " --niter 10")
    (case,) = userbench.summary()["cases"]
    (warning,) = (text for text in case["warnings"] if "page faults" in text)
    assert "50000 page faults, and 40%" in warning
    assert "--allocator pool" in warning
    assert warning in done.stderr


def test_another_run_is_noticed_while_it_measures(userbench):
    # Runs find each other by locks on /dev/null. With a file in its place, these two are alone.
    userbench.write("null", "")
    alone = with_own_mounts('mount --bind null /dev/null && exec "$@"')
    command = userbench.scripted_run("tiny") + " --results own"

    def noticed():
        warnings = userbench.json(command, prefix=alone)["cases"][0]["warnings"]
        return [text for text in warnings if "another userbench" in text]

    rival = userbench.start(userbench.scripted_run("hangs"), prefix=alone)
    wait_until(lambda: list(userbench.folder.glob("results/cpu/*/hangs-eval/log.txt")))
    (warning,) = noticed()
    assert f"process {rival.pid})" in warning
    rival.kill()
    wait_until(lambda: not processes_in(userbench.folder))
    assert noticed() == []


@pytest.mark.parametrize("stopped", ["worker", "both"])
def test_a_step_that_spans_a_stop_is_redone(userbench, stopped):
    # Its step reports a minute if it was stopped meanwhile, as a real clock would.
    worker = userbench.write(
        "sleeper",
        """#!/bin/bash
while read -r line <&3; do
  case $line in
    *describe*) echo "{\\"protocol\\": 1, \\"pid\\": $$}" ;;
    *'"load"'*) echo '{"load_ms": 1}' ;;
    *'"step"'*)
      if [[ -e stepping ]]; then ms=500; else ms=60000; : >stepping; read -r <gate; fi
      echo "{\\"steps_ms\\": [$ms]}" ;;
    *) exit ;;
  esac >&4
done
""",
    )
    worker.chmod(0o755)
    os.mkfifo(userbench.folder / "gate")
    process = userbench.start("run cpu -m tiny.yaml --worker sleeper --nwarmup 0 --niter 1")
    wait_until((userbench.folder / "stepping").exists)
    pids = children_of(process.pid) + ([process.pid] if stopped == "both" else [])
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    wait_until(lambda: all(process_state(pid) == "T" for pid in pids))
    for pid in pids:
        os.kill(pid, signal.SIGCONT)
    (userbench.folder / "gate").write_text("go on\n")
    assert process.wait() == 0
    (samples,) = userbench.summary()["cases"][0]["processes"]
    assert (samples["steps_ms"], samples["redone_steps"]) == ([500], 1)


@pytest.mark.slow
def test_doctor_reports_and_its_peaks_reach_the_profile(userbench, cache):
    profile = f"run cpu -m resnet18 -b 1 {QUICK} --profile-flops"
    assert "% of limit" not in userbench(f"{profile} --results before").stdout

    done = userbench("doctor -m tiny.yaml --budget 1 --json out.json")
    report = load(userbench.folder / "out.json")
    checks = {check["name"]: check for check in report["checks"]}
    assert {"governor", "turbo", "smt", "huge_pages", "quota", "load", "build"} <= set(checks)
    assert checks["build"]["fitness"] == "good"
    assert f"{100 * report['resolution']['smallest_change']:.1f}%" in done.stdout
    assert not (userbench.folder / "results").exists()

    assert "% of limit" in userbench(profile).stdout
    recorded = userbench.summary()["cases"][0]["profile"]
    assert recorded["limits"] == report["peaks"]["all_threads"]

    # A busy machine measures a low bandwidth, which would make every operator limited by memory.
    (file,) = cache.glob("peaks-*.json")
    peaks = load(file)
    peaks["all_threads"]["gb_per_s"] = peaks["all_threads"]["gflops_per_s"] / 10
    file.write_text(json.dumps(peaks))
    recorded = userbench.json(profile)["cases"][0]["profile"]
    shares = [row for row in recorded["rows"] if row.get("limited_by") == "compute"]
    assert any("conv" in row["name"] for row in shares)
    for row in shares:
        expected = row["gflops_per_s"] / recorded["limits"]["gflops_per_s"]
        assert row["share_of_limit"] == pytest.approx(expected, rel=1e-3)


@pytest.mark.slow
def test_doctor_still_reports_when_its_sample_fails(userbench):
    userbench.model("broken", channels=4)
    variables = os.environ | {"USERBENCH_CACHE": str(userbench.folder / "cache")}
    report = userbench.json("doctor -m broken.yaml --no-save", status=3, env=variables)
    assert report["resolution"] is None
    assert "channels" in report["resolution_error"]
    assert report["peaks"]["one_thread"]["gflops_per_s"] > 0
    assert not (userbench.folder / "cache").exists()
