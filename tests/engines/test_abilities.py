"""The planner asks a worker what it can do, and refuses from the answer."""

import json
import sys

import pytest
from support import BIN, QUICK

WORKER = """\
import json, os, pathlib
replies = os.fdopen(4, "w", buffering=1)
for line in os.fdopen(3):
    request = json.loads(line)
    if request["op"] == "quit":
        break
    canned = json.loads(pathlib.Path("replies.json").read_text())
    reply = {
        "describe": {"protocol": 1, "pid": os.getpid()},
        "load": {"load_ms": 1},
        "step": {"steps_ms": [10] * request.get("count", 0)},
    }.get(request["op"], {"error": "no", "unsupported": True})
    replies.write(json.dumps(reply | canned.get(request["op"], {})) + "\\n")
"""
ABILITIES = {
    "loads": [".onnx"],
    "varies": {"precision": ["fp32", "int8"], "backend": ["eager", "fast"]},
    "records": ["shapes"],
    "conflicts": [
        {
            "setting": "precision",
            "with": "backend",
            "with_values": ["fast"],
            "reason": "the fast backend has only fp32",
        }
    ],
    "tweaks": [{"knob": "backend", "settings": {"backend": "fast"}}],
}


def worker(userbench, name="worker", **replies):
    userbench.write("replies.json", json.dumps(replies))
    userbench.write(name, f"#!{sys.executable} -S\n{WORKER}").chmod(0o755)
    return f"--worker {name}"


def test_a_worker_gets_files_and_settings_that_only_it_knows(userbench):
    userbench.write("net.onnx", "a graph")
    flags = worker(userbench, describe={"abilities": ABILITIES})
    command = f"run cpu -m net.onnx --input 1x8 --precision INT8 {QUICK} {flags}"
    (case,) = userbench.json(command)["cases"]
    assert (case["id"], case["status"], case["settings"]["precision"]) == ("net-eval", "ok", "int8")
    knobs = userbench.json(f"tune -m tiny.yaml --threads 1 --dryrun {flags}")["untried"]
    assert [knob for knob in knobs if "--allocator" not in knob] == ["--backend fast"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--precision bf16", "--precision: unknown precision 'bf16'"),
        ("--channels-last", "--channels-last: this worker says that it has no such setting"),
        ("--precision int8 --backend fast", "--precision: the fast backend has only fp32"),
        ("--profile-memory", "--profile-memory: this worker says that it cannot record that"),
        ("-m net.pt --input 1x8", "this worker says that it cannot load .pt files"),
        ("-m resnet5", "did you mean 'resnet50'?"),
    ],
)
def test_what_it_lacks_is_refused_before_anything_runs(userbench, flags, message):
    own = worker(userbench, describe={"abilities": ABILITIES})
    assert message in userbench(f"run cpu -m tiny.yaml {flags} {own}", status=2).stderr
    assert userbench.summaries() == []


@pytest.mark.parametrize(
    ("varies", "entries"),
    [(ABILITIES["varies"], ["eager fp32", "eager int8", "fast fp32"]), ({}, ["eager fp32"])],
)
def test_a_race_tries_what_the_worker_has(userbench, varies, entries):
    abilities = ABILITIES | {"varies": varies} | ({} if varies else {"conflicts": []})
    own = worker(userbench, describe={"abilities": abilities})
    lines = userbench(f"race -m tiny.yaml {own} --dryrun").stdout.splitlines()
    planned = [
        ("fast" if "--backend fast" in line else "eager") + (" int8" if "int8" in line else " fp32")
        for line in lines
    ]
    assert planned == entries


@pytest.mark.parametrize("engine", ["", "--engine libtorch", f"--worker {BIN}/userbench-worker"])
def test_a_conflict_can_spare_a_suite(userbench, engine):
    assert (
        "--precision int8" in userbench(f"run generate --precision int8 {engine} --dryrun").stdout
    )
    assert "cannot run" not in userbench(f"race --suite generate {engine} --dryrun").stdout
    if engine:
        refused = userbench(f"run cpu -m llama_135m --precision int8 {engine} --dryrun", status=2)
        assert "Python code" in refused.stderr


def test_a_workers_file_name_says_nothing_about_it(userbench):
    (userbench.folder / "renamed").symlink_to(BIN / "userbench-worker")
    assert "did you mean" in userbench("run cpu -m resnet5 --worker renamed", status=2).stderr
    silent = worker(userbench, "userbench-worker")
    (case,) = userbench.json(f"run cpu -m anything --precision bf16 {QUICK} {silent}")["cases"]
    assert (case["id"], case["status"]) == ("anything-eval", "ok")


