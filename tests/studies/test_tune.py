"""`tune`, on scripted effects and on a real model."""

import json
import signal

import pytest
from support import QUICK, load, wait_until


def scripted(userbench, effects):
    userbench.write("effects.json", json.dumps(effects))
    userbench.scripted_worker("tunable")
    return "tune -m tiny.yaml --worker tunable --budget 900"


def fates(result):
    return {attempt["change"]: attempt["fate"] for attempt in reversed(result["attempts"])}


def test_what_helps_is_kept_confirmed_saved_and_explained(userbench):
    effects = {
        "allocator=tcmalloc": {"gain": 1.25},
        "allocator=pool": {"gain": 1.1},
        "channels_last=True": {"gain": 2, "error": 1e-5},
        "inference_mode=True": {"gain": 1.01},
        "backend=torchscript": {"gain": 5, "error": 0.01},
        "allocator=jemalloc": {"crash": True},
    }
    command = scripted(userbench, effects)
    done = userbench(f"{command} --env TOKEN=hunter2 --save tuned/best.yaml --json out.json")
    result = load(userbench.folder / "out.json")
    assert result["flags"] == "--allocator tcmalloc --channels-last"
    assert result["speedup"] == pytest.approx(2.5)
    assert result["interval"] == pytest.approx([2.5, 2.5])
    assert (result["confirmed"], result["pairs"]) == (True, 5)
    assert fates(result)["--inference-mode"] == "no faster"
    assert fates(result)["--backend torchscript"] == "output differs"
    assert fates(result)["--allocator jemalloc"] == "failed"
    assert not any("precision" in change or "instances" in change for change in fates(result))
    for words in ("2.50x faster", "libtcmalloc", "torch.channels_last", "ChannelsLast", "0.001"):
        assert words in done.stdout
    assert userbench("show out.json").stdout == done.stdout

    config = (userbench.folder / "tuned/best.yaml").read_text()
    assert "hunter2" not in config + json.dumps(result)
    summary = userbench.json(f"run cpu -c tuned/best.yaml {QUICK}")
    assert summary["metrics"]["tiny-eval_latency"] == pytest.approx(40)
    assert len(userbench.json("history results")["changes"]) == 0


def test_it_says_when_nothing_helps(userbench):
    done = userbench(f"{scripted(userbench, {})} --save best.yaml --json out.json")
    assert "Nothing helps" in done.stdout
    result = load(userbench.folder / "out.json")
    assert (result["speedup"], result["interval"], result["flags"]) == (1, [1, 1], "")
    assert (
        userbench.json(f"run cpu -c best.yaml {QUICK}")["cases"][0]["settings"]
        == result["settings"]
    )


def test_a_lucky_winner_does_not_survive_fresh_processes(userbench):
    command = scripted(userbench, {"channels_last=True": {"gain": 2, "once": True}})
    result = userbench.json(f"{command} --save best.yaml")
    assert fates(result)["--channels-last"] == "faster"
    assert (result["confirmed"], result["flags"], result["speedup"]) == (False, "", 1)
    assert "channels_last" not in (userbench.folder / "best.yaml").read_text()


@pytest.mark.slow
def test_precision_needs_leave_and_has_its_own_tolerance(userbench):
    command = scripted(userbench, {"precision=bf16": {"gain": 3, "error": 0.05}})
    assert userbench.json(f"{command} --allow-precision")["flags"] == "--precision bf16"
    strict = userbench.json(f"{command} --allow-precision --tolerance 1%")
    assert fates(strict)["--precision bf16"] == "output differs"


@pytest.mark.slow
def test_instances_are_tried_for_throughput_and_theirs_is_summed(userbench, two_cores):
    command = scripted(userbench, {"threads=1": {"gain": 0.75}}) + f" --cores {two_cores}"
    assert userbench.json(command)["flags"] == ""
    result = userbench.json(f"{command} --objective throughput --save best.yaml")
    assert "--ninstances 2" in result["flags"]
    assert result["speedup"] == pytest.approx(1.5)
    summary = userbench.json(f"run cpu -c best.yaml {QUICK}")
    assert summary["metrics"]["tiny-eval_throughput"] == pytest.approx(30)


