"""The flags, files, examples and Python worker of earlier releases still work.

record_release.py and record_studies.py in tests/support wrote the fixtures with those releases, so
they are never edited.
A later release may add flags, keys and rows, and these tests allow for that.
"""

import json
import os
import shutil
import subprocess

import pytest
from nights import write_as_nights
from record_release import MACHINE, add_stand_ins, as_data, flags_of, without
from support import BIN, QUICK, ROOT, calls, compile_library, load, program, unavailable

COMMIT = "43f6de2"
RECORDED = ROOT / "tests/fixtures/release-0.1.0"
STUDIES = ROOT / "tests/fixtures/release-b4af11a"
FLAGS, PLANS, READINGS = (
    load(RECORDED / f"{name}.json") for name in ("flags", "plans", "readings")
)
# The first of these keys that a row has tells it from the other rows of its list.
ROW_NAMES = ["metric", "id", "name", "key", "case"]


def is_same_row(new, old):
    if not isinstance(old, dict) or not isinstance(new, dict):
        return not isinstance(old, str) or new == old
    key = next((key for key in ROW_NAMES if key in old), None)
    return key is None or (key in new and is_same_row(new[key], old[key]))


def assert_kept(new, old, place="output"):
    """Checks that `new` has every key and row of `old`, with the same values and in its order."""
    if isinstance(old, dict):
        for key, value in old.items():
            assert key in new, f"{place} has lost '{key}'"
            assert_kept(new[key], value, f"{place}.{key}")
    elif isinstance(old, list) and not any(isinstance(item, int | float) for item in old):
        remaining = iter(new)
        for index, row in enumerate(old):
            found = next((item for item in remaining if is_same_row(item, row)), None)
            assert found is not None, f"{place} has lost {row}; it is now {new}"
            assert_kept(found, row, f"{place}[{index}]")
    else:
        assert new == (pytest.approx(old) if isinstance(old, float) else old), place


@pytest.mark.parametrize(
    "new",
    [
        {"rows": [{"id": "a", "ms": [1, 2]}]},
        {"rows": [{"id": "b"}, {"id": "a", "ms": [1, 2]}]},
        {"rows": [{"id": "a", "ms": [1, 2, 3]}, {"id": "b"}]},
        {"rows": [{"id": "a"}, {"id": "b"}]},
    ],
)
def test_the_check_allows_additions_and_nothing_else(new):
    old = {"rows": [{"id": "a", "ms": [1, 2]}, {"id": "b"}]}
    assert_kept({"rows": [{"id": "c"}, *(row | {"new": 1} for row in old["rows"])], "new": 1}, old)
    with pytest.raises(AssertionError):
        assert_kept(new, old)


@pytest.fixture
def upgraded(userbench):
    """Today's userbench, in a folder of files that the release wrote."""
    shutil.copytree(RECORDED / "files", userbench.folder, dirs_exist_ok=True)
    add_stand_ins(userbench)
    return userbench


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """A folder with the release's examples, configs and scripts."""
    folder = tmp_path_factory.mktemp("release")
    git = [program("git"), "-c", f"safe.directory={ROOT}", "-C", ROOT]
    archive = [*git, "archive", COMMIT, "examples", "configs", "scripts"]
    done = subprocess.run(archive, capture_output=True)
    if done.returncode != 0:
        unavailable(f"this checkout lacks commit {COMMIT}; try 'git fetch --unshallow'")
    subprocess.run(["tar", "-x", "-C", folder], input=done.stdout, check=True)
    return folder


@pytest.mark.parametrize("command", FLAGS)
def test_a_command_has_all_its_flags(userbench, command):
    assert len(FLAGS[command]) > 2
    assert set(FLAGS[command]) - set(flags_of(userbench, command)) == set()


@pytest.mark.parametrize("command", PLANS | READINGS)
def test_a_command_gives_the_same_answer(upgraded, command):
    answer = (PLANS | READINGS)[command]
    printed = upgraded(command, status=answer["status"], env=os.environ | MACHINE).stdout
    # A file that is written today has today's version.
    assert_kept(as_data(command, printed), without({"schema_version"}, answer["output"]))


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("cpu", "aten::conv2d"),
        ("operators", "matmul-8x16x4"),
        ("counts", "dispatch-empty"),
        ("compare", "regressed"),
        ("ab", "slower"),
        ("tuning", "2.50x faster"),
    ],
)
def test_a_saved_file_is_read_whole_and_shown(upgraded, name, words):
    assert_kept(upgraded.json(f"show {name}.json"), load(RECORDED / f"files/{name}.json"))
    assert words in upgraded(f"show {name}.json").stdout


