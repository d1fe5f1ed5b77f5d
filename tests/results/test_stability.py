"""What docs/stability.md promises."""

import json
import re

import jsonschema
import pytest
from support import QUICK, ROOT, load

SCHEMA = load(ROOT / "docs/results.schema.json")
VERSION = SCHEMA["$defs"]["version"]["const"]
FIXTURES = ROOT / "tests/fixtures"
PROMISES = (ROOT / "docs/stability.md").read_text()


def validate(document, part="summary"):
    jsonschema.validate(document, SCHEMA | {"$ref": f"#/$defs/{part}"})


@pytest.mark.slow
def test_every_file_of_a_run_fits_the_schema(userbench):
    userbench.model("broken", channels=1)
    record = "--profile-memory --profile-flops --profile-stack --group-by module"
    userbench(f"run cpu -m tiny.yaml,broken.yaml -t train {QUICK} {record} --tag a=1", status=3)
    assert userbench.summary()["schema_version"] == VERSION
    validate(userbench.summary())
    folder = userbench.case_folder("tiny-train")
    validate(load(folder / "profile.json"), "profile")
    validate(load(next(folder.glob("metrics-*.json"))), "process_file")
    validate(userbench.json(f"trace table {folder}/trace/trace.json --group-by thread"), "profile")
    validate(userbench.json("compare latest latest", status=3), "comparison")


@pytest.mark.parametrize("suite", ["operators", "optim", "instruction_count"])
def test_the_plan_of_every_suite_fits_the_schema(userbench, suite):
    validate(userbench.json(f"run {suite} --dryrun"))


def test_plans_shards_and_merges_fit_the_schema(userbench):
    command = userbench.scripted_run("a", "b", "c") + " --output-iter-metrics"
    validate(userbench.json(f"{command} --dryrun"))
    for index in (1, 2):
        validate(userbench.json(f"{command} --shard {index}/2 --results parts"))
    validate(userbench.json("merge parts"))


@pytest.mark.parametrize(
    ("right", "wrong"), [('"ok"', '"fine"'), ('"run_id"', '"id"'), ('"lower"', "1")]
)
def test_the_schema_refuses_a_damaged_summary(right, wrong):
    text = (FIXTURES / f"schema-{VERSION}/summary.json").read_text()
    validate(json.loads(text))
    with pytest.raises(jsonschema.ValidationError):
        validate(json.loads(text.replace(right, wrong)))


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_a_result_of_every_version_loads(userbench, version):
    folder = FIXTURES / f"schema-{version}"
    file = folder / "summary.json"
    saved = load(file)
    assert saved["schema_version"] == version
    read = userbench.json(f"show {file}")
    assert read["metrics"] == saved["metrics"]
    for ours, theirs in zip(read["cases"], saved["cases"], strict=True):
        assert ours["processes"][0]["steps_ms"] == theirs["processes"][0]["steps_ms"]
        assert ours["profile"]["rows"] == theirs["profile"]["rows"]
    assert {row["ratio"] for row in userbench.json(f"compare {file} {file}")["rows"]} == {1}
    assert userbench.json(f"history {folder}")["runs"] == 1
    verdict = load(folder / "comparison.json")["verdict"]
    assert f"Verdict: {verdict}" in userbench(f"show {folder}/comparison.json").stdout


@pytest.mark.parametrize(
    "command",
    ["show F", "compare F F", "export F --format csv", "merge F", "history tree", "report tree"],
)
def test_a_newer_version_is_refused_by_name_whatever_its_keys(userbench, command):
    userbench.write("tree/new.json", json.dumps({"schema_version": VERSION + 1, "run_id": "a"}))
    message = userbench(command.replace("F", "tree/new.json"), status=2).stderr
    assert f"tree/new.json: has schema version {VERSION + 1}" in message
    assert f"reads up to {VERSION}; upgrade it" in message


def test_unknown_keys_are_ignored(userbench):
    file = FIXTURES / f"schema-{VERSION}/summary.json"
    later = load(file) | {"later": {"later_ms": "soon"}}
    later["cases"][0]["later"] = [1]
    userbench.write("later.json", json.dumps(later))
    validate(later)
    assert userbench("show later.json").stdout == userbench(f"show {file}").stdout


def test_the_page_names_every_command_and_public_header(userbench):
    listing = userbench("--help").stdout.partition("Commands:")[2].partition("\n\n")[0]
    commands = re.findall(r"(?m)^  (\w+)", listing)
    headers = [path.name for path in (ROOT / "harness/library/include/userbench").iterdir()]
    assert "run" in commands
    assert [name for name in commands + headers if f"`{name}`" not in PROMISES] == []
