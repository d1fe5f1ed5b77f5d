"""Made-up results, for histories longer than a test could measure."""

import json
import math
import random
from datetime import UTC, datetime, timedelta

HOSTILE = (
    '=1+1</script><img src=x onerror="document.title=\'broken\'">|`@a`,"q"\\ &amp;\u2028\x1b[2J'
)


def time_of(night):
    return datetime(2026, 1, 1, 2, tzinfo=UTC) + timedelta(days=night)


def file_of(night):
    return f"metrics-{time_of(night):%Y%m%d%H%M%S}.json"


def commit_of(night):
    return f"{0xC0FFEE00 + int(night):x}" * 5


def noisy(levels, deviation=0.01, seed=0):
    chance = random.Random(seed)
    return [level * math.exp(chance.gauss(0, deviation)) for level in levels]


def summary(night, cases, **environ):
    """`cases` maps a model to its latency, or to its case's entries with "ms" among them."""
    facts = {"timestamp": f"{time_of(night):%FT%TZ}", "commit": commit_of(night)}
    facts |= {"machine": "box", "branch": "main", "pytorch_version": "2.13.0"} | environ
    document = {"name": "cpu", "schema_version": 1, "run_id": json.dumps(facts), "environ": facts}
    document |= {"metrics": {}, "cases": []}
    for model, entries in cases.items():
        entries = dict(entries) if isinstance(entries, dict) else {"ms": entries}
        settings = {"model": model, "test": "eval", "batch_size": 1, **entries.pop("settings", {})}
        case = {"id": f"{model}-eval", "status": "ok", "command": f"userbench run cpu -m {model}"}
        case |= {"settings": settings, **entries}
        if ms := case.pop("ms", None):
            key = case["id"]
            document["metrics"] |= {f"{key}_latency": ms, f"{key}_throughput": 1e3 / ms}
            case["processes"] = [{"steps_ms": [ms * share for share in (1, 0.998, 1, 1.002, 1)]}]
        document["cases"].append(case)
    return document


def profile(**self_ms):
    rows = [
        {"name": name, "calls": 2, "self_us": 2e3 * ms, "total_us": 2e3 * ms}
        for name, ms in self_ms.items()
    ]
    return {"steps": [0, 1], "rows": rows}


def write_night(userbench, night, cases, folder="tree/cpu", **environ):
    document = summary(night, cases, **environ)
    return userbench.write(f"{folder}/{file_of(night)}", json.dumps(document))


def write_nights(userbench, latencies, model="a", **options):
    for night, ms in enumerate(latencies):
        write_night(userbench, night, {model: ms}, **options)


def write_as_nights(userbench, saved, nights):
    """Copies a real run into the folder "nights", once for each of those nights."""
    for night in nights:
        environ = saved["environ"] | {"timestamp": f"{time_of(night):%FT%TZ}", "machine": "box"}
        document = saved | {"run_id": str(night), "environ": environ}
        userbench.write(f"nights/cpu/{file_of(night)}", json.dumps(document))
