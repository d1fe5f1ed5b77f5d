"""Finds the ends of a script's steps: its updates, or the calls of a module or a function."""

import atexit
import collections
import functools
import gc
import json
import os
import threading
import time
import weakref
from collections.abc import Callable
from typing import Any

import torch
from torch.nn.modules.module import register_module_forward_hook, register_module_forward_pre_hook
from torch.optim import Optimizer

from userbench_engine.process import leave_nothing_of_children
from userbench_engine.recipe import SEED
from userbench_engine.script_fixes import ScriptFixes
from userbench_engine.script_functions import FunctionWatch
from userbench_engine.script_steps import ScriptSteps

# A script that trains may call its model a few times before it makes an optimizer. So it is taken
# to infer only after this many calls, or after a few calls and this many seconds.
CALLS_OF_INFERENCE, FEW_CALLS, SECONDS_OF_INFERENCE = 10, 3, 10
TRAINS_AFTER_ALL = (
    "the script called its model many times before it made an optimizer, so those calls were "
    "taken for its steps; give --step optimizer"
)


class StepFinder:
    """It adds no hook that lasts on every module, as that would slow them and trouble compiling."""

    def __init__(self, kind: str, steps: ScriptSteps) -> None:
        self.kind, self.steps = kind, steps
        # The thread that takes the steps, and the optimizers that have made an update.
        self.known: weakref.WeakSet[Any] = weakref.WeakSet()
        self.thread: int | None = None
        self.has_optimizer = False
        self.open_calls = 0
        self.calls: collections.Counter[int] = collections.Counter()
        self.first_call_s = 0.0
        self.module_hook: Any = None
        if kind in ("auto", "optimizer"):
            self.await_optimizer()
        if kind in ("auto", "forward"):
            self.await_module()
        if ":" in kind:
            FunctionWatch(kind, self.followed_by_end, steps.fail).begin()

    def end_step(self, owner: Any, output: Any) -> None:
        if self.steps.owner() is not owner:
            self.consider(owner)
        if self.steps.owner() is owner and threading.get_ident() == self.thread:
            self.steps.end_step(output)

    def consider(self, owner: Any) -> None:
        """A script may drop its optimizer for a new one in each fold or phase."""
        if owner not in self.known and self.thread is not None:
            gc.collect()  # an optimizer and its scheduler refer to each other
        self.known.add(owner)
        if self.steps.owner() is None:
            self.steps.owner = weakref.ref(owner)
        if self.thread is None:
            self.thread = threading.get_ident()
            self.steps.begin()

    def await_optimizer(self) -> None:
        """PyTorch's own hooks run inside the update's label, which a recording must not cut."""
        wrap_step, scaler = Optimizer.profile_hook_step, torch.amp.GradScaler

        def wrap_update(step: Callable[..., Any]) -> Callable[..., Any]:
            self.has_optimizer = True
            if self.thread is not None and isinstance(self.steps.owner(), torch.nn.Module):
                self.steps.fail(TRAINS_AFTER_ALL)
            if self.module_hook is not None:
                self.module_hook.remove()
            return self.followed_by_end(wrap_step(step), owner_at=0)

        Optimizer.profile_hook_step = staticmethod(wrap_update)  # type: ignore[method-assign,assignment]
        # A scaler skips an update whose gradients overflow, and that step ends all the same.
        scaler.step = self.followed_by_end(scaler.step, owner_at=1)  # type: ignore[method-assign]

    def followed_by_end(
        self, function: Callable[..., Any], owner_at: int | None = None
    ) -> Callable[..., Any]:
        """The steps belong to the argument at `owner_at`, or else to the function."""
        end_step = self.end_step
        # This imports the compiler only when it is called.
        end_untraced_step = torch._compile._disable_dynamo(lambda *arguments: end_step(*arguments))

        @functools.wraps(function)
        def call_and_end(*arguments: Any, **keywords: Any) -> Any:
            owner = function if owner_at is None else (*arguments, *keywords.values())[owner_at]
            if torch.compiler.is_compiling():
                result = function(*arguments, **keywords)
                end_untraced_step(owner, result)
                return result
            self.open_calls += 1  # one optimizer may wrap another
            try:
                result = function(*arguments, **keywords)
            finally:
                self.open_calls -= 1
            if self.open_calls == 0:
                end_step(owner, result)
            return result

        return call_and_end

    def await_module(self) -> None:
        self.module_hook = register_module_forward_pre_hook(self.before_module)

    def before_module(self, module: torch.nn.Module, _: Any) -> None:
        """The first module to be called is outermost. A loss or a transform has no weights."""
        if torch.compiler.is_compiling() or next(module.parameters(), None) is None:
            return
        self.module_hook.remove()
        if isinstance(module, torch.jit.ScriptModule):  # which refuses a hook of its own
            self.module_hook = register_module_forward_hook(
                lambda called, _, output: (
                    after_module(called, _, output) if called is module else None
                )
            )
        else:
            self.module_hook = module.register_forward_hook(after_module)

    def after_module(self, module: torch.nn.Module, output: Any) -> None:
        if self.thread is not None or self.is_inferring(module):
            self.end_step(module, output)
        else:
            self.module_hook.remove()
            self.await_module()

    def is_inferring(self, module: torch.nn.Module) -> bool:
        self.calls[id(module)] += 1
        calls, self.first_call_s = self.calls[id(module)], self.first_call_s or time.monotonic()
        if self.kind == "forward":
            return calls > 1
        is_slow = time.monotonic() - self.first_call_s > SECONDS_OF_INFERENCE
        return calls >= (FEW_CALLS if is_slow else CALLS_OF_INFERENCE)

    def end_script(self) -> None:
        self.steps.end_script(may_only_infer=self.has_optimizer and self.thread is None)


FINDERS: list[StepFinder] = []


def after_module(module: torch.nn.Module, _: Any, output: Any) -> None:
    """A script may copy or save its model with this hook on it, so it holds nothing of ours."""
    for finder in FINDERS:
        finder.after_module(module, output)


def hook_script() -> None:
    order = json.loads(os.environ.get("USERBENCH_SCRIPT", "null"))
    if order is not None:
        leave_nothing_of_children()
        # Two starts can then be checked against each other. A script's own seed comes later.
        torch.manual_seed(SEED + int(os.getenv("RANK", "0")))
        fixes = ScriptFixes(order["fixes"], trains=lambda: FINDERS[0].has_optimizer)
        FINDERS.append(StepFinder(order["step"], ScriptSteps(order, fixes)))
        atexit.register(FINDERS[0].end_script)
