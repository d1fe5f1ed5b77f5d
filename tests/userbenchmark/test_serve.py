"""`run serve`, on real engines. Its queueing is tested on a fake clock in serving_test.cpp."""

import json

import jsonschema
import pytest
import torch
from support import ROOT, load

MODELS = """\
import threading, time, torch

def sleeper(ms=20, fails_every=0):
    calls = []

    def model(x):
        calls.append(x)
        print("call", tuple(x.shape), threading.get_ident(), torch.is_grad_enabled(), flush=True)
        time.sleep(ms / 1e3)
        if fails_every and len(calls) % fails_every == 0:
            raise ValueError("no luck")
        return x

    return model

def slow(seq=4):
    return sleeper(), torch.ones(1, seq)

def flaky():
    return sleeper(1, fails_every=10), torch.ones(1, 4)

def mixed(seq=1):
    return lambda x: time.sleep(x.size(1) / 1e3), torch.ones(1, seq)

def rare():
    calls = iter(range(10**9))
    return lambda x: time.sleep(0.001) or 1 / (next(calls) != 900), torch.ones(3, 4)

def sequence():
    return dict(model=sleeper(1), inputs=torch.ones(20, 1, 8), batch_size=1)

def linear():
    return torch.nn.Linear(8, 8), torch.ones(1, 8)
"""
TINY = "run serve -m tiny.yaml --threads 1"


def serve(userbench, name, flags, status=0):
    userbench.write("net.py", MODELS)
    summary = userbench.json(f"run serve -m net.py:{name} --threads 1 {flags}", status=status)
    return summary, summary["cases"]


def figures(summary, case):
    prefix = f"{case['id']}_"
    return {key.removeprefix(prefix): x for key, x in summary["metrics"].items() if prefix in key}


def calls_in_log(userbench, summary):
    (log,) = userbench.folder.glob(f"results/serve/{summary['folder']}/*/log.txt")
    return log.read_text()


def test_a_sweep_of_rates_has_its_figures_its_plot_and_its_commands(userbench):
    done = userbench(f"{TINY} --rate 20,40.5 --niter 10 --profile --json out.json")
    summary = load(userbench.folder / "out.json")
    jsonschema.validate(summary, load(ROOT / "docs/results.schema.json"))
    assert [case["id"] for case in summary["cases"]] == ["tiny-eval-rate=20", "tiny-eval-rate=40.5"]
    for case in summary["cases"]:
        own = figures(summary, case)
        assert next(iter(own)) == "p99" and own["p99"] >= own["p90"] >= own["p50"] > 0
        assert own["mean"] >= own["queue"] + own["compute"] - 1e-9
        assert own["throughput"] <= 1.5 * case["settings"]["rate"]
        assert any("p99 rests on too few requests: 10 of the 459" in x for x in case["warnings"])
        assert any(row["name"] == "aten::conv2d" for row in case["profile"]["rows"])
        (again,) = userbench.json(f"{case['command'].split(' ', 1)[1]} --dryrun")["cases"]
        assert again["settings"] == case["settings"]
    assert "p99 latency against throughput" in done.stdout
    assert "tiny-eval-rate=20_p99" in userbench("export out.json --format csv").stdout


def test_native_instances_batch_a_mix_of_shapes(userbench):
    flags = "--concurrency 8 --instances 2 --max-batch 4 --max-wait 50 --niter 64"
    summary = userbench.json(f"run serve -m resnet18 --dim image=32,48 {flags} --budget 2")
    (case,) = summary["cases"]
    (point,) = case["processes"][0]["loads"]
    assert (case["settings"]["image"], point["failed"]) == ("32,48", 0)
    assert point["mean_batch"] > 1.5 and "--dim image=32,48" in case["command"]


@pytest.mark.slow
def test_python_instances_work_side_by_side_on_batches_of_one_shape(userbench):
    flags = "--concurrency 8 --instances 2 --max-batch 4 --max-wait 5 --dim seq=3,5 --budget 1"
    summary, _ = serve(userbench, "slow", flags)
    log = calls_in_log(userbench, summary)
    assert "(4, 3)" in log and "(1, 5)" in log and "True" not in log and "(5, " not in log
    # One instance that batches nothing answers at most 50 a second.
    assert summary["metrics"]["net.slow-eval_throughput"] > 100


