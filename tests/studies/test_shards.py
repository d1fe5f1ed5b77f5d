"""Splitting a run, joining its parts, and finishing one that was cut short."""

import json
import os
import signal

import pytest
from support import QUICK, load, wait_until

SIX = "run cpu -m tiny.yaml -t eval,train -b 1,2,3"


def shard_ids(userbench, command, count):
    shards = (userbench.json(f"{command} --dryrun --shard {i + 1}/{count}") for i in range(count))
    return [[case["id"] for case in shard["cases"]] for shard in shards]


def run_shards(userbench, count, flags=""):
    command = f"{SIX} {QUICK} --worker {userbench.scripted_worker()} {flags}"
    for index in range(1, count + 1):
        userbench(f"{command} --shard {index}/{count} --machine m{index} --results s{index}")
    return [next(userbench.folder.glob(f"s{i}/cpu/*.json")) for i in range(1, count + 1)]


def test_shards_cover_the_plan_once_and_evenly(userbench):
    command = "run cpu -c nightly.yaml"
    shards = shard_ids(userbench, command, 4)
    whole = [case["id"] for case in userbench.json(f"{command} --dryrun")["cases"]]
    assert sorted(case for shard in shards for case in shard) == sorted(whole)
    assert min(map(len, shards)) >= len(whole) // 8


def test_a_case_stays_in_its_shard_when_the_suite_grows_or_the_machine_differs(userbench):
    models = "resnet18,resnet50,vgg16,alexnet,mlp,dcgan"
    before = shard_ids(userbench, f"run cpu -m {models} -b 1 --threads 1", 3)
    after = shard_ids(userbench, f"run cpu -m dlrm,{models} -b 4,1 -t train,eval --threads 2", 3)
    for few, many in zip(before, after, strict=True):
        assert {f"{case}-batch_size=1" for case in few} <= set(many)


@pytest.mark.parametrize("shard", ["0/2", "3/2", "2", "a/b", "1/2/3"])
def test_a_bad_shard(userbench, shard):
    assert "I/N" in userbench(f"{SIX} --shard {shard}", status=2).stderr


def test_a_night_merged_again_with_its_late_shard_counts_once(userbench):
    run_shards(userbench, 3)
    userbench("merge s1 s3", status=3)
    userbench("merge s1 s2 s3")
    assert userbench.json("history results")["runs"] == 1


def test_merging_keeps_each_cases_machine_and_files(userbench):
    files = run_shards(userbench, 7)
    parts = [load(file) for file in files]
    assert not all(part["cases"] for part in parts)
    merged = userbench.json(f"merge {' '.join(map(str, files[::-1]))}")
    assert merged == userbench.summary()
    assert [case["id"] for case in merged["cases"]] == parts[0]["shard"]["plan"]
    assert {case["id"]: case["environ"]["machine"] for case in merged["cases"]} == {
        case["id"]: part["environ"]["machine"] for part in parts for case in part["cases"]
    }
    assert merged["metrics"] == {k: v for part in parts for k, v in part["metrics"].items()}
    assert all((userbench.case_folder(case["id"]) / "log.txt").exists() for case in merged["cases"])

    # Beside its shards, and merged twice, it is still one run.
    userbench("merge s1 s2 s3 s4 s5 s6 s7 -o again.json")
    assert userbench.json("history .")["runs"] == 1
    machine = merged["cases"][0]["environ"]["machine"]
    own = sum(case["environ"]["machine"] == machine for case in merged["cases"])
    assert userbench.json(f"history . --machine {machine}")["series"] == 3 * own


def test_merging_refuses_duplicates_and_names_the_missing(userbench):
    first, second = run_shards(userbench, 2)
    lacking = [case["id"] for case in load(second)["cases"]]
    assert lacking[0] in userbench(f"merge {first} {second} {second}", status=2).stderr
    assert (
        "which this command reads"
        in userbench(f"merge {first} {second} -o {first}", status=2).stderr
    )
    for flags, message in {
        "--shard 1/3": "of 2 and of 3",
        "-b 9 --shard 2/2": "same flags",
    }.items():
        userbench.write("other.json", userbench(f"{SIX} {flags} --dryrun --json -").stdout)
        assert message in userbench(f"merge {first} other.json", status=2).stderr
    assert not userbench.summaries()

    printed = userbench(f"merge {first}", status=3).stdout
    assert all(
        f"{case}: pending: its shard is missing; the merge lacks 2/2" in printed for case in lacking
    )
    userbench("run cpu --resume latest")
    assert userbench.statuses() == ["ok"] * 6


def test_history_takes_unmerged_shards_for_one_run(userbench):
    _, second = run_shards(userbench, 2)
    assert userbench.json("history .")["problems"] == []
    second.unlink()
    assert "1 of its 2 shards" in userbench("history .", status=3).stdout


def interrupted_run(userbench, how, flags=""):
    """Of three cases, the second hangs until there is a file called "healed"."""
    userbench.model("hangs"), userbench.model("last")
    worker = userbench.scripted_worker()
    running = userbench.start(
        f"run cpu -m tiny.yaml,hangs.yaml,last.yaml {QUICK} --worker {worker} {flags}"
    )
    wait_until(
        lambda: userbench.statuses()[:1] == ["ok"] and userbench.case_folder("hangs-eval").exists()
    )
    assert "still running" in userbench("run cpu --resume latest", status=2).stderr
    running.send_signal(how)
    running.wait()
    userbench.write("healed", "")
    return userbench.summary()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_resuming_runs_only_what_is_left(userbench, how):
    before = interrupted_run(userbench, how, "--json results/copy.json")
    name = f"results/cpu/{before['folder']}" if how == signal.SIGINT else userbench.summaries()[0]
    assert len(userbench(f"run cpu --resume {name} --dryrun").stdout.splitlines()) == 2
    after = userbench.json(f"run cpu --resume {name}")
    assert (len(userbench.summaries()), userbench.statuses()) == (1, ["ok"] * 3)
    assert (after["run_id"], after["cases"][0]) == (before["run_id"], before["cases"][0])
    assert [len(case["processes"][0]["steps_ms"]) for case in after["cases"]] == [3] * 3
    assert userbench.json("run cpu --resume latest") == after
    assert userbench.json("history results")["runs"] == 1


def test_resuming_refuses_other_work_and_asks_for_secrets(userbench):
    before = interrupted_run(userbench, signal.SIGTERM, "--env STEP_MS=7.25")
    assert "7.25" not in json.dumps(before["flags"])
    assert "--env STEP_MS=VALUE" in userbench("run cpu --resume latest", status=2).stderr
    resume = "run cpu --resume latest --env STEP_MS=7.25"
    assert "other settings" in userbench(f"{resume} -b 9", status=2).stderr
    userbench.model("last", channels=4)
    assert "last-eval has another model" in userbench(resume, status=2).stderr
    assert userbench.summary() == before
    userbench.model("last")
    after = userbench.json("run cpu --resume latest", env=os.environ | {"STEP_MS": "7.25"})
    assert after["metrics"]["last-eval_latency"] == 7.25


def test_a_shard_can_be_resumed_in_process(userbench):
    userbench(f"{SIX} {QUICK} --shard 1/1 --in-process --skip '*train*'")
    cut = userbench.summary()
    cut["cases"][1]["status"] = "interrupted"
    userbench.summaries()[0].write_text(json.dumps(cut))
    after = userbench.json("run cpu --resume latest")
    assert (userbench.statuses(), after["shard"]) == (["ok"] * 3, cut["shard"])
    assert after["metrics"].keys() == cut["metrics"].keys()
    assert ["environ" in case for case in after["cases"]] == [False, True, False]
