"""A run with many cases does not rewrite its summary after each, and still loses none."""

import json
import sys

import pytest
from support import QUICK, load, wait_until

# With six threads it hangs until the file "healed" exists. One case makes the report large.
MEASURING_WORKER = """\
import json, os, time
for line in os.fdopen(3):
    request = json.loads(line)
    if request["op"] == "quit":
        os._exit(int("CRASH" in os.environ))
    reply = {"protocol": 1, "pid": os.getpid()}
    if request["op"] == "measure":
        if request["settings"]["threads"] == 6 and not os.path.exists("healed"):
            open("hanging", "w").close()
            time.sleep(600)
        entry = {"name": request["method"]["name"], "label": "x" * 300_000}
        native = json.dumps({"context": {}, "benchmarks": [entry]})
        reply = {"runs_per_step": 1, "steps_ms": [1, 1], "native": native}
    with open(4, "w", closefd=False) as replies:
        print(json.dumps(reply), file=replies)
"""


@pytest.mark.slow
def test_a_killed_large_run_keeps_every_finished_case(userbench):
    # Thousands of pending cases make the summary large. Only those before the hang take any time.
    for name in ("quick", "hangs", "later"):
        userbench.model(name)
    sizes = {"quick": 30, "hangs": 1, "later": 3000}
    models = "".join(
        f"  {name}.yaml: {{batch_size: {list(range(1, count + 1))}}}\n"
        for name, count in sizes.items()
    )
    userbench.write("large.yaml", f"nwarmup: 0\nniter: 1\nmodels:\n{models}")
    run = userbench.start(f"run cpu -c large.yaml --worker {userbench.scripted_worker()}")
    wait_until(lambda: list(userbench.folder.glob("results/cpu/*/hangs-*")))
    run.kill()
    run.wait()

    (summary,) = userbench.summaries()
    result = userbench.json(f"show {summary}")
    assert [case["status"] for case in result["cases"]] == ["ok"] * 30 + ["pending"] * 3001
    assert len(result["metrics"]) == 3 * 30
    assert userbench.json("history results", status=3)["series"] == 3 * 30

    (userbench.folder / "link.json").symlink_to(summary)
    assert userbench.json("show link.json")["metrics"] == result["metrics"]

    userbench.write("healed", "")
    resumed = userbench("run cpu --resume latest --skip 'later*'", status=3)
    assert "1 of its 3031 cases to run" in resumed.stderr
    assert userbench.statuses() == ["ok"] * 31 + ["pending"] * 3000
    assert list(userbench.folder.glob("results/cpu/*.journal")) == []


def test_a_damaged_or_stale_journal_hides_nothing(userbench):
    whole = userbench.json(f"run cpu -m tiny.yaml {QUICK} --worker {userbench.scripted_worker()}")
    (case,) = whole["cases"]
    pending = {"cases": [{"id": case["id"], "status": "pending"}], "metrics": {}, "metric_info": {}}
    userbench.write("run.json", json.dumps(whole | pending))
    line = json.dumps(whole | {"case": case})
    userbench.write("run.json.journal", f"\0\0\0\n{line}\n{line[:40]}")
    shown = userbench("show run.json --json -")
    assert json.loads(shown.stdout)["metrics"] == whole["metrics"]
    assert "skipped a damaged line of run.json.journal" in shown.stderr

    userbench.write("run.json", '{"name": "cpu", "metrics": {"other_latency": 1}}')
    assert userbench.json("show run.json")["metrics"] == {"other_latency": 1}


def measuring(userbench, threads):
    userbench.write("worker", f"#!{sys.executable} -S\n{MEASURING_WORKER}").chmod(0o755)
    return f"run operators --shape matmul=2x2x2 --pass forward --threads {threads} --worker worker"


def test_a_resumed_run_has_every_case_in_google_benchmarks_json(userbench):
    run = userbench.start(f"{measuring(userbench, '1,2,3,4,5,6')} --benchmark_out=out.json")
    wait_until((userbench.folder / "hanging").exists)
    run.kill()
    run.wait()
    userbench.write("healed", "")
    cases = userbench.json("run operators --resume latest")["cases"]
    entries = load(userbench.folder / "out.json")["benchmarks"]
    assert [entry["name"] for entry in entries] == [case["id"] for case in cases]
    assert [entry["family_index"] for entry in entries] == list(range(6))


def test_a_microbenchmark_whose_worker_crashes_as_it_ends_has_no_metrics(userbench):
    result = userbench.json(f"{measuring(userbench, 1)} --env CRASH=1", status=3)
    assert (result["cases"][0]["status"], result["metrics"]) == ("failed", {})
