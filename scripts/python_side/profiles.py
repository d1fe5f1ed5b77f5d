"""Records steps with torch.profiler. userbench makes the tables from its trace."""

import gzip
import json
import tempfile
from pathlib import Path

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

    def trace(self) -> bytes:
        """The events of all the recorded steps, as one Chrome trace."""
        events = []
        with tempfile.TemporaryDirectory() as folder:
            draft = Path(folder) / "draft"
            for profiler in self.profilers:
                profiler.export_chrome_trace(str(draft))
                events += json.loads(draft.read_text())["traceEvents"]
        trace = {"schema_version": 1, "distributedInfo": {"rank": 0}, "traceEvents": events}
        return json.dumps(trace).encode()


def save_trace(text: bytes, path: Path) -> None:
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder) / "draft"
        draft.write_bytes(gzip.compress(text) if path.suffix == ".gz" else text)
        draft.replace(path)
