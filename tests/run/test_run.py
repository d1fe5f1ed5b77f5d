"""What a run measures, and where it puts it."""

import json
import os
import pty
import re
import statistics
import subprocess

import pytest
from support import QUICK, load, program, shared_data


def test_summary_has_torchbench_keys_computed_from_the_kept_steps(userbench):
    printed = userbench("run cpu -m tiny.yaml -t eval,train --nwarmup 2 --niter 7").stdout
    summary = userbench.summary()
    assert (summary["name"], summary["schema_version"]) == ("cpu", 2)
    assert [case["id"] for case in summary["cases"]] == ["tiny-eval", "tiny-train"]
    for case, batch in zip(summary["cases"], [2, 3], strict=True):
        (process,) = case["processes"]
        steps = process["steps_ms"]
        assert (len(process["warmup_ms"]), len(steps)) == (2, 7)
        expected = {
            "latency": statistics.median(steps),
            "throughput": batch * 1000 / statistics.mean(steps),
            "cmem": process["peak_rss_bytes"] / 1e9,
            "sustained": statistics.mean(steps),
        }
        for suffix, value in expected.items():
            assert summary["metrics"][f"{case['id']}_{suffix}"] == pytest.approx(value)
        own = load(userbench.case_folder(case["id"]) / f"metrics-{process['pid']}.json")
        assert list(own["metrics"]) == ["latency", "throughput", "cpu_peak_mem", "sustained"]
        assert list(own["metrics"].values()) == pytest.approx(list(expected.values()))
        assert case["id"] in printed
    assert len(summary["metrics"]) == 8
    assert summary["metric_info"]["tiny-eval_throughput"]["better"] == "higher"


def test_metrics_on_request(userbench):
    flags = "--metrics p95,p99,load,first_step --output-iter-metrics"
    summary = userbench.json(f"run cpu -m tiny.yaml --nwarmup 1 --niter 21 {flags}")
    (process,) = summary["cases"][0]["processes"]
    metrics = {key.removeprefix("tiny-eval_"): value for key, value in summary["metrics"].items()}
    assert set(metrics) == {
        "p95",
        "p99",
        "load",
        "first_step",
        "iter_latencies",
        "iter_throughputs",
    }
    assert metrics["p95"] == pytest.approx(sorted(process["steps_ms"])[19])
    assert metrics["first_step"] == process["warmup_ms"][0]
    assert metrics["iter_latencies"] == process["steps_ms"]
    assert any("--niter 100" in warning for warning in summary["cases"][0]["warnings"])


def test_without_counts_the_run_says_why_it_stopped(userbench):
    command = f"run cpu -m tiny.yaml --worker {userbench.scripted_worker()}"
    (steady,) = userbench.json(command)["cases"][0]["processes"]
    assert (steady["warmup_stop_reason"], steady["stop_reason"]) == ("settled", "tight")
    (slow,) = userbench.json(f"{command} --env STEP_MS=3000")["cases"][0]["processes"]
    assert (slow["stop_reason"], len(slow["warmup_ms"]), len(slow["steps_ms"])) == ("budget", 1, 5)


@pytest.mark.parametrize("mode", ["", "--in-process"])
@pytest.mark.slow
@pytest.mark.usefixtures("usual_heap")
def test_peak_memory_is_the_peak_of_each_case(userbench, mode):
    summary = userbench.json(f"run cpu -m tiny.yaml -b 50000,1 --nwarmup 0 --niter 1 {mode}")
    large, small = (case["processes"][0]["peak_rss_bytes"] for case in summary["cases"])
    held_input = 50000 * 3 * 16 * 16 * 4
    freed_activations = 2 * 50000 * 4 * 8 * 8 * 4
    assert large - small > held_input + 0.8 * freed_activations


def test_repeats_are_fresh_processes_and_only_the_first_is_profiled(userbench):
    (case,) = userbench.json(f"run cpu -m tiny.yaml {QUICK} --repeats 3 --profile")["cases"]
    assert len({process["pid"] for process in case["processes"]}) == 3
    trace = load(userbench.case_folder("tiny-eval") / "trace/trace.json")
    assert {event["pid"] for event in trace["traceEvents"]} == {case["processes"][0]["pid"]}


def test_in_process_runs_in_the_process_that_was_started(userbench):
    process = userbench.start(f"run cpu -m tiny.yaml -t eval,train {QUICK} --in-process --profile")
    printed, _ = process.communicate()
    assert process.returncode == 0
    assert {case["processes"][0]["pid"] for case in userbench.summary()["cases"]} == {process.pid}
    assert "Profile of tiny-train, steps 4-6" in printed


