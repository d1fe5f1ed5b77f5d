"""torch.compile, whether --backend or the user's own code calls it."""

import functools
import importlib
import os
import shlex
import sys
from pathlib import Path
from typing import Any

import torch

from userbench_engine import Message
from userbench_engine.cpus import unbound_thread
from userbench_engine.kernel_marks import mark_kernels
from userbench_engine.recipe import Recipe
from userbench_engine.user_files import short_path

# Without this, the time of Inductor's kernels has no name in a profile. It slows every call.
VISIBLE_KERNELS = {"cpp.enable_kernel_profile": True}


@functools.cache
def use_environments_compiler() -> str:
    """A conda environment names its own compiler only when it is activated. This returns the line
    that does the same for the user's program, as another compiler's code can be far slower."""
    compiler = next(Path(sys.base_prefix, "bin").glob("*-conda-linux-gnu-g++"), None)
    if compiler is None or "CXX" in os.environ:
        return ""
    os.environ["CXX"] = str(compiler)
    return f"export CXX={shlex.quote(str(compiler))}\n"


def ready_compiler() -> None:
    """Inductor builds and loads a probe for each instruction set, once in every process."""
    importlib.import_module("torch._inductor.compile_fx")
    with unbound_thread():
        importlib.import_module("torch._inductor.cpu_vec_isa").pick_vec_isa()


def compile_recipe(recipe: Recipe, instrumented: bool, uses_graphs: bool) -> None:
    """A CUDA graph would hide from a profile which module launched each kernel."""
    graphs = {"triton.cudagraphs": True} if uses_graphs else {}
    options = VISIBLE_KERNELS if instrumented else graphs

    def compiled(function: Any) -> Any:
        return torch.compile(function, options=dict(options) or None)

    if recipe.module is not None and instrumented:
        mark_kernels(recipe.module)
    if recipe.step is None:
        recipe.model = compiled(recipe.model)
    elif recipe.module is None:
        recipe.step = compiled(recipe.step)
    else:
        # The step holds the module itself, so that is changed in place.
        is_group = isinstance(recipe.module, torch.nn.ModuleList | torch.nn.ModuleDict)
        for module in recipe.module.children() if is_group else [recipe.module]:
            module.forward = compiled(module.forward)


def dynamo_counters() -> dict[str, dict[str, int]]:
    # Importing Dynamo takes a second, and nothing has been compiled without it.
    return getattr(sys.modules.get("torch._dynamo.utils"), "counters", {})


def compilations_so_far() -> int:
    counters = dynamo_counters()
    if not counters:
        return 0
    frames, graphs = counters.get("frames", {}), counters.get("stats", {})
    return frames.get("ok", 0) + graphs.get("unique_graphs", 0)


def first_graph_break() -> Message:
    for cause in getattr(sys.modules["torch._dynamo.utils"], "graph_break_reasons", []):
        for frame in cause.user_stack[-1:]:
            return {
                "graph_break_reason": cause.reason.strip().partition("\n")[0],
                "graph_break_source": f"{short_path(frame.filename)}({frame.lineno}): {frame.name}",
            }
    return {}


class Compilations:
    """Keeps the time of the steps that compiled something, which are then run again."""

    def __init__(self) -> None:
        self.seen = compilations_so_far()
        self.first_ms = 0.0
        self.first_tries = 0
        self.recompiles_ms: list[float] = []

    def took_part_in(self, step_ms: float, is_first_step: bool) -> bool:
        before, self.seen = self.seen, compilations_so_far()
        if self.seen == before:
            return False
        # A model that fills a cache in its first call is compiled twice, and then no more.
        if is_first_step and self.first_tries < 2:
            self.first_tries += 1
            self.first_ms += step_ms
        else:
            self.recompiles_ms.append(step_ms)
        return True

    def report(self) -> Message | None:
        if not self.first_ms and not self.recompiles_ms:
            return None
        failures = sys.modules["torch._dynamo.utils"].guard_failures
        reasons = [str(getattr(x, "reason", x)) for known in failures.values() for x in known]
        return {
            "ms": self.first_ms,
            "graph_breaks": sum(dynamo_counters().get("graph_break", {}).values()),
            "recompiles": len(self.recompiles_ms),
            "recompile_ms": sum(self.recompiles_ms),
            "recompile_reason": reasons[-1].partition("\n")[0] if reasons else "",
            **first_graph_break(),
        }
