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
from userbench_engine.errors import explain
from userbench_engine.feeds import batches_ahead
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
from userbench_engine.recording import LONGEST_CATCHING_UP_S, Recorder

# Each `yield` in one of these lets the script run to the end of its next step.
Steps = Generator[None, None, Message]


@dataclass
class ScriptParts:
    """What a recorder needs to know of a script."""

    test: str
    module: torch.nn.Module | None
    optimizers: list[Any]
    is_compiled: bool = False
    is_script: bool = True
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
    def __init__(self, socket_name: str, threads: int | None) -> None:
        self.socket_name, self.threads = socket_name, threads
        self.channel: IO[str] | None = None
        self.conversation: Generator[None, None, None] | None = None
        # The optimizer or the module whose calls end the steps. The script may be done with it.
        self.owner: Callable[[], Any] = lambda: None
        self.is_copy = False
        self.uses_gpu = False
        self.read_files = ReadFiles([])
        self.recorder: Recorder | None = None
        self.has_recorded = False
        self.steps_run = 0
        self.steps_ms: list[float] = []
        take_up_allocator()
        os.register_at_fork(after_in_child=self.note_fork)

    def note_fork(self) -> None:
        """A loader's worker is a copy of a script that may be in the middle of a conversation."""
        self.is_copy = self.channel is not None

    def connect(self) -> bool:
        """userbench listens only until it has heard from the first script."""
        with socket.socket(socket.AF_UNIX) as connection, contextlib.suppress(OSError):
            connection.connect(f"\0{self.socket_name}")
            self.channel = connection.makefile("rw")
        return self.channel is not None

    def send(self, message: Message) -> None:
        assert self.channel is not None
        with contextlib.suppress(OSError):
            print(json.dumps(message), file=self.channel, flush=True)

    def parts(self) -> ScriptParts:
        owner = self.owner()
        if isinstance(owner, torch.nn.Module):
            # A script may update its weights without an optimizer.
            trains = owner.training and torch.is_grad_enabled()
            return ScriptParts("train" if trains else "eval", owner, [])
        return ScriptParts("train", None, [owner])

    def begin(self) -> None:
        if torch.utils.data.get_worker_info() is not None or not self.connect():
            return
        forget_openmp_process(os.getpid())
        self.uses_gpu = torch.cuda.is_initialized()
        if self.threads:
            torch.set_num_threads(self.threads)
        self.conversation = self.converse()

    def end_step(self) -> None:
        if self.conversation is not None and not self.is_copy:
            if self.uses_gpu:
                torch.cuda.synchronize()
            next(self.conversation, None)

    def fail(self, reason: str) -> None:
        if self.channel is not None and not self.is_copy:
            self.send({"error": reason})
            os._exit(1)

    def end_script(self, may_only_infer: bool) -> None:
        if self.conversation is not None and not self.is_copy:
            self.conversation.close()
            self.send({"steps_ms": self.steps_ms})
        elif may_only_infer and self.connect():
            self.send({"may_only_infer": True})

    def greeting(self) -> Message:
        parts = self.parts()
        module, optimizers = parts.module, parts.optimizers
        groups = (group["params"] for each in optimizers for group in each.param_groups)
        weights = (x for group in groups for x in group) if module is None else module.parameters()
        script = getattr(sys.modules["__main__"], "__file__", None)
        if script and Path(script).is_file():
            self.read_files.note_read(script)
        sources = self.read_files.report("__main__")
        self.read_files.is_reading = False
        rank, ranks = rank_and_ranks()
        loaded = {
            "parameters": sum(weight.numel() for weight in weights),
            "settings": {
                "step": "optimizer" if optimizers else "forward",
                "test": parts.test,
                "threads": torch.get_num_threads(),
            },
            "sources": sources,
            "packages": installed_packages(),
            "notes": [f"A step ends with the slowest of {ranks} ranks."] if ranks > 1 else [],
            "steps_vary": True,
        }
        ids = {"pid": os.getpid(), "rank": rank, "ranks": ranks}
        return ids | {"environ": describe_environment(), "loaded": loaded}

    def converse(self) -> Generator[None, None, None]:
        assert self.channel is not None
        try:
            self.send(self.greeting())
            for request in map(json.loads, self.channel):
                if request["op"] == "profile":
                    self.send(self.profile())
                elif request.get("record"):
                    self.send((yield from self.record_steps(request)))
                else:
                    self.send((yield from self.time_steps(request["count"])))
        except ConnectionResetError:  # another process is the one that is measured
            return
        except Exception as error:
            self.fail(explain(error))
        # Neither the script's own handlers nor its last checkpoint are wanted.
        os._exit(0)

    def time_steps(self, count: int) -> Steps:
        before, clock = usage_so_far(), time.perf_counter_ns
        steps_ms = self.steps_ms
        start = clock()
        for _ in range(count):
            yield
            now = clock()
            steps_ms.append((now - start) / 1e6)
            start = now
        self.steps_ms = []
        self.steps_run += count
        reply = {"steps_ms": steps_ms, "usage": usage_since(before)}
        if self.read_files.is_outdated:
            reply["sources"] = self.read_files.report("__main__")
        # The profiler's memory cannot be told from the script's afterwards.
        peak = None if self.has_recorded else peak_resident_bytes()
        return reply | {"peak_rss_bytes": peak, "batches_ahead": batches_ahead(None)}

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
