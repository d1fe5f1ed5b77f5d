"""Marks phases and source lines in a recording, by labels that userbench then resolves."""

import contextlib
import functools
import os
import sys
import traceback
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

import torch

from userbench_engine.errors import function_name
from userbench_engine.user_files import ENGINE, short_path

# These cost a tenth of what torch.profiler.record_function does, and add no operator of their own.
open_label = torch.autograd._record_function_with_args_enter  # type: ignore[attr-defined]
close_label = torch.autograd._record_function_with_args_exit  # type: ignore[attr-defined]

# The label around a step that is the user's own code.
OWN_STEP = "outside the model"

Tracer = Callable[[FrameType, str, Any], Any]
# Frames from the innermost outwards.
Stack = tuple[str, ...]


@contextlib.contextmanager
def label(name: str) -> Iterator[None]:
    handle = open_label(name)
    try:
        yield
    finally:
        close_label(handle)


def class_name(module: torch.nn.Module) -> str:
    return getattr(module, "original_name", type(module).__name__)


def module_table(model: torch.nn.Module) -> list[tuple[str, str]]:
    """Returns the path and the class of each module, with parents first."""
    return [(path, class_name(module)) for path, module in model.named_modules()]


@functools.cache
def is_plumbing(file: str) -> bool:
    """Whether the frames of this file only pass a call on."""
    wrappers = (
        "torch/nn/modules/module.py",
        "torch/_ops.py",
        "contextlib.py",
        "torch/amp/autocast_mode.py",
    )
    return file.startswith((str(ENGINE), "<frozen")) or file.endswith(wrappers)


class LineLabels:
    """Leaves a label whenever Python comes to another line.

    torch.profiler's own stacks have only the line on which each function begins.
    """

    def __init__(self, depth: int) -> None:
        self.depth = depth
        self.labels: dict[Stack, str] = {}
        self.current: Stack = ()

    def mark(self, stack: Stack) -> None:
        self.current = stack
        name = self.labels.get(stack)
        if name is None:
            name = self.labels[stack] = f"userbench.stack#{len(self.labels)}"
        close_label(open_label(name))

    def on_call(self, frame: FrameType, *_: Any) -> Tracer | None:
        if is_plumbing(frame.f_code.co_filename):
            return None
        callers = self.current
        kept = callers[: self.depth - 1]
        file, function = short_path(frame.f_code.co_filename), function_name(frame)

        def on_line(frame: FrameType, event: str, _: Any) -> Tracer:
            is_over = event == "return"
            self.mark(callers if is_over else (f"{file}({frame.f_lineno}): {function}", *kept))
            return on_line

        return on_line

    @contextlib.contextmanager
    def tracing(self, includes_callers: bool) -> Iterator[None]:
        """A script's loop is in a frame that is running already."""
        previous, self.current = sys.gettrace(), ()
        running = [frame for frame, _ in traceback.walk_stack(None)] if includes_callers else []
        for frame in reversed(running):
            if tracer := self.on_call(frame):
                frame.f_trace = tracer(frame, "line", None)
        sys.settrace(self.on_call)
        try:
            yield
        finally:
            sys.settrace(previous)
            for frame in running:
                frame.f_trace = None


# A DataLoader may start its workers in the middle of a recorded step.
os.register_at_fork(after_in_child=lambda: sys.settrace(None))
