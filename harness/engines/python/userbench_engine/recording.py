"""Records steps with PyTorch's profiler, and hands their events to userbench, which sums them."""

import contextlib
import functools
import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, Protocol

import torch
from torch.optim.optimizer import register_optimizer_step_pre_hook

from userbench_engine import Message
from userbench_engine.compiling import compilations_so_far
from userbench_engine.device import Gpu
from userbench_engine.labels import OWN_STEP, LineLabels, label
from userbench_engine.model_files import ModelFile
from userbench_engine.module_labels import ModuleLabels
from userbench_engine.open_fixes import open_fixes
from userbench_engine.own_code import FrameSampler
from userbench_engine.patching import replaced
from userbench_engine.trees import bytes_held, tensors_in

MODULES_HIDDEN = "Its own torch.compile hides its modules; use --backend compile in place of that."
SCRIPT_HIDES_MODULES = "torch.compile hides its modules; profile it uncompiled to see them."
STACKS_SLOW = (
    "Recording stacks slows Python code, as the trace shows. The tables give that code the time "
    "that it took in other steps, without stacks."
)
STACKS_HIDDEN = "torch.compile hides stacks; run the model eagerly to see them."
FILE_HIDES_STACKS = "A model file hides its stacks from Python; the full build shows them."
# Steps that take longer than this in all leave the workers of a loader time to keep up.
LONGEST_CATCHING_UP_S = 2


class Recorded(Protocol):
    """A model that we call, or a script that calls its own."""

    test: str
    module: torch.nn.Module | None
    optimizers: list[Any]
    is_compiled: bool
    is_script: bool
    has_own_step: bool
    file: ModelFile | None
    gpu: Gpu | None

    def resident_inputs(self) -> Any: ...


def profiler(shapes: bool = False, memory: bool = False, gpu: Gpu | None = None) -> Any:
    """torch.profiler is a wrapper of this, and spends a second on imports when it first starts."""
    return torch.autograd.profiler.profile(
        use_kineto=True, use_device=gpu and "cuda", record_shapes=shapes, profile_memory=memory
    )


@functools.cache
def event_cost_ns(shapes: bool) -> float:
    """Measures what recording adds to one call of an operator."""
    rounds, calls, tensor = 5, 1000, torch.empty(1)

    def time_calls() -> int:
        start = time.perf_counter_ns()
        for _ in range(calls):
            tensor.view(1)
        return time.perf_counter_ns() - start

    plain = min(time_calls() for _ in range(rounds))
    with profiler(shapes):
        recorded = min(time_calls() for _ in range(rounds))
    return max(0, recorded - plain) / calls