def test_a_worker_that_cannot_answer_fails_its_cases_with_its_log(userbench):
    userbench.write("broken", "#!/bin/sh\necho no luck\nexit 7\n").chmod(0o755)
    command = "run cpu -m tiny.yaml --precision bf16 --worker broken"
    (case,) = userbench.json(command, status=3)["cases"]
    assert "no luck" in case["error"]


def test_a_worker_that_stops_reading_does_not_kill_the_planner(userbench):
    script = """#!/bin/sh\nread -r _ <&3\nexec 3<&-\necho '{"protocol": 1, "pid": 1}' >&4\n"""
    userbench.write("deaf", script).chmod(0o755)
    assert (
        "bf16" in userbench("run cpu -m tiny.yaml --precision bf16 --worker deaf --dryrun").stdout
    )


def test_any_worker_can_report_more_series(userbench):
    series = [{"name": "tokens", "unit": "tokens/s", "better": "higher", "samples": [7]}]
    flags = f"-m tiny.yaml {worker(userbench, step={'series': series})}"
    assert userbench.json(f"run cpu {QUICK} {flags}")["metrics"]["tiny-eval_tokens"] == 7
    rows = userbench.json(f"ab {flags} --niter 3")["rows"]
    assert [(row["metric"], row["control"], row["report_only"]) for row in rows] == [
        ("tiny-eval_latency", 10, False),
        ("tiny-eval_sustained", 10, False),
        ("tiny-eval_tokens", 7, True),
    ]


def test_settings_from_loading_complete_a_case_that_can_still_be_resumed(userbench):
    flags = worker(userbench, load={"settings": {"dtype": "float16", "batch_size": 99}})
    (case,) = userbench.json(f"run cpu -m tiny.yaml {QUICK} {flags}")["cases"]
    assert (case["settings"]["dtype"], case["settings"]["batch_size"]) == ("float16", 2)
    assert "0 of its 1 cases to run" in userbench("run cpu --resume latest").stderr
    changed = userbench("run cpu --resume latest --channels-last", status=2)
    assert "has another model or other settings now" in changed.stderr


def test_a_setting_that_a_flag_could_give_may_come_from_loading(userbench):
    flags = worker(userbench, load={"settings": {"inference_mode": True}})
    (case,) = userbench.json(f"run cpu -m tiny.yaml {QUICK} {flags}")["cases"]
    assert (case["settings"]["inference_mode"], case["found_at_load"]) == (True, ["inference_mode"])
    assert "0 of its 1 cases to run" in userbench("run cpu --resume latest").stderr


def test_the_timeout_also_limits_the_wait_for_abilities(userbench):
    userbench.write("mute", "#!/bin/sh\nexec sleep 600\n").chmod(0o755)
    run = userbench.start("run cpu -m tiny.yaml --precision bf16 --worker mute --timeout 0.2")
    assert run.wait(timeout=45) == 3
    assert userbench.statuses() == ["timeout"]


def test_a_limit_counts_on_a_series_that_ab_would_only_show(userbench):
    series = [{"name": "tokens", "better": "higher", "samples": [7]}]
    userbench.write("policy.yaml", "limits: {'*_tokens': {min: 100}}")
    flags = worker(userbench, step={"series": series})
    row = userbench.json(f"ab -m tiny.yaml --niter 3 --policy policy.yaml {flags}", status=1)[
        "rows"
    ][-1]
    assert (row["metric"], row["report_only"]) == ("tiny-eval_tokens", False)
    assert "below the policy's limit" in row["note"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-m tiny.yaml --metrics nope", "--metrics: unknown series 'nope'"),
        ("--suite optim -m tiny.yaml --require-same-output", "have no outputs"),
    ],
)
def test_ab_refuses_what_its_suite_does_not_measure(userbench, flags, message):
    assert message in userbench(f"ab {flags} --dryrun", status=2).stderr


def test_a_misspelt_direction_fails_the_case(userbench):
    flags = worker(userbench, step={"series": [{"name": "n", "better": "up", "samples": [1]}]})
    (case,) = userbench.json(f"run cpu -m tiny.yaml {QUICK} {flags}", status=3)["cases"]
    assert '"better" is "up"' in case["error"]


@pytest.mark.parametrize("names", [["latency"], ["iter_latencies"], ["twice", "twice"], [""]])
def test_a_series_cannot_take_another_metrics_key(userbench, names):
    flags = worker(userbench, step={"series": [{"name": name, "samples": [1]} for name in names]})
    (case,) = userbench.json(f"run cpu -m tiny.yaml {QUICK} {flags}", status=3)["cases"]
    assert "needs a name and a quantity that no other metric has" in case["error"]
