"""A suite with two series of its own works with every command. It is the folder `sorting`."""

import csv
import io
import json
import shlex
import statistics
import subprocess
from pathlib import Path

import jsonschema
import pytest
from selenium.webdriver.common.by import By
from support import BIN, ROOT, browser, load, wait_until

KEYS = ["sort_comparisons", "sort_yield"]


@pytest.fixture
def sorting(userbench):
    """Runs the programs that have the suite."""

    def run(arguments, status=0):
        command = [BIN.parent / "with-sorting/bin/userbench", *shlex.split(arguments)]
        done = subprocess.run(command, cwd=userbench.folder, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return run


def verdicts(done):
    rows = json.loads(done.stdout)["rows"]
    return [(row["metric"], row["verdict"], row["report_only"]) for row in rows]


def test_the_suite_takes_under_a_hundred_lines():
    files = list(Path(__file__).with_name("sorting").iterdir())
    assert 0 < sum(len(file.read_text().splitlines()) for file in files) < 100


def test_a_run_saves_and_shows_both_series(userbench, sorting):
    table = sorting("run sorting --repeats 2 --json run.json").stdout
    result = load(userbench.folder / "run.json")
    jsonschema.validate(result, load(ROOT / "docs/results.schema.json"))
    assert list(result["metrics"]) == KEYS
    assert result["metric_info"]["sort_yield"] == {
        "case": "sort",
        "quantity": "yield",
        "unit": "items/call",
        "better": "higher",
    }
    (case,) = result["cases"]
    counts = case["processes"][1]["series"][0]["samples"]
    assert len(counts) == 20
    assert result["metrics"]["sort_comparisons"] == statistics.median(counts)
    assert "comparisons" in table
    assert "items/call" in table
    assert userbench("show run.json").stdout == table
    again = sorting(case["command"].removeprefix("userbench") + " --json -").stdout
    in_process = sorting("run sorting --in-process --json -").stdout
    assert json.loads(again)["metrics"] == json.loads(in_process)["metrics"] == result["metrics"]


def test_compare_judges_each_in_its_own_direction(userbench, sorting):
    sorting("run sorting --json small.json")
    sorting("run sorting --size 100000 --json large.json")
    worse = verdicts(userbench("compare small.json large.json --json -", status=1))
    assert worse == [(key, "regressed", False) for key in KEYS]
    better = verdicts(userbench("compare large.json small.json --json -"))
    assert better == [(key, "improved", False) for key in KEYS]


@pytest.mark.slow
def test_ab_shows_both_and_counts_the_second_only_when_asked(sorting):
    command = "ab --suite sorting --treatment='--size 4000' --json -"
    shown = verdicts(sorting(command, status=1))
    assert shown == [(KEYS[0], "regressed", False), (KEYS[1], "regressed", True)]
    counted = verdicts(sorting(f"{command} --metrics yield", status=1))
    assert counted == [(key, "regressed", False) for key in KEYS]
    (row,) = json.loads(sorting(f"{command} --metrics yeild", status=3).stdout)["rows"]
    assert "no series 'yeild'; did you mean 'yield'?" in row["note"]


def test_every_export_has_both(userbench, sorting):
    sorting("run sorting --json run.json")
    metrics = load(userbench.folder / "run.json")["metrics"]

    def exported(name):
        return userbench(f"export run.json --format {name}").stdout

    rows = csv.DictReader(io.StringIO(exported("csv")))
    assert {row["metric"]: float(row["value"]) for row in rows} == metrics
    for name, key in zip(["github-smaller", "github-bigger"], KEYS, strict=True):
        (entry,) = json.loads(exported(name))
        assert (entry["name"], entry["value"]) == (key, metrics[key])
    (entry,) = json.loads(exported("google-benchmark"))["benchmarks"]
    assert [entry["comparisons"], entry["yield"]] == list(metrics.values())
    assert "real_time" not in entry
    measures = json.loads(exported("bencher"))["sort"]
    assert list(measures) == ["comparisons (calls)", "yield (items/call)"]
    records = [json.loads(line)["metric"] for line in exported("pytorch-hud").splitlines()]
    assert [record["benchmark_values"][0] for record in records] == list(metrics.values())
    for name in ("markdown", "junit"):
        assert [key for key in KEYS if key not in exported(name)] == []


@pytest.mark.slow
def test_history_and_the_dashboard_find_a_change_in_both(userbench, sorting):
    runs = [json.loads(sorting(f"run sorting --size {n} --json -").stdout) for n in (1000, 9000)]
    for day in range(1, 21):
        run = runs[day > 12] | {"run_id": str(day)}
        run["environ"]["timestamp"] = f"2026-01-{day:02}T02:00:00Z"
        userbench.write(f"nights/sorting/metrics-202601{day:02}020000.json", json.dumps(run))
    changes = userbench.json("history nights", status=1)["changes"]
    assert [(change["metric"], change["kind"], change["time"][:10]) for change in changes] == [
        (key, "regressed", "2026-01-13") for key in KEYS
    ]

    userbench("report nights -o site")
    with browser() as page:
        page.get((userbench.folder / "site/index.html").as_uri())
        wait_until(lambda: all(key in page.find_element(By.TAG_NAME, "main").text for key in KEYS))
        assert [entry for entry in page.get_log("browser") if entry["level"] == "SEVERE"] == []
