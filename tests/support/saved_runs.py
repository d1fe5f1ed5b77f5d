"""Made-up results for `compare`, and a way to run it on them."""

import json
import shutil


def summary(run_id, cases, **environ):
    """`cases` maps an id to its latency, or to its entries with "ms" among them."""
    document = {"name": "cpu", "schema_version": 1, "run_id": run_id, "environ": environ}
    document |= {"metrics": {}, "cases": []}
    for case_id, entries in cases.items():
        entries = dict(entries) if isinstance(entries, dict) else {"ms": entries}
        model, test = case_id.split("-")[:2]
        settings = {"model": model, "test": test, "batch_size": 1, **entries.pop("settings", {})}
        if "ms" in entries:
            ms = entries.pop("ms")
            document["metrics"] |= {f"{case_id}_latency": ms, f"{case_id}_throughput": 1e3 / ms}
        document["cases"].append({"id": case_id, "status": "ok", "settings": settings, **entries})
    return document


def torchbench(metrics, name="cpu"):
    return {"name": name, "environ": {"pytorch_git_version": "abc"}, "metrics": metrics}


def compare(userbench, control, treatment, flags="", status=0):
    """A list of documents is a folder of runs."""
    names = []
    for name, side in (("control", control), ("treatment", treatment)):
        shutil.rmtree(userbench.folder / name, ignore_errors=True)
        for index, document in enumerate(side if isinstance(side, list) else [side]):
            userbench.write(f"{name}/{index:02}.json", json.dumps(document))
        names.append(name if isinstance(side, list) else f"{name}/00.json")
    result = userbench.json(f"compare {' '.join(names)} {flags}", status=status)
    return result | {"rows": {row["metric"]: row for row in result["rows"]}}


def verdicts(result):
    return {metric: row["verdict"] for metric, row in result["rows"].items()}