def test_given_settings_stay_fixed_and_the_rest_suit_the_model(userbench):
    def choices(flags):
        return userbench(f"tune --dryrun {flags}").stdout.partition("\n")[2]

    assert "--channels-last" in choices("-m resnet18")
    assert "--channels-last" not in choices("-m hf_Bert")
    assert "--inference-mode" not in choices("-m resnet18 -t train")
    assert "--allocator" not in choices("-m resnet18 --launcher-args=--use-default-allocator")
    fixed = choices("-m resnet18 --allocator system --threads 2 --backend eager")
    assert fixed.split() == ["--channels-last", "--inference-mode"]
    planned = userbench.json("tune --dryrun -m resnet18 --objective throughput --threads 1")
    assert planned["untried"][-1] == "--launcher-args='--ncores-per-instance 1'"
    assert not (userbench.folder / "results").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "name one model with --model"),
        ("-m tiny.yaml -b 1,2", "takes one case"),
        ("-m tiny.yaml --objective speed", "latency"),
        ("-m tiny.yaml --save tiny.yaml", "'tune' did not write it"),
        ("-m tiny.yaml --tolerance=-1", "such as 2% or 0.02"),
    ],
)
def test_bad_input_is_refused_before_any_work(userbench, flags, message):
    assert message in userbench(f"tune {flags}", status=2).stderr
    assert not (userbench.folder / "results").exists()


def test_a_stock_run_that_fails_or_cannot_be_checked_is_no_result(userbench):
    userbench.model("broken", channels=4)
    result = userbench.json("tune -m broken.yaml --save best.yaml", status=3)
    assert (result["status"], result["speedup"]) == ("failed", None)
    assert "channels" in result["error"]
    mute = userbench(f"tune -m tiny.yaml --worker {userbench.scripted_worker()}", status=3)
    assert "no finite output" in mute.stdout
    assert not (userbench.folder / "best.yaml").exists()


def test_losing_the_best_process_is_a_failure_that_names_its_settings(userbench):
    command = scripted(userbench, {"allocator=pool": {"gain": 2, "requests": 7}})
    done = userbench(f"{command} --save best.yaml", status=3)
    assert "stopped working" in done.stdout
    assert "not confirmed: --allocator pool" in done.stdout
    assert not (userbench.folder / "best.yaml").exists()


@pytest.mark.slow
def test_a_candidate_that_hangs_is_given_up(userbench):
    effects = {"allocator=pool": {"gain": 2}, "channels_last=True": {"hang": True}}
    result = userbench.json(f"{scripted(userbench, effects)} --budget 30")
    assert "no answer for" in result["attempts"][1]["note"]
    assert result["flags"] == "--allocator pool"


@pytest.mark.slow
def test_an_interrupted_search_keeps_its_attempts(userbench):
    process = userbench.start("tune -m tiny.yaml --save best.yaml")

    def saved():
        return [load(path) for path in userbench.folder.glob("results/tune/tuning-*.json")]

    wait_until(lambda: saved() and saved()[0]["attempts"])
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130
    assert (saved()[0]["status"], saved()[0]["speedup"]) == ("interrupted", None)
    assert saved()[0]["attempts"][0]["output_error"] == 0
    assert not (userbench.folder / "best.yaml").exists()


@pytest.mark.slow
def test_on_a_real_model_every_candidate_runs_and_matches(userbench):
    flags = "-m tiny.yaml --threads 1 --allocator system --backend eager --allow-precision"
    result = userbench.json(f"tune {flags} --budget 30 --save best.yaml")
    assert set(fates(result).values()) <= {"faster", "no faster"}
    errors = {attempt["change"]: attempt["output_error"] for attempt in result["attempts"][:2]}
    assert errors["--channels-last"] < 1e-5 < errors["--precision bf16"]
    assert result["interval"][0] <= result["speedup"] <= result["interval"][1]
    userbench(f"run cpu -c best.yaml {QUICK}")


@pytest.mark.slow
def test_a_library_that_cannot_be_forked_does_not_stop_the_search(userbench):
    source = "from threading import *\nThread(target=Event().wait, daemon=True).start()"
    installed = userbench.write("venv/lib/site-packages/restless.py", source).parent
    userbench.write(
        "net.py", "import restless, torch\nmake = lambda: (torch.nn.Linear(4, 4), torch.ones(1, 4))"
    )
    flags = f"--env PYTHONPATH={installed} --backend eager --allocator system --threads 1"
    tuning = userbench.json(f"tune -m net.py:make {flags} --budget 30")
    assert tuning["status"] == "ok" and tuning["attempts"]