def test_output_names_the_run_folder_and_an_earlier_run_there_is_kept_apart(userbench):
    for step_ms in (10, 30):
        worker = f"--worker {userbench.scripted_worker()} --env STEP_MS={step_ms}"
        userbench(f"run cpu -m tiny.yaml {QUICK} {worker} -o out/run/ --json copies/last.json")
    first, second = map(load, sorted(userbench.folder.glob("out/metrics-*.json")))
    assert [run["metrics"]["tiny-eval_latency"] for run in (first, second)] == [10, 30]
    assert "tiny-eval_cmem" not in second["metrics"]
    assert load(userbench.folder / "copies/last.json") == second
    assert len(list(userbench.folder.glob("out/run/*/metrics-*.json"))) == 2


def test_environ_explains_the_setup_and_keeps_no_secret(userbench):
    git = [program("git"), "-C", userbench.folder, "-c", "user.name=t", "-c", "user.email=t@t"]
    subprocess.run([*git, "init", "-q", "-b", "topic"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "first"], check=True)
    cpu = min(os.sched_getaffinity(0))
    userbench(
        f"run cpu -m tiny.yaml {QUICK} --env KMP_BLOCKTIME=7 --env TOKEN=hunter2 --tag pr=12",
        env={"PATH": os.environ["PATH"], "PASSWORD": "hunter2"},
        preexec_fn=lambda: os.sched_setaffinity(0, {cpu}),
    )
    summary = userbench.summary()
    environ = summary["environ"]
    assert environ["commit"] == subprocess.check_output([*git, "rev-parse", "HEAD"], text=True)[:40]
    assert (environ["branch"], environ["tags"]) == ("topic", {"pr": "12"})
    assert (environ["allowed_cpus"], summary["cases"][0]["settings"]["threads"]) == (str(cpu), 1)
    assert (environ["KMP_BLOCKTIME"], environ["allocator"]) == ("7", "system")
    assert environ["pytorch_library"].endswith("/libtorch_cpu.so")
    assert "USE_MKL=" in environ["pytorch_build_options"]
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", environ["timestamp"])
    assert "hunter2" not in userbench.summaries()[0].read_text()


@pytest.mark.slow
def test_a_cases_command_reproduces_it(userbench):
    model = userbench.model("my net")
    flags = f"-m '{model}' -t train -b 1,4 --threads 1 {QUICK} --profile-iters 0,2-3"
    original = userbench.json(f"run cpu {flags}")["cases"][1]
    (again,) = userbench.json(original["command"].removeprefix("userbench "))["cases"]
    for key in ("settings", "workload", "command"):
        assert again[key] == original[key]


def test_show_prints_what_the_run_printed(userbench):
    userbench.model("broken", channels=1)
    flags = f"-m tiny.yaml,broken.yaml {QUICK} --profile --sort-by count --rows 4"
    printed = userbench(f"run cpu {flags}", status=3).stdout
    assert userbench(f"show {userbench.summaries()[0]}").stdout == printed
    assert len(userbench(f"show {userbench.summaries()[0]} --rows -1").stdout) > len(printed)


def test_show_reads_torchbench_results(userbench):
    printed = userbench(f"show {shared_data('torchbench/same-code/metrics-20261225030124.json')}")
    assert re.search(r"resnet50-eval_latency +37\.4 ms\n", printed.stdout)


def test_list(userbench):
    listed = userbench.json("list")
    assert {"name": "resnet18", "batch_size": {"eval": 8, "train": 16}}.items() <= next(
        model for model in listed["models"] if model["name"] == "resnet18"
    ).items()
    assert "cpu" in [suite["name"] for suite in listed["suites"]]
    assert "resnet" not in userbench("list suites").stdout


def test_the_progress_bar_is_for_terminals_only(userbench):
    command = f"run cpu -m tiny.yaml {QUICK}"
    assert "\x1b" not in userbench(command).stderr
    terminal, other_end = pty.openpty()
    process = userbench.start(command, stderr=other_end, env={**os.environ, "TERM": "xterm"})
    assert process.wait() == 0
    assert re.search(r"tiny-eval \[=+> +\] timing", os.read(terminal, 65536).decode())


def test_latest_counts_back_through_one_suite(userbench):
    userbench(userbench.scripted_run("tiny"))
    other = userbench.summary() | {"name": "other", "run_id": "other"}
    userbench(userbench.scripted_run("tiny"))
    other["environ"]["timestamp"] = userbench.summary()["environ"]["timestamp"]
    userbench.write("results/another/metrics-1.json", json.dumps(other))
    later = userbench.summary() | {"run_id": "later"}
    later["environ"]["timestamp"] = "2999-01-01T00:00:00Z"
    userbench.write("results/cpu/metrics-29990101000000.json", json.dumps(later))
    assert [userbench.json(f"show latest~{back}")["name"] for back in range(3)] == ["cpu"] * 3
