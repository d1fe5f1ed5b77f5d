"""Records steps with torch.profiler, and reports them in userbench's forms."""

import gzip
import json
import tempfile
from pathlib import Path
from typing import Any

import torch

from python_side.steps import ModelSteps


class Recordings:
    """A profiler for each request, so that none is running between recorded steps."""

    def __init__(self) -> None:
        self.profilers: list[torch.profiler.profile] = []
        self.steps: list[int] = []

    def record(self, model: ModelSteps, indexes: range, shapes: bool) -> None:
        with torch.profiler.profile(record_shapes=shapes) as profiler:
            for index in indexes:
                with torch.profiler.record_function(f"ProfilerStep#{index}"):
                    model.step(labelled=True)
        self.profilers.append(profiler)
        self.steps += indexes

    def profile(self) -> dict[str, Any]:
        rows: dict[tuple[str, str | None], dict[str, Any]] = {}
        for profiler in self.profilers:
            for average in profiler.key_averages(group_by_input_shape=profiler.record_shapes):
                shapes = str(average.input_shapes or []) if profiler.record_shapes else None
                empty = {
                    "name": average.key,
                    "calls": 0,
                    "self_us": 0,
                    "total_us": 0,
                    "shapes": shapes,
                }
                row = rows.setdefault((average.key, shapes), empty)
                row["calls"] += average.count
                row["self_us"] += max(0, average.self_cpu_time_total)
                row["total_us"] += average.cpu_time_total
        events = sum(row["calls"] for row in rows.values())
        return {"steps": self.steps, "events": events, "rows": list(rows.values())}

    def write_trace(self, path: Path) -> None:
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            draft = Path(folder) / "draft"
            events = []
            for profiler in self.profilers:
                profiler.export_chrome_trace(str(draft))
                events += json.loads(draft.read_text())["traceEvents"]
            trace = {"schema_version": 1, "distributedInfo": {"rank": 0}, "traceEvents": events}
            text = json.dumps(trace).encode()
            draft.write_bytes(gzip.compress(text) if path.suffix == ".gz" else text)
            draft.replace(path)
