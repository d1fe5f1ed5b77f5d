"""All that waits for a GPU, or asks it anything. Without one, there is no such object."""

import contextlib
import itertools
import time
from collections.abc import Callable
from typing import Any

import torch

from userbench_engine import Message
from userbench_engine.errors import UsageError
from userbench_engine.nvml import GpuSensors

# The energy counter moves ten times a second, and takes milliseconds to read.
SECONDS_BETWEEN_READINGS = 1.0
# Another side's turn fits in a longer pause between two requests, and would use energy too.
LONGEST_PAUSE_S = 0.01


class Gpu:
    def __init__(self, index: int) -> None:
        self.index = index
        self.properties = torch.cuda.get_device_properties(index)
        self.sensors = GpuSensors(str(getattr(self.properties, "uuid", "")))
        self.read_at_s = self.idle_since_s = 0.0
        # The counter at the last reading, if only our steps have run since, and their number.
        self.joules: float | None = None
        self.steps = 0

    @staticmethod
    def named(name: str) -> "Gpu":
        if not torch.cuda.is_available():
            cause = "finds no GPU" if torch.version.cuda else "was built without CUDA"
            raise UsageError(
                f"PyTorch {torch.__version__} {cause}; name one that can use a GPU with --python, "
                "or measure on the CPU"
            )
        index, count = int(name.partition(":")[2] or 0), torch.cuda.device_count()
        if index >= count:
            raise UsageError(f"there is no {name}; choose from cuda:0 to cuda:{count - 1}")
        torch.cuda.set_device(index)
        return Gpu(index)

    @staticmethod
    def in_use() -> "Gpu | None":
        """Returns the one on which the user's own code has put the most."""
        if not torch.cuda.is_initialized():
            return None
        held = [torch.cuda.max_memory_allocated(x) for x in range(torch.cuda.device_count())]
        return Gpu(held.index(max(held))) if any(held) else None

    def settings(self) -> Message:
        return {
            "device": f"cuda:{self.index}" if self.index else "cuda",
            "gpu": self.properties.name,
        }

    def peak_bytes(self) -> int:
        return torch.cuda.max_memory_allocated(self.index)

    def wait(self) -> None:
        torch.cuda.synchronize(self.index)

    def mark(self) -> Any:
        """Returns what can tell later when the work that is queued now was done."""
        event = torch.cuda.Event(enable_timing=True)
        event.record(torch.cuda.current_stream(self.index))
        return event

    def begin_steps(self) -> None:
        if time.monotonic() - self.idle_since_s > LONGEST_PAUSE_S:
            self.joules = None
        elif self.joules is None:
            self.joules, self.steps = self.sensors.joules(), 0
            self.read_at_s = time.monotonic()

    def end_steps(self, count: int) -> tuple[list[Message], list[str]]:
        """Returns the series and the notes of the steps since begin_steps()."""
        peak = self.peak_bytes() / 1e9
        series, notes = [{"name": "gmem", "unit": "GB", "samples": [peak]}], []
        self.steps += count
        if time.monotonic() - self.read_at_s >= SECONDS_BETWEEN_READINGS:
            before, self.joules = (
                self.joules,
                None if self.joules is None else self.sensors.joules(),
            )
            if before is not None and self.joules is not None:
                energy = (self.joules - before) / self.steps
                series.append({"name": "energy", "unit": "J", "samples": [energy]})
            notes = self.sensors.disturbances()
            self.read_at_s, self.steps = time.monotonic(), 0
        self.idle_since_s = time.monotonic()
        return series, notes

    def limits(self) -> Message | None:
        """Measures the rate of products of float32 tensors with TF32, and that of memory.

        This leaves TF32 on, as a process that has been profiled is timed no more.
        """
        side = 8192

        def least_ms(work: Callable[[], Any]) -> float:
            clock = StepClock(self)
            for _ in range(8):
                work()
                clock.end_step()
            return min(clock.finish())

        with contextlib.suppress(RuntimeError):  # the model may have left too little memory
            torch.set_float32_matmul_precision("high")
            matrix = torch.randn(side, side, device=f"cuda:{self.index}")
            return {
                "gflops_per_s": 2 * side**3 / least_ms(lambda: matrix @ matrix) / 1e6,
                "gb_per_s": 2 * matrix.nbytes / least_ms(matrix.clone) / 1e6,
            }
        return None


class StepClock:
    """Times consecutive steps. It lets the host run ahead of a GPU, as a loop does, and ends each
    step when both are done with it."""

    def __init__(self, gpu: Gpu | None) -> None:
        self.gpu = gpu
        if gpu is not None:
            gpu.wait()
        self.marks: list[Any] = []
        self.ends_ns: list[int] = []
        self.end_step()

    def end_step(self) -> None:
        if self.gpu is not None:
            self.marks.append(self.gpu.mark())
        self.ends_ns.append(time.perf_counter_ns())

    def finish(self) -> list[float]:
        """Call this right after the last step, which then includes the work of other streams."""
        if self.gpu is not None:
            self.gpu.wait()
            self.ends_ns[-1] = time.perf_counter_ns()
        return self.steps_ms()

    def steps_ms(self) -> list[float]:
        ends_ms = [(ns - self.ends_ns[0]) / 1e6 for ns in self.ends_ns]
        if self.gpu is not None:
            self.gpu.wait()
            done_ms = map(self.marks[0].elapsed_time, self.marks)
            ends_ms = list(map(max, ends_ms, done_ms))
        # Two marks of a GPU can have the same time, and no step takes none.
        return [max(end - start, 1e-6) for start, end in itertools.pairwise(ends_ms)]