@pytest.mark.parametrize("suite", ["cpu", "operators"])
def test_a_saved_case_runs_again_as_the_same_work_with_the_same_keys(upgraded, suite):
    saved = load(RECORDED / f"files/{suite}.json")
    case = saved["cases"][0]
    again = upgraded.json(case["command"].removeprefix("userbench "))
    (same,) = again["cases"]
    assert_kept(same, {key: case[key] for key in ("id", "status", "settings", "workload")})
    info = {
        key: about for key, about in saved["metric_info"].items() if about["case"] == case["id"]
    }
    assert_kept(again["metric_info"], info)
    assert again["name"] == suite
    assert set(saved) <= set(again)
    assert set(saved["environ"]) - {"tags"} <= set(again["environ"])
    assert set(case) <= set(same)
    assert set(case["processes"][0]) - {"rival_pid"} <= set(same["processes"][0])


@pytest.mark.parametrize("suite", ["cpu", "operators"])
def test_an_interrupted_run_is_resumed(upgraded, suite):
    (file,) = upgraded.folder.glob(f"interrupted*/{suite}/metrics-*.json")
    before = load(file)
    assert before["cases"][0]["status"] == "ok" != before["cases"][-1]["status"]
    after = upgraded.json(f"run {suite} --resume {file}")
    assert [case["status"] for case in after["cases"]] == ["ok"] * len(before["cases"])
    assert after["run_id"] == before["run_id"]
    assert_kept(after["cases"][0], before["cases"][0])
    assert_kept(after["metrics"], before["metrics"])


def test_a_shard_of_the_release_merges_with_one_of_today(upgraded):
    first, second = sorted(upgraded.folder.glob("shards/cpu/metrics-*.json"))
    assert load(first)["cases"] and load(second)["cases"]
    shard = "-t eval,train -b 1,2 --shard 2/2"
    upgraded(f"run cpu -m tiny.yaml --threads 1 {QUICK} {shard} --json today.json")
    merged = upgraded.json(f"merge {first} today.json")
    assert [case["id"] for case in merged["cases"]] == load(second)["shard"]["plan"]
    assert {case["status"] for case in merged["cases"]} == {"ok"}


def test_a_tuned_config_runs_with_its_settings(upgraded):
    summary = upgraded.json(f"run cpu -c tuned.yaml --worker {BIN}/userbench-worker {QUICK}")
    assert_kept(summary["cases"][0]["settings"], load(RECORDED / "files/tuning.json")["settings"])
    assert summary["environ"]["allocator"] == "pool"


def test_an_acknowledged_change_stays_so_and_its_series_goes_on(upgraded):
    worker = f"--worker {upgraded.scripted_worker().name} --env STEP_MS=60"
    before = upgraded.json("history nights")
    place = "--machine box --branch main --results nights"
    upgraded(f"run cpu -m tiny.yaml --threads 1 {QUICK} {worker} {place}")
    after = upgraded.json("history nights")
    # The one new series is the sustained time.
    assert (after["runs"], after["series"]) == (before["runs"] + 1, before["series"] + 1)
    (change,) = after["changes"]
    assert (change["acknowledged"], change["reason"]) == (True, "a wider head")

    # Without the policy the id is computed afresh, and must be the one that the release wrote.
    policy = upgraded.folder / "nights/policy.yaml"
    written = policy.read_text()
    policy.unlink()
    (change,) = upgraded.json("history nights", status=1)["changes"]
    assert change["id"] in written


def test_the_dashboard_takes_every_saved_result(upgraded):
    upgraded("report . -o site")
    page = (upgraded.folder / "site/index.html").read_text()
    for key in ("tiny-eval_p95", "matmul-8x16x4-float32-forward", "dispatch-empty_instructions"):
        assert key in page


def test_the_configs_plan_the_same_cases(userbench, sources):
    def cases(flags):
        planned = userbench.json(f"run {flags} --dryrun")["cases"]
        return [{key: case[key] for key in ("id", "settings", "workload")} for case in planned]

    configs = sources / "configs"
    models = ",".join(map(str, sorted(configs.glob("models/*.yaml"))))
    for shipped, copied in {
        "cpu -c nightly --threads 2": f"cpu -c {configs}/nightly.yaml --threads 2",
        "cpu -c smoke --threads 1 --filter '*-train'": f"cpu -c {configs}/smoke.yaml --threads 1",
        "operators -c operators.yaml --pass forward": f"operators -c {configs}/operators.yaml",
        "cpu -t eval,train --threads 1": f"cpu -m {models} -t eval,train --threads 1",
    }.items():
        recorded = PLANS[f"run {shipped} --dryrun --json -"]["output"]["cases"]
        today = {case["id"]: case for case in cases(copied)}
        for case in recorded:
            assert_kept(today[case["id"]], {key: case[key] for key in ("settings", "workload")})


def compile_example(userbench, sources, name):
    return compile_library(userbench.folder, (sources / f"examples/{name}.cpp").read_text())