@pytest.mark.slow
def test_an_overload_ends_early_and_says_so(userbench):
    _, (case,) = serve(userbench, "slow", "--rate 1e6 --budget 200")
    (process,) = case["processes"]
    assert process["stop_reason"] == "overloaded" and process["loads"][0]["requests"] < 200
    assert "overloaded" in case["warnings"][0]


@pytest.mark.slow
def test_a_search_names_the_best_and_a_hopeless_target_is_said_at_once(userbench):
    summary, cases = serve(userbench, "slow", "--target p50=200ms --instances 1,4 --budget 4")
    one, four = (figures(summary, case)["capacity"] for case in cases)
    assert 10 < one < 50 < four < 200
    assert "The best is net.slow-eval-instances=4" in userbench("show latest").stdout
    summary, (case,) = serve(userbench, "slow", "--target p99=5ms --budget 600")
    assert figures(summary, case)["capacity"] == 0 and "one request alone" in case["warnings"][0]


@pytest.mark.slow
def test_failed_requests_are_counted_and_fail_the_case(userbench):
    summary, (case,) = serve(userbench, "flaky", "--concurrency 1 --niter 100", status=3)
    assert "10 of 100 requests failed" in case["error"] and "no luck" in case["error"]
    assert figures(summary, case)["failed"] == 10


@pytest.mark.slow
def test_an_export_takes_batches_on_onnxruntime(userbench, onnx_python):
    flags = f"--backend onnxruntime --python {onnx_python} --instances 2 --max-batch 4"
    _, (case,) = serve(userbench, "linear", f"{flags} --concurrency 8 --budget 0.5")
    assert case["processes"][0]["loads"][0]["mean_batch"] > 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "primary"), [("--concurrency 2", "p99"), ("--target p50=1s", "capacity")]
)
def test_ab_judges_its_primary_series(userbench, flags, primary):
    # The control's p99 is its longest stall, so the treatment must take far longer than any.
    slower = userbench.slower_model(width=192 if primary == "p99" else 64)
    sides = f"-m tiny.yaml --treatment='-m {slower}' --threads 1"
    found = userbench.json(f"ab --suite serve {sides} {flags} --budget 1", status=None)
    row = found["rows"][0]
    assert row["metric"] == f"tiny-eval_{primary}"
    assert row["ratio"] > 2 if primary == "p99" else row["ratio"] < 0.5


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "say how much load"),
        ("--rate 5 --concurrency 2", "only one of"),
        ("--rate 0", "requests a second from"),
        ("--target 50ms", "as p99=50ms"),
        ("--target p99=50", "a time in us, ms or s"),
        ("--target p100=1s", "up to 99.99"),
        ("--rate 5 --max-wait 3", "needs --max-batch"),
        ("--concurrency 2 --arrivals constant", "is not for --concurrency"),
        ("--rate 5 -t train", "does not train"),
    ],
)
def test_bad_input(userbench, flags, message):
    assert message in userbench(f"{TINY} {flags}", status=2).stderr


def test_a_target_as_people_type_it(userbench):
    for spelling in ("P99=0.05s", "'p99 = 50 ms'", "p99.0=50000us"):
        (case,) = userbench.json(f"{TINY} --target {spelling} --dryrun")["cases"]
        assert case["settings"]["target"] == "p99=50ms"


def test_only_the_capacity_of_a_search_can_regress(userbench):
    summary = userbench.json(f"{TINY} --target p95=5s --budget 0.3")
    assert "tiny-eval_p95" in summary["metrics"]
    found = figures(summary, summary["cases"][0])
    assert found["estimated_capacity"] >= found["capacity"]
    userbench.write("a.json", json.dumps(summary))
    summary["metrics"] = {
        key: x * (1 if "cmem" in key else 9) for key, x in summary["metrics"].items()
    }
    userbench.write("b.json", json.dumps(summary | {"run_id": "b"}))
    assert userbench.json("compare a.json b.json")["verdict"] == "improved"


def test_a_flag_replaces_a_files_kind_of_load_and_one_request_has_its_rate(userbench):
    userbench.write("s.yaml", "concurrency: 4\n")
    summary = userbench.json(f"{TINY} -c s.yaml --rate 0.2 --budget 1")
    assert summary["metrics"]["tiny-eval_throughput"] == pytest.approx(0.2)


