"""Answers userbench from inside a script, which runs only while steps are asked of it."""

import contextlib
import json
import os
import socket
import sys
import time
from collections.abc import Callable, Generator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import torch

from userbench_engine import Message
from userbench_engine.compiling import compilations_so_far
from userbench_engine.cpus import waking_on_first_cpu
from userbench_engine.device import Gpu, StepClock
from userbench_engine.errors import explain
from userbench_engine.feeds import batches_ahead
from userbench_engine.first_steps import watching_step
from userbench_engine.model_files import ModelFile
from userbench_engine.process import (
    describe_environment,
    forget_openmp_process,
    peak_resident_bytes,
    take_up_allocator,
    usage_since,
    usage_so_far,
)
from userbench_engine.read_files import ReadFiles, installed_packages
from userbench_engine.recipe import Recipe
from userbench_engine.recording import LONGEST_CATCHING_UP_S, Recorder
from userbench_engine.sampling import sample_outputs, sample_weights, trained_weights
from userbench_engine.script_fixes import ScriptFixes
from userbench_engine.script_watch import BatchWatch, LossWatch

# Each `yield` in one of these lets the script run to the end of its next step.
Steps = Generator[None, None, Message]


@dataclass
class ScriptParts:
    """What a recorder needs to know of a script."""

    test: str
    module: torch.nn.Module | None
    optimizers: list[Any]
    gpu: Gpu | None
    is_compiled: bool = False
    is_script: bool = True
    has_own_step: bool = True
    file: ModelFile | None = None

    def resident_inputs(self) -> None:
        return None


def rank_and_ranks() -> tuple[int, int]:
    if "LOCAL_WORLD_SIZE" in os.environ:
        return int(os.getenv("LOCAL_RANK", "0")), int(os.environ["LOCAL_WORLD_SIZE"])
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        return torch.distributed.get_rank(), torch.distributed.get_world_size()
    return 0, 1