class Recorder:
    """No profiler or hook is active between its recordings."""

    def __init__(self, job: Recorded, options: Message) -> None:
        self.job = job
        if job.gpu is not None:  # as torch.profiler does, or CUDA graphs may crash a second one
            os.environ.setdefault("DISABLE_CUPTI_LAZY_REINIT", "1")
            os.environ.setdefault("TEARDOWN_CUPTI", "0")
        self.flops = options.get("flops", False)
        self.shapes = options.get("shapes", False) or self.flops
        self.memory = options.get("memory", False)
        self.stack_depth = options.get("stack_depth", 0)
        self.modules = ModuleLabels(job.module, job.is_script)
        self.sampler = FrameSampler()
        self.lines = LineLabels(self.stack_depth)
        self.optimizers = [each for each in job.optimizers if hasattr(each, "param_groups")]
        self.gradient_bytes = 0
        self.start_ns = 0
        self.step_ms = 0.0
        self.resident_bytes = 0
        self.files: list[IO[bytes]] = []

    def weights(self) -> list[Any]:
        groups = [group["params"] for each in self.optimizers for group in each.param_groups]
        owned = [[*root.parameters(), *root.buffers()] for root in self.modules.roots]
        return [x for x in tensors_in(groups + owned) if not torch.nn.parameter.is_lazy(x)]

    def optimizer_state(self) -> list[Any]:
        return [optimizer.state for optimizer in self.optimizers]

    def before_update(self, optimizer: Any, *_: Any) -> None:
        """The user's own step may hold an optimizer that we were not given."""
        if optimizer not in self.optimizers:
            self.optimizers.append(optimizer)
        self.count_gradients()

    def count_gradients(self) -> None:
        gradients = [weight.grad for weight in self.weights()]
        self.gradient_bytes = max(self.gradient_bytes, bytes_held(gradients))

    def count_resident_bytes(self) -> int:
        """PyTorch reports the release of a tensor only if it has seen that tensor being made."""
        weights = self.weights()
        with profiler(memory=True):
            for weight in weights:
                if weight.grad is not None:
                    weight.grad = weight.grad.clone()
        gradients = [weight.grad for weight in weights]
        inputs = self.job.resident_inputs()
        return bytes_held([weights, gradients, self.optimizer_state(), inputs])

    @contextlib.contextmanager
    def instruments(self) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            if self.job.has_own_step:
                stack.enter_context(self.sampler.sampling())
            if self.memory:
                stack.enter_context(register_optimizer_step_pre_hook(self.before_update))
            # A hook or a tracer would make Dynamo compile the model again.
            if compilations_so_far() == 0 and not self.job.is_compiled and not self.job.file:
                stack.enter_context(self.modules.hooked())
                if self.job.has_own_step:
                    backward = label("backward")(torch.autograd.backward)
                    stack.enter_context(replaced(torch.autograd, "backward", backward))
                if self.stack_depth > 0:
                    stack.enter_context(self.lines.tracing(self.job.is_script))
            yield

    @contextlib.contextmanager
    def recording(self, index: int) -> Iterator[None]:
        """Has the profiler on for one step, and sets `step_ms`."""
        self.resident_bytes = self.count_resident_bytes() if self.memory else 0
        gpu = self.job.gpu
        wait = gpu.wait if gpu else lambda: None
        wait()
        with profiler(self.shapes, self.memory, gpu) as self.profiler, self.instruments():
            self.start_ns = time.monotonic_ns()
            with label(f"ProfilerStep#{index}"), label(self.job.test):
                with label(OWN_STEP) if self.job.is_script else contextlib.nullcontext():
                    yield
                wait()
            self.step_ms = (time.monotonic_ns() - self.start_ns) / 1e6

    def hand_over(self) -> list[Message]:
        """Describes the last recording. Its file has no name, so nothing can be left behind."""
        if self.memory:
            self.count_gradients()
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "events.json")
            self.profiler.export_chrome_trace(str(file))
            self.files.append(file.open("rb"))
        del self.profiler
        recording = {
            "file": f"/proc/{os.getpid()}/fd/{self.files[-1].fileno()}",
            "start_ns": self.start_ns,
            "resident_bytes": self.resident_bytes,
            "modules": (self.job.file or self.modules).modules,
            "stacks": list(self.lines.labels),
            "samples": self.sampler.take_samples(),
        }
        return [recording]

    def release_files(self) -> None:
        while self.files:
            self.files.pop().close()

    def conclude(self) -> Message:
        """Returns what a profile holds beside its events."""
        self.release_files()
        profile: Message = {"rows": [], "event_cost_ns": event_cost_ns(self.shapes), "notes": []}
        if self.job.file is not None:
            profile["module_note"] = self.job.file.module_note
            profile["notes"] += [FILE_HIDES_STACKS] if self.stack_depth > 0 else []
        elif compilations_so_far() > 0:
            hidden = SCRIPT_HIDES_MODULES if self.job.is_script else MODULES_HIDDEN
            profile["module_note"] = "" if self.job.is_compiled else hidden
            profile["notes"] += [STACKS_HIDDEN] if self.stack_depth > 0 else []
        elif self.stack_depth > 0:
            profile["notes"].append(STACKS_SLOW)
        if self.job.file is None:
            has_autocast = self.modules.has_seen_autocast
            profile["open_fixes"] = open_fixes(
                self.weights(), self.job.test, self.job.gpu, has_autocast
            )
        if self.flops and self.job.gpu is not None:
            profile["limits"] = self.job.gpu.limits()
        if self.memory:
            profile["memory"] = {
                "weights": bytes_held(self.weights()),
                "gradients": self.gradient_bytes,
                "optimizer_state": bytes_held(self.optimizer_state()),
            }
        return profile
