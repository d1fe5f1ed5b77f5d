"""Times and records the steps of a loaded case."""

import contextlib
import time
from collections.abc import Callable

from userbench_engine import Message
from userbench_engine.compiling import Compilations, compilations_so_far
from userbench_engine.device import Gpu, StepClock
from userbench_engine.errors import UsageError
from userbench_engine.feeds import RanOut, batches_ahead
from userbench_engine.job import Job
from userbench_engine.labels import label
from userbench_engine.onnx_sessions import OnnxModel, OnnxRecorder
from userbench_engine.process import (
    peak_resident_bytes,
    usage_since,
    usage_so_far,
)
from userbench_engine.recording import LONGEST_CATCHING_UP_S, Recorder

# Dynamo gives up on a function long before this, so more would be a model that resets it.
MOST_TRIES_OF_A_STEP = 100


class Stepper:
    def __init__(self, job: Job, backend: str | None) -> None:
        self.job, self.backend = job, backend
        self.steps_run = 0
        self.compilations = Compilations()
        self.recorder: Recorder | OnnxRecorder | None = None
        # userbench reads a recorder's files after its last reply, so it must live on.
        self.concluded: Recorder | OnnxRecorder | None = None
        self.has_recorded = False

    def time_step(self) -> float:
        step, gpu = self.job.step, self.job.gpu
        if gpu is not None:
            gpu.wait()
        start = time.perf_counter_ns()
        step()
        if gpu is not None:
            gpu.wait()
        return (time.perf_counter_ns() - start) / 1e6

    def run_step(self, attempt: Callable[[], float], once: bool = False) -> float:
        """Runs a step again if it found no batch, or spent its time on compiling."""
        for _ in range(MOST_TRIES_OF_A_STEP):
            self.job.prepare()
            try:
                step_ms = attempt()
            except RanOut:
                continue
            if not self.compilations.took_part_in(step_ms, self.steps_run == 0) or once:
                self.steps_run += 1
                if self.job.recipe.data is not None:
                    self.job.batch_sizes.count(self.job.batch)
                return step_ms
        raise UsageError("the model is compiled anew in every step, so none can be timed")

    def check_steps(self) -> None:
        """Fails a case whose steps were not what it is saved as."""
        if self.job.gpu is None and Gpu.in_use():
            raise UsageError("its step uses a GPU that loading it did not; add --device cuda")
        if self.job.gpu is not None and self.job.gpu.peak_bytes() == 0:
            raise UsageError("it has nothing on the GPU; return its 'model', or move that yourself")
        if self.job.eval_mode is not None:
            self.job.eval_mode.check()
        if self.job.is_compiled and compilations_so_far() == 0:
            raise UsageError(
                "torch.compile compiled nothing, so its steps are eager ones; see the case's log, "
                "and unset TORCHDYNAMO_DISABLE if that is set"
            )

    def time_bare_steps(self, count: int) -> list[float]:
        """Our own work between steps costs the next one a few microseconds, so this does none."""
        step = self.job.bare_step()
        if step is None or compilations_so_far() > 0 or self.job.gpu is not None:
            return []
        self.job.output = None
        clock, steps_ns = time.perf_counter_ns, []
        for _ in range(count):
            start = clock()
            step()
            steps_ns.append(clock() - start)
        self.steps_run += count
        return [ns / 1e6 for ns in steps_ns]

    def time_overlapping_steps(self, count: int) -> list[float]:
        """The host may prepare a step while the GPU is still at work on the one before."""
        clock, counted, has_run_out = StepClock(self.job.gpu), [], False

        def attempt() -> float:
            nonlocal has_run_out
            if has_run_out or getattr(self.job.feed, "copies", False):
                clock.end_step()  # what prepare() did then is no part of a step
            has_run_out = True
            self.job.step()
            has_run_out = False
            clock.end_step()
            return (clock.ends_ns[-1] - clock.ends_ns[-2]) / 1e6

        for _ in range(count):
            self.run_step(attempt)
            counted.append(len(clock.ends_ns) - 2)
        attempts_ms = clock.finish()
        return [attempts_ms[index] for index in counted]

    def time_steps(self, request: Message) -> Message:
        before = usage_so_far()
        if self.job.gpu is not None and self.job.steps_vary() and request["count"] > 1:
            steps_ms = self.time_overlapping_steps(request["count"])
        else:
            # The last step goes the long way, which keeps its output.
            steps_ms = self.time_bare_steps(request["count"] - 1)
        once, left = request.get("once", False), request["count"] - len(steps_ms)
        steps_ms += [self.run_step(self.time_step, once) for _ in range(left)]
        usage = usage_since(before)
        # The profiler's memory cannot be told from the model's afterwards.
        peak = None if self.has_recorded else peak_resident_bytes()
        return {"steps_ms": steps_ms, "peak_rss_bytes": peak, "usage": usage}

    def use_up_prefetched_batches(self) -> None:
        """A loader's workers get ahead between recordings, which would hide any wait for them."""
        deadline = time.monotonic() + LONGEST_CATCHING_UP_S
        recipe = self.job.recipe
        for _ in range(2 * batches_ahead(recipe.data) if recipe.streams_data() else 0):
            if time.monotonic() < deadline:
                self.job.prepare()
                self.job.step()

    def lead_in(self) -> None:
        """After the pause between two recordings, a short step can be a third slower."""
        if self.job.test == "eval" and self.job.recipe.data is None:  # so the step changes nothing
            self.job.prepare()
            self.job.step()

    def make_recorder(self, options: Message) -> Recorder | OnnxRecorder:
        if isinstance(self.job.called, OnnxModel):
            return OnnxRecorder(self.job.called, self.job.first_arguments().keywords)
        return Recorder(self.job, options)

    def record_step(self, recorder: Recorder | OnnxRecorder) -> float:
        if isinstance(recorder, OnnxRecorder):
            return recorder.record(self.steps_run)
        self.job.output = self.job.loss = None
        with recorder.recording(self.steps_run):
            for name, work in self.job.phases:
                with label(name) if name else contextlib.nullcontext():
                    work()
        return recorder.step_ms

    def record_steps(self, request: Message) -> Message:
        self.has_recorded = True
        recorder = self.recorder = self.recorder or self.make_recorder(request)
        if isinstance(recorder, Recorder):
            recorder.release_files()
        reply: Message = {"steps_ms": [], "recordings": []}
        for _ in range(request["count"]):
            self.use_up_prefetched_batches()
            if request.get("lead_in"):
                self.lead_in()
            reply["steps_ms"].append(self.run_step(lambda: self.record_step(recorder)))
            reply["recordings"] += recorder.hand_over()
        return reply

    def profile(self) -> Message:
        self.concluded, self.recorder = self.recorder, None
        if self.concluded is None:
            raise UsageError("'profile' came before any recorded step")
        profile = self.concluded.conclude()
        if self.backend == "cudagraph":
            profile["module_note"] = "A CUDA graph hides its modules; an eager run shows them."
        return profile
