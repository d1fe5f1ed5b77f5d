"""Applies a precision, a layout and torch.compile to the models of a script, as it calls them."""

from collections.abc import Callable
from typing import Any

import torch
from torch.nn import Module

from userbench_engine import Message
from userbench_engine.compiling import compilations_so_far, use_environments_compiler
from userbench_engine.edits import Edits
from userbench_engine.errors import Unsupported
from userbench_engine.first_steps import take_other_seed
from userbench_engine.loop_fixes import LoopFixes
from userbench_engine.patching import replaced

# A function that gives a model's output in float32, and the code around a call that does the same.
Widening = tuple[Callable[[Any], Any], tuple[str, str]]


def widening_for(output: Any) -> Widening:
    """A loss outside autocast needs float32. A model that returns its own loss is left alone."""
    parts = output if type(output) is tuple else (output,)
    are_scores = all(
        isinstance(x, torch.Tensor) and x.is_floating_point() and x.dim() for x in parts
    )
    if not are_scores or all(x.dtype != torch.bfloat16 for x in parts):
        return lambda same: same, ("", "")
    if parts is output:
        return lambda each: tuple(x.float() for x in each), ("tuple(x.float() for x in ", ")")
    return torch.Tensor.float, ("", ".float()")


class FixedCall:
    """Takes the place that Module.compile() gives its own call, which no copy or checkpoint has.
    The module's hooks stay outside the compiled code, as one of them may end a step."""

    def __init__(
        self, module: Module, compiles: bool, device: str | None, counts: Callable[[], bool]
    ) -> None:
        """It runs under autocast for `device`, if there is one, in each call that `counts`."""
        self.module, self.device, self.counts = module, device, counts
        self.forward = torch.compile(module.forward) if compiles else module.forward
        self.widening: Widening | None = None

    def fixed_forward(self, *arguments: Any, **keywords: Any) -> Any:
        if self.device is None or not self.counts():
            return self.forward(*arguments, **keywords)
        with torch.autocast(self.device, torch.bfloat16):
            output = self.forward(*arguments, **keywords)
        self.widening = self.widening or widening_for(output)
        return self.widening[0](output)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        with replaced(self.module, "forward", self.fixed_forward):
            return self.module._call_impl(*arguments, **keywords)


class ScriptFixes:
    def __init__(self, settings: Message, trains: Callable[[], bool]) -> None:
        """`trains` says whether the script has made an optimizer by then."""
        self.trains, self.edits = trains, Edits()
        self.loop = LoopFixes(settings, self.edits)
        self.precision = settings.get("precision", "fp32")
        self.compiles = settings.get("backend") == "compile"
        self.channels_last = settings.get("channels_last", False)
        self.has_met_model = False
        self.plain_call = Module.__call__
        self.other_seed = settings.get("other_seed")
        self.needs_model = self.precision != "fp32" or self.compiles or self.channels_last
        self.is_watching = self.needs_model or self.other_seed is not None
        self.exports = use_environments_compiler() if self.compiles else ""
        if self.is_watching:
            self.watch()

    def watch(self) -> None:
        """Nothing of this is in place during a call, where the compiler would meet it."""

        def outermost_call(module: Module, /, *arguments: Any, **keywords: Any) -> Any:
            if torch.compiler.is_compiling():
                return self.plain_call(module, *arguments, **keywords)
            Module.__call__ = self.plain_call  # type: ignore[method-assign]
            try:
                return self.call_model(module, arguments, keywords)
            finally:
                self.watch()

        call = outermost_call if self.is_watching else self.plain_call
        Module.__call__ = call  # type: ignore[method-assign]

    def counts(self) -> bool:
        """In a script that trains, an evaluation stays as it is."""
        return torch.is_grad_enabled() or not self.trains()

    def call_model(self, module: Module, arguments: Any, keywords: Any) -> Any:
        weight = next(module.parameters(), None)
        if weight is None or not self.counts():
            return module(*arguments, **keywords)
        if not isinstance(module._compiled_call_impl, FixedCall):
            self.apply_to(module, weight.device.type)
        call: Any = module._compiled_call_impl
        output = module(*arguments, **keywords)
        if call.widening is not None:
            context = f'torch.autocast("{call.device}", torch.bfloat16)'
            self.edits.wrap_call(module, context, call.widening[1], self.trains())
        return output

    def apply_to(self, module: Module, device: str) -> None:
        if self.other_seed is not None and not self.has_met_model:
            take_other_seed(self.other_seed)
        self.has_met_model = True
        if self.precision == "tf32":
            torch.set_float32_matmul_precision("high")
            self.edits.set_up(module, 'torch.set_float32_matmul_precision("high")')
        if self.channels_last:
            module.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
            self.edits.set_up(module, "{0}.to(memory_format=torch.channels_last)")
        if self.compiles:
            # Module.compile() passes over a forward that is PyTorch's own, such as Sequential's.
            is_stock = getattr(module.forward, "__module__", "").startswith("torch.")
            line = "{0}.forward = torch.compile({0}.forward)" if is_stock else "{0}.compile()"
            self.edits.set_up(module, line)
        compiles = self.compiles or module._compiled_call_impl is not None
        casts_on = device if self.precision == "amp_bf16" else None
        module._compiled_call_impl = FixedCall(module, compiles, casts_on, self.counts)

    def conclude(self, is_on_gpu: bool) -> str:
        """Stops looking for models, and returns the lines that do what was done."""
        if self.is_watching:
            self.is_watching = False
            self.watch()
        self.loop.require_applied()
        if self.needs_model and not self.has_met_model:
            raise Unsupported(
                "its first steps call no torch.nn.Module outside compiled code, so the flags have "
                "nothing to apply to; drop them"
            )
        if self.precision == "tf32" and not is_on_gpu:
            raise Unsupported("tf32 needs a script that uses a GPU; try amp_bf16")
        if self.compiles and compilations_so_far() == 0:
            raise Unsupported("torch.compile compiled nothing; unset TORCHDYNAMO_DISABLE if set")
        return self.exports + self.edits.text()