@pytest.mark.parametrize("name", ["training_loop", "project/profile_matmul", "project/time_sort"])
@pytest.mark.slow
def test_an_example_program_compiles(userbench, sources, name):
    assert b"userbench" in compile_example(userbench, sources, name).read_bytes()


@pytest.mark.parametrize(
    ("name", "flags", "key"),
    [
        ("plugin", f"cpu -m gated_mlp --input 4x256 {QUICK}", "gated_mlp-eval_latency"),
        ("suite_plugin", "activations --budget 0.02", "silu_bandwidth"),
    ],
)
@pytest.mark.slow
def test_an_example_plugin_compiles_and_runs(userbench, sources, name, flags, key):
    plugin = compile_example(userbench, sources, name)
    assert userbench.json(f"run {flags} --plugin {plugin}")["metrics"][key] > 0


@pytest.mark.slow
def test_the_python_worker_trains_and_profiles_a_callable(userbench, sources):
    userbench.write("nets.py", "import torch\n\ndef bare():\n    return torch.nn.Linear(4, 3)\n")
    flags = f"--worker {sources}/scripts/python_worker.py -m nets:bare --input 5x4 -t train"
    summary = userbench.json(f"run cpu {flags} {QUICK} --profile-shapes")
    (case,) = summary["cases"]
    assert (case["id"], case["parameters"]) == ("nets.bare-train", 15)
    assert calls(case["profile"])["aten::linear"] == 3
    keys = {f"nets.bare-train_{name}" for name in ("latency", "throughput", "cmem")}
    assert keys <= set(summary["metrics"])


@pytest.mark.slow
def test_the_python_worker_computes_what_the_native_one_does(userbench, sources):
    flags = "-m resnet18 --dim image=32 --niter 1 --budget 0.1 --threshold 90000%"
    python = f"--control='--worker {sources}/scripts/python_worker.py'"
    result = userbench.json(f"ab {flags} --require-same-output {python}")
    assert result["control"]["environ"]["frontend"].startswith("Python 3")
    assert result["rows"][0]["pairs"]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("race", "The winner is"),
        ("ab", "tiny-eval_cmem"),
        ("bisection", "commit 2"),
        ("explanation", "tiny-eval"),
        ("serve", "capacity"),
        ("generate", "decode"),
        ("loader", "  19.5  "),
    ],
)
def test_a_study_of_the_second_release_is_read_whole_and_shown(userbench, name, words):
    file = STUDIES / f"{name}.json"
    assert userbench.json(f"show {file}") == load(file)
    assert words in userbench(f"show {file}").stdout


def test_the_dashboard_takes_the_second_releases_results(userbench):
    userbench(f"report {STUDIES} -o site")
    page = (userbench.folder / "site/index.html").read_text()
    for key in ("tiny-eval_capacity", "small_llama-eval_decode", "loader.make-eval_throughput"):
        assert key in page


@pytest.mark.slow
def test_a_metric_that_was_redefined_is_paired_and_alerts_only_for_a_real_change(userbench):
    userbench.write("loader.py", (STUDIES / "loader.py.txt").read_text())
    old = load(STUDIES / "loader.json")
    new = userbench.json(old["cases"][0]["command"].removeprefix("userbench ") + " --branch main")
    # The machine and its load are others, so this leaves only what the definitions make of the run.
    for key, info in new["metric_info"].items():
        if key in old["metrics"]:
            scale = old["metrics"][key] / info.get("former_value", new["metrics"][key])
            new["metrics"][key] *= scale
            info |= {"former_value": old["metrics"][key]} if "former_value" in info else {}
    memory, rate = "loader.make-eval_cmem", "loader.make-eval_throughput"
    assert new["metrics"][memory] > 2 * old["metrics"][memory]
    assert new["metrics"][rate] < 0.8 * old["metrics"][rate]

    def judge(status):
        userbench.write("new.json", json.dumps(new))
        write_as_nights(userbench, old, range(8))
        write_as_nights(userbench, new, range(8, 16))
        rows = userbench.json(f"compare {STUDIES}/loader.json new.json", status=status)["rows"]
        changes = userbench.json("history nights", status=status)["changes"]
        return {row["metric"]: row for row in rows}, [change["metric"] for change in changes]

    rows, changed = judge(status=0)
    for key in (memory, rate):
        assert (rows[key]["control"], rows[key]["treatment"]) == (
            old["metrics"][key],
            new["metrics"][key],
        )
    assert changed == []
    userbench(f"compare new.json {STUDIES}/loader.json")
    new["metrics"][memory] *= 2
    new["metric_info"][memory]["former_value"] *= 2
    assert judge(status=1)[1] == [memory]


def test_a_merged_run_keeps_the_definition_of_each_value(upgraded):
    merged = upgraded.json("merge shards")
    assert merged["schema_version"] == 2
    former = {info["quantity"] for info in merged["metric_info"].values() if info.get("former")}
    assert former == {"throughput", "cmem"}