class ScriptSteps:
    def __init__(self, order: Message, fixes: ScriptFixes) -> None:
        self.socket_name, self.kind, self.threads = order["socket"], order["step"], order["threads"]
        self.places_threads = order["places_threads"]
        self.fixes = fixes
        self.channel: IO[str] | None = None
        self.conversation: Generator[None, None, None] | None = None
        # What ends the steps: an optimizer, a module or a function. The script may be done with it.
        self.owner: Callable[[], Any] = lambda: None
        self.trains = False
        self.samples_per_step: float | None = None
        # What the last step returned, and its loss if it was watched.
        self.output: Any = None
        self.last_watch: LossWatch | None = None
        self.is_copy = False
        self.gpu: Gpu | None = None
        self.read_files = ReadFiles([])
        self.recorder: Recorder | None = None
        self.has_recorded = False
        self.steps_run = 0
        self.clock: StepClock | None = None
        take_up_allocator()
        os.register_at_fork(after_in_child=self.note_fork)

    def note_fork(self) -> None:
        """A loader's worker is a copy of a script that may be in the middle of a conversation."""
        self.is_copy = self.channel is not None

    def connect(self) -> bool:
        """userbench listens only until it has heard from the first script."""
        with socket.socket(socket.AF_UNIX) as connection, contextlib.suppress(OSError):
            connection.connect(f"\0{self.socket_name}")
            self.channel = connection.makefile("rw", encoding="utf-8", errors="replace")
        return self.channel is not None

    def send(self, message: Message) -> None:
        assert self.channel is not None
        with contextlib.suppress(OSError):
            print(json.dumps(message, ensure_ascii=False), file=self.channel, flush=True)

    def exchange(self, reply: Message) -> str:
        """Returns the next request, or nothing at the end. Ranks cannot all have the first CPU."""
        assert self.channel is not None
        takes_turns = self.places_threads and self.steps_run > 0 and rank_and_ranks()[1] == 1
        with waking_on_first_cpu(takes_turns):
            self.send(reply)
            return self.channel.readline()

    def parts(self) -> ScriptParts:
        owner = self.owner()
        module = owner if isinstance(owner, torch.nn.Module) else None
        optimizers = [owner] if hasattr(owner, "param_groups") else []
        return ScriptParts("train" if self.trains else "eval", module, optimizers, self.gpu)

    def weights(self) -> dict[str, torch.Tensor]:
        parts = self.parts()
        return trained_weights(Recipe(parts.module), parts.optimizers)

    def begin(self) -> None:
        if torch.utils.data.get_worker_info() is not None or not self.connect():
            return
        forget_openmp_process()
        self.gpu = Gpu.in_use()
        if self.threads and torch.get_num_threads() != self.threads:
            self.fixes.edits.say(f"Call torch.set_num_threads({self.threads}) before the loop.")
        if self.threads:
            torch.set_num_threads(self.threads)
        self.conversation = self.converse()

    def end_step(self, output: Any) -> None:
        if self.conversation is not None and not self.is_copy:
            if self.gpu is not None and torch.cuda.is_current_stream_capturing():
                return  # a step that a CUDA graph only records does no work
            self.output, self.last_watch = output, None
            next(self.conversation, None)
            self.output = None

    def fail(self, reason: str) -> None:
        if not self.is_copy and (self.channel is not None or self.connect()):
            self.send({"error": reason})
            os._exit(1)

    def end_script(self, may_only_infer: bool) -> None:
        if self.conversation is not None and not self.is_copy:
            self.conversation.close()
            self.send({"steps_ms": self.clock.steps_ms() if self.clock else []})
        elif may_only_infer and self.connect():
            self.send({"may_only_infer": True})

    def greet(self) -> Steps:
        """The first step may have held the script's set-up, so this goes by the second."""
        losses, batches = LossWatch(), BatchWatch()
        with losses.watching(), batches.watching():
            yield
        parts, (rank, ranks) = self.parts(), rank_and_ranks()
        self.trains = bool(parts.optimizers) or losses.backward_passes > 0
        found = "optimizer" if parts.optimizers else "forward"
        settings = {
            "step": found if self.kind == "auto" else self.kind,
            "test": self.parts().test,
            "threads": torch.get_num_threads(),
        }
        settings |= self.gpu.settings() if self.gpu else {}
        if sizes := batches.size(losses.backward_passes, ranks):
            settings["batch_size"], self.samples_per_step = sizes
        weights = self.weights().values() or {x for m in batches.roots for x in m.parameters()}
        script = getattr(sys.modules["__main__"], "__file__", None)
        if script and Path(script).is_file():
            self.read_files.note_read(script)
        sources = self.read_files.report("__main__")
        self.read_files.is_reading = False
        loaded = {
            "parameters": sum(weight.numel() for weight in weights) or None,
            "settings": settings,
            "sources": sources,
            "packages": installed_packages(),
            "notes": [f"A step ends with the slowest of {ranks} ranks."] if ranks > 1 else [],
            "steps_vary": True,
            "edit": self.fixes.conclude(self.gpu is not None),
            "shows_weights": self.trains and bool(self.weights()),
        }
        ids = {"pid": os.getpid(), "rank": rank, "ranks": ranks}
        return ids | {"environ": describe_environment(), "loaded": loaded}

    def converse(self) -> Generator[None, None, None]:
        try:
            reply = yield from self.greet()
            while line := self.exchange(reply):
                reply = yield from self.answer(json.loads(line))
        except ConnectionResetError:  # another process is the one that is measured
            return
        except Exception as error:
            self.fail(explain(error))
        # Neither the script's own handlers nor its last checkpoint are wanted.
        os._exit(0)

    def answer(self, request: Message) -> Steps:
        if request["op"] == "profile":
            return self.profile()
        if request["op"] == "weights":
            return {"outputs": sample_weights(self.weights(), request["most"])}
        if request["op"] == "outputs":
            return (yield from self.outputs(request["most"]))
        if request.get("record"):
            return (yield from self.record_steps(request))
        if request.get("once"):
            return (yield from self.watched(request["count"]))
        # Our own compiling is no part of the script's steps, but ranks could not agree on that.
        skips_compiling = self.fixes.compiles and rank_and_ranks()[1] == 1
        return (yield from self.time_steps(request["count"], skips_compiling))

    def watched(self, count: int) -> Steps:
        reply: Message = {}
        with watching_step(reply) as watch:
            reply |= yield from self.time_steps(count)
        self.last_watch = watch
        return reply

    def outputs(self, most: int) -> Steps:
        """No timed step is watched for its loss, so after one this takes another."""
        if self.trains and self.last_watch is None:
            yield from self.watched(1)
        loss = self.last_watch.loss() if self.last_watch else None
        return {"outputs": sample_outputs(self.output if loss is None else loss, most)}

    def time_steps(self, count: int, skips_compiling: bool = False) -> Steps:
        if self.gpu is not None:
            self.gpu.begin_steps()
        before = usage_so_far()
        clock = self.clock = StepClock(self.gpu)
        counted: list[int] = []
        while len(counted) < count:
            compiled = skips_compiling and compilations_so_far()
            yield
            clock.end_step()
            if not skips_compiling or compiled == compilations_so_far():
                counted.append(len(clock.ends_ns) - 2)
        all_ms = clock.finish()
        reply: Message = {"steps_ms": [all_ms[x] for x in counted], "usage": usage_since(before)}
        self.clock = None
        self.steps_run += count
        if self.gpu is not None:
            reply["series"], reply["notes"] = self.gpu.end_steps(count)
        if self.read_files.is_outdated:
            reply["sources"] = self.read_files.report("__main__")
        # The profiler's memory cannot be told from the script's afterwards.
        peak = None if self.has_recorded else peak_resident_bytes()
        if self.samples_per_step:
            reply["batch_sizes"] = [self.samples_per_step] * count
        ahead = max(batches_ahead(None), 1 if self.gpu else 0)
        return reply | {"peak_rss_bytes": peak, "batches_ahead": ahead}

    def record_steps(self, request: Message) -> Steps:
        reply: Message = {"steps_ms": [], "recordings": []}
        if request.get("is_bystander"):
            for _ in range(request["count"]):
                yield from self.lead_in(request)
                yield
            # These ranks wait for the first, whose time is the step's.
            return {"steps_ms": [0] * request["count"]}
        self.has_recorded = True
        recorder = self.recorder = self.recorder or Recorder(self.parts(), request)
        recorder.release_files()
        for _ in range(request["count"]):
            yield from self.lead_in(request)
            with recorder.recording(self.steps_run):
                yield
            self.steps_run += 1
            reply["steps_ms"].append(recorder.step_ms)
            reply["recordings"] += recorder.hand_over()
        return reply

    def lead_in(self, request: Message) -> Generator[None, None, None]:
        """Warms what a pause has let go cold, and uses up the lead that a loader has gained."""
        if request.get("lead_in"):
            yield
        deadline = time.monotonic() + LONGEST_CATCHING_UP_S
        # Several ranks could not agree on a number of steps.
        for _ in range(2 * batches_ahead(None) if rank_and_ranks()[1] == 1 else 0):
            if time.monotonic() < deadline:
                yield

    def profile(self) -> Message:
        recorder, self.recorder = self.recorder, None
        return {"rows": []} if recorder is None else recorder.conclude()
