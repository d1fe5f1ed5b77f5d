"""A result in other tools' formats."""

import csv
import io
import json
import re
from xml.etree import ElementTree

import pytest
from nights import HOSTILE, write_night
from support import Userbench, shared_data

FORMATS = ["csv", "markdown", "junit", "google-benchmark", "github-smaller", "github-bigger"]
FORMATS += ["bencher", "pytorch-hud"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """A real run of two processes a case, in which one case fails."""
    userbench = Userbench(tmp_path_factory.mktemp("export"))
    userbench.model("broken", channels=4)
    userbench("run cpu -m tiny.yaml,broken.yaml --nwarmup 1 --niter 8 --repeats 2", status=3)
    metrics = userbench.summary()["metrics"]
    return userbench, {key.removeprefix("tiny-eval_"): value for key, value in metrics.items()}


def export(userbench, name, file="latest"):
    return userbench(f"export {file} --format {name}").stdout


def test_csv(run):
    userbench, metrics = run
    *measured, failed = csv.DictReader(io.StringIO(export(userbench, "csv")))
    assert [(float(row["value"]), row["unit"], row["better"]) for row in measured] == [
        (metrics["latency"], "ms", "lower"),
        (metrics["throughput"], "samples/s", "higher"),
        (metrics["cmem"], "GB", "lower"),
        (metrics["sustained"], "ms", "lower"),
    ]
    assert (failed["case"], failed["status"], failed["value"]) == ("broken-eval", "failed", "")
    assert "channels" in failed["error"]


def test_markdown_and_junit_show_the_failure(run):
    userbench, metrics = run
    assert "| `broken-eval` | failed |" in export(userbench, "markdown")
    suite = ElementTree.fromstring(export(userbench, "junit")).find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("2", "1")
    passed, failed = suite.findall("testcase")
    assert float(passed.get("time")) == pytest.approx(metrics["latency"] / 1e3, abs=1e-6)
    assert passed.find("failure") is None
    assert "channels" in failed.find("failure").get("message")


def test_google_benchmark_has_a_repetition_a_process_and_reads_back(run):
    userbench, metrics = run
    userbench("export latest --format google-benchmark -o out/gb.json")
    first, second, failed = json.loads((userbench.folder / "out/gb.json").read_text())["benchmarks"]
    assert (first["name"], first["time_unit"], second["repetition_index"]) == ("tiny-eval", "ns", 1)
    assert (first["real_time"] + second["real_time"]) / 2 == pytest.approx(metrics["latency"] * 1e6)
    assert failed["error_occurred"]
    again = json.loads(export(userbench, "github-smaller", "out/gb.json"))
    assert again[0]["value"] == pytest.approx(metrics["latency"])


def test_github_gets_a_file_for_each_direction(run):
    userbench, metrics = run
    directions = {"smaller": ["latency", "cmem", "sustained"], "bigger": ["throughput"]}
    for name, expected in directions.items():
        done = userbench(f"export latest --format github-{name}")
        assert [(entry["name"], entry["value"]) for entry in json.loads(done.stdout)] == [
            (f"tiny-eval_{key}", metrics[key]) for key in expected
        ]
        assert "broken-eval: failed" in done.stderr


def test_bencher_gets_nanoseconds(run):
    userbench, metrics = run
    (measures,) = json.loads(export(userbench, "bencher")).values()
    latency = measures.pop("latency")
    assert latency["value"] == pytest.approx(metrics["latency"] * 1e6)
    assert latency["lower_value"] <= latency["value"] <= latency["upper_value"]
    assert measures == {
        "throughput": {"value": metrics["throughput"]},
        "cmem (GB)": {"value": metrics["cmem"]},
        "sustained (ns)": {"value": pytest.approx(metrics["sustained"] * 1e6)},
    }


def test_pytorch_hud_gets_a_line_for_each_metric(run):
    userbench, metrics = run
    *measured, failed = records = list(
        map(json.loads, export(userbench, "pytorch-hud").splitlines())
    )
    values = {record["metric"]["name"]: record["metric"]["benchmark_values"] for record in measured}
    assert values == {name: [value] for name, value in metrics.items()}
    assert (measured[0]["model"]["name"], measured[0]["benchmark"]["mode"]) == ("tiny", "inference")
    assert failed["metric"]["extra_info"]["benchmark_values"] == "failed"
    extras = [part["extra_info"] for record in records for part in record.values()]
    assert {type(value) for extra in extras for value in extra.values()} == {str}


def test_other_tools_units_are_converted(userbench):
    optim = {"name": "optim", "environ": {}, "metrics": {"net, Adam, cpu, default": 0.25}}
    userbench.write("optim.json", json.dumps(optim))
    (measures,) = json.loads(export(userbench, "bencher", "optim.json")).values()
    assert measures == {"latency": {"value": 0.25e9}}
    for name in FORMATS:
        file = shared_data("torchbench/same-code/metrics-20261225030124.json")
        assert "resnet50" in export(userbench, name, file)


def test_names_stay_text(userbench):
    long = "é" * 2000
    cases = {
        HOSTILE: 5,
        "@x": {"status": "failed", "error": " -1\uffff]]>"},
        long: 1,
        long + "2": 2,
    }
    file = write_night(userbench, 0, cases, machine="+cmd")
    rows = list(csv.reader(io.StringIO(export(userbench, "csv", file))))
    assert {len(row) for row in rows} == {10}
    assert not [cell for row in rows for cell in row if cell.strip().startswith(tuple("=+-@"))]
    assert rows[1][0].startswith("'=1+1</script>")
    suites = ElementTree.fromstring(export(userbench, "junit", file))
    names = [case.get("name") for case in suites.iter("testcase")]
    assert names[0] == HOSTILE.replace("\x1b", "?") + "-eval"
    assert not set("<@") & set(re.sub("`[^`\n]*`", "", export(userbench, "markdown", file)))
    benchmarks = json.loads(export(userbench, "bencher", file))
    assert len(benchmarks) == 3
    assert max(len(name.encode()) for name in benchmarks) <= 1024


def test_a_comparison_exports_its_verdicts(userbench):
    before, after = (write_night(userbench, night, {"a": 5 + night, "b": 5}) for night in (0, 1))
    userbench(f"compare {before} {after} --json c.json", status=1)
    suite = ElementTree.fromstring(export(userbench, "junit", "c.json"))[0]
    assert [case.find("failure") is not None for case in suite] == [True, False]
    assert "Verdict: regressed" in export(userbench, "markdown", "c.json")
    assert "markdown or junit" in userbench("export c.json --format csv", status=2).stderr


def test_mistakes(userbench):
    file = write_night(userbench, 0, {"a": 5})
    for arguments, message in {
        f"{file}": "give --format",
        f"{file} --format benchr": "did you mean 'bencher'",
        f"{file} --format csv -o {file}": "which this command reads",
        "tree --format csv": "latest --results tree",
        "none.json --format csv": "No such file",
    }.items():
        assert message in userbench(f"export {arguments}", status=2).stderr


def test_junit_has_only_the_elements_that_jenkins_allows(run):
    userbench, _ = run
    suite = ElementTree.fromstring(export(userbench, "junit")).find("testsuite")
    assert [child.tag for child in suite] == ["properties", "testcase", "testcase"]
    assert {child.tag for case in suite.iter("testcase") for child in case} == {
        "failure",
        "system-out",
    }
    assert "tiny-eval_latency" in [entry.get("name") for entry in suite.iter("property")]


def test_torchbench_gets_folders_of_nothing_but_json(run):
    userbench, metrics = run
    assert "-o" in userbench("export latest --format torchbench", status=2).stderr
    userbench("export latest --format torchbench -o theirs")
    (file,) = userbench.folder.glob("theirs/*/*")
    assert file.parent.name == "tiny-eval"
    assert json.loads(file.read_text())["metrics"] == {
        "latency": metrics["latency"],
        "throughput": metrics["throughput"],
        "cpu_peak_mem": metrics["cmem"],
    }


def test_google_benchmarks_hosts_stay_apart_and_its_counters_are_kept(userbench):
    for day in range(1, 13):
        host, ns = ("fast", 100) if day < 7 else ("slow", 200)
        entry = {"name": "BM_a", "run_type": "iteration", "real_time": ns, "time_unit": "ns"}
        context = {"date": f"2026-01-{day:02}T00:00:00+00:00", "host_name": host}
        document = {"context": context, "benchmarks": [entry | {"misses": 3 * ns}]}
        userbench.write(f"tree/{day}.json", json.dumps(document))
    assert userbench.json("history tree")["changes"] == []
    rows = userbench.json("compare tree/1.json tree/12.json", status=None)["rows"]
    (misses,) = (row for row in rows if "misses" in row["metric"])
    assert (misses["ratio"], misses["report_only"]) == (2, True)
