"""Answers the requests of docs/protocol.md."""

import ctypes
import math
import os
import platform
import re
import resource
import tempfile
import time
from pathlib import Path
from typing import Any

import torch

from python_side.profiles import Recordings, save_trace
from python_side.steps import ModelSteps, tensors_in

PROTOCOL = 1
OUTPUT_SAMPLE_SIZE = 4096
NATIVE_ONLY_RECORDS = ("memory", "stack_depth")

Message = dict[str, Any]


def ms_since(start_ns: int) -> float:
    return (time.perf_counter_ns() - start_ns) / 1e6


def peak_resident_bytes() -> int | None:
    found = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(found[1]) * 1024 if found else None


def usage_so_far() -> dict[str, float]:
    counted = resource.getrusage(resource.RUSAGE_SELF)
    return {
        "page_faults": counted.ru_minflt + counted.ru_majflt,
        "major_page_faults": counted.ru_majflt,
        "voluntary_context_switches": counted.ru_nvcsw,
        "involuntary_context_switches": counted.ru_nivcsw,
        "user_ms": counted.ru_utime * 1e3,
        "system_ms": counted.ru_stime * 1e3,
    }


def take_up_allocator() -> str:
    """Names the active one. A malloc is only ever mapped by being preloaded, and is then in use."""
    if os.environ["USERBENCH_ALLOCATOR"] == "pool":
        ctypes.CDLL(os.environ["USERBENCH_POOL_LIBRARY"])
        return "pool"
    found = re.search(r"/lib(jemalloc|tcmalloc)[^/]*\.so", Path("/proc/self/maps").read_text())
    return found[1] if found else "system"


def sample_of(tensor: torch.Tensor, most: int) -> Message:
    stride = max(1, math.ceil(tensor.numel() / most))
    values = tensor.detach().flatten()[::stride].double().tolist()
    return {
        "shape": list(tensor.shape),
        "values": [v if math.isfinite(v) else None for v in values],
    }


class Session:
    model: ModelSteps

    def __init__(self) -> None:
        self.recordings = Recordings()
        self.steps_run = 0
        self.has_recorded = False
        self.left_out: list[str] = []
        # A file with no name leaves nothing behind, however this process ends.
        self.unnamed = tempfile.TemporaryFile()  # noqa: SIM115
        self.events_file = Path(f"/proc/{os.getpid()}/fd/{self.unnamed.fileno()}")

    def answer(self, request: Message) -> Message:
        handlers = {
            "describe": self.describe,
            "load": self.load,
            "step": self.step,
            "profile": self.profile,
            "outputs": self.outputs,
        }
        if request["op"] not in handlers:
            raise NotImplementedError(f"this worker does not know the request '{request['op']}'")
        return handlers[request["op"]](request)

    def describe(self, _: Message) -> Message:
        environ = {
            "frontend": f"Python {platform.python_version()}",
            "pytorch_version": str(torch.__version__),
            "pytorch_git_version": torch.version.git_version,
            "pytorch_cpu_capability": torch.backends.cpu.get_cpu_capability(),
        }
        # Only when asked for: its presence tells readers that variables are listed too.
        if "USERBENCH_ALLOCATOR" in os.environ:
            environ["allocator"] = take_up_allocator()
        return {"protocol": PROTOCOL, "pid": os.getpid(), "environ": environ}

    def load(self, request: Message) -> Message:
        torch.set_num_threads(request["settings"]["threads"])
        start = time.perf_counter_ns()
        self.model = ModelSteps(request["definition"], request["settings"])
        return {"load_ms": ms_since(start), "parameters": self.model.parameter_count()}

    def step(self, request: Message) -> Message:
        indexes = range(self.steps_run, self.steps_run + request["count"])
        self.steps_run = indexes.stop
        if request.get("record"):
            self.has_recorded = True
            self.left_out = [key for key in NATIVE_ONLY_RECORDS if request.get(key)]
            start = time.perf_counter_ns()
            needs_shapes = request.get("shapes", False) or request.get("flops", False)
            self.recordings.record(self.model, indexes, needs_shapes)
            return {"steps_ms": [ms_since(start) / len(indexes)] * len(indexes)}
        steps_ms = []
        before = usage_so_far()
        for _ in indexes:
            start = time.perf_counter_ns()
            self.model.step()
            steps_ms.append(ms_since(start))
        usage = {key: now - before[key] for key, now in usage_so_far().items()}
        # torch.profiler's memory cannot be told from the model's afterwards.
        peak = None if self.has_recorded else peak_resident_bytes()
        return {"steps_ms": steps_ms, "peak_rss_bytes": peak, "usage": usage}

    def profile(self, request: Message) -> Message:
        recordings, self.recordings = self.recordings, Recordings()
        trace = recordings.trace()
        self.events_file.write_bytes(trace)
        profile = {
            "steps": recordings.steps,
            "rows": [],
            "events_file": str(self.events_file),
            "module_note": "The Python worker records no modules.",
            "notes": [f"The Python worker does not record {key}." for key in self.left_out],
        }
        try:
            if request.get("trace"):
                save_trace(trace, Path(request["trace"]))
        except OSError as error:
            profile["trace_error"] = str(error)
        return profile

    def outputs(self, request: Message) -> Message:
        most = request.get("most", OUTPUT_SAMPLE_SIZE)
        return {"outputs": [sample_of(tensor, most) for tensor in tensors_in(self.model.output)]}