@pytest.mark.slow
def test_a_target_that_one_shape_cannot_meet_gives_no_capacity(userbench):
    summary, (case,) = serve(userbench, "mixed", "--dim seq=1,2,200 --target p99=100ms")
    assert figures(summary, case)["capacity"] == 0 and "one of its shapes" in case["warnings"][0]


@pytest.mark.slow
def test_a_search_reports_failures_at_rates_that_it_rejects(userbench):
    summary, (case,) = serve(userbench, "rare", "--target p50=1s --budget 6 --nwarmup 1", status=3)
    assert figures(summary, case)["failed"] == 1 and figures(summary, case)["capacity"] > 0
    assert "whose first axis has 3 samples" in " ".join(case["notes"])


def test_a_capacity_that_falls_to_zero_fails_every_gate(userbench):
    summary = userbench.json(f"{TINY} --target p50=5s --budget 0.3")
    assert "counter:" not in userbench("export latest --format bencher").stdout
    userbench.write("a.json", json.dumps(summary))
    summary["metrics"]["tiny-eval_capacity"] = 0
    userbench.write("tree/b.json", json.dumps(summary | {"run_id": "b"}))
    assert userbench.json("compare a.json tree/b.json", status=1)["verdict"] == "regressed"
    assert userbench.json("compare tree/b.json a.json")["verdict"] == "improved"
    assert "its capacity is 0" in userbench("history tree", status=3).stdout


@pytest.mark.slow
def test_ab_sees_a_lost_capacity_and_says_when_a_stream_was_overloaded(userbench):
    userbench.write("net.py", MODELS)
    flags = "ab --suite serve --threads 1 --budget 1 --name net"
    sides = "--control='-m net.py:mixed' --treatment='-m net.py:mixed --dim seq=400'"
    found = userbench.json(f"{flags} --target p50=200ms {sides}", status=1)
    assert (found["rows"][0]["verdict"], found["rows"][0]["treatment"]) == ("regressed", 0)
    done = userbench(f"{flags} -m net.py:slow --rate 1e4 --treatment=--inference-mode", status=None)
    assert done.stderr.count("a stream was overloaded") == 1


def test_requests_are_joined_along_the_axis_that_has_the_batch(userbench):
    serve(userbench, "sequence", "--concurrency 4 --max-batch 4 --max-wait 50 --niter 8")
    (log,) = userbench.folder.glob("results/serve/*/*/log.txt")
    assert "call (20, 4, 8)" in log.read_text() and "call (80" not in log.read_text()


@pytest.mark.slow
@pytest.mark.parametrize("load", ["--concurrency 2000", "--rate 1000 --dim seq=4"])
def test_a_stream_that_its_budget_cannot_answer_ends_and_says_so(userbench, load):
    _, (case,) = serve(userbench, "slow", f"{load} --budget 1")
    (point,) = case["processes"][0]["loads"]
    assert point["overloaded"] and point["requests"] <= 110
    assert "raise --budget" in case["warnings"][0] or "lower --rate" in case["warnings"][0]


@pytest.mark.parametrize("model", ["tiny.yaml", "net.py:linear"])
def test_instances_that_cannot_start_fail_at_once(userbench, model):
    userbench.write("net.py", MODELS)
    limited = ["sh", "-c", 'ulimit -s 8192; ulimit -d 2000000; exec "$@"', "sh"]
    flags = f"-m {model} --threads 1 --rate 100 --instances 1024 --budget 1 --timeout 60"
    assert (
        "cannot start 1024 threads"
        in userbench(f"run serve {flags}", status=3, prefix=limited).stdout
    )


def test_an_axis_of_one_is_not_taken_for_the_batch(userbench):
    model = torch.jit.trace(torch.nn.Conv2d(1, 2, 3), torch.ones(8, 1, 5, 5))
    model.save(userbench.folder / "gray.pt")
    flags = "--input 8x1x5x5 --threads 1 --concurrency 4 --max-batch 4 --max-wait 50 --niter 8"
    (case,) = userbench.json(f"run serve -m gray.pt {flags}")["cases"]
    assert case["processes"][0]["loads"][0]["mean_batch"] == 4
