"""Saves a model in each format that userbench loads, and says what inputs the file takes."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from userbench_engine.arguments import Arguments
from userbench_engine.compiling import VISIBLE_KERNELS
from userbench_engine.errors import first_sentence
from userbench_engine.trees import map_tensors, tensors_in

# From a dimension's name to its axis.
Dynamic = dict[str, int]


class TensorsOnly(torch.nn.Module):
    """Takes and returns plain tensors, which a tracer can follow. Other arguments are fixed."""

    def __init__(self, model: torch.nn.Module, example: Arguments) -> None:
        super().__init__()
        self.model = model
        self.example = example

    def inputs(self) -> tuple[torch.Tensor, ...]:
        return tuple({id(tensor): tensor for tensor in tensors_in(self.example)}.values())

    def forward(self, *inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
        given = iter(inputs)
        arguments = map_tensors(self.example, lambda _: next(given))
        return tuple(tensors_in(self.model(*arguments.positional, **arguments.keywords)))


def scripted(model: torch.nn.Module, example: Arguments) -> tuple[Any, Arguments]:
    """Scripting keeps both train and eval behaviour; a trace keeps only eval's."""
    try:
        module = torch.jit.script(model)
        return module, example
    except Exception as error:
        reason = first_sentence(error)
        print(f"warning: traced in eval mode, as scripting failed: {reason}", file=sys.stderr)
    flat = TensorsOnly(model, example).eval()
    return torch.jit.trace(flat, flat.inputs(), check_trace=False), Arguments(flat.inputs())


def save_script(model: torch.nn.Module, example: Arguments, _: Dynamic, path: Path) -> Arguments:
    module, taken = scripted(model, example)
    is_traced = isinstance(module, torch.jit._trace.TopLevelTracedModule)
    module.save(str(path), _extra_files={"traced_in_eval": "1"} if is_traced else {})
    return taken


def save_lite(model: torch.nn.Module, example: Arguments, _: Dynamic, path: Path) -> Arguments:
    module, taken = scripted(model, example)
    module._save_for_lite_interpreter(str(path), _save_mobile_debug_info=True)
    return taken


def save_compiled(
    model: torch.nn.Module, example: Arguments, dynamic: Dynamic, path: Path
) -> Arguments:
    flat = TensorsOnly(model, example)
    inputs = flat.inputs()
    if 0 in dynamic.values():  # a size of 1 would be taken for a constant
        inputs = tuple(torch.cat([x, x]) if x.shape[:1] == (1,) else x for x in inputs)
    varying = tuple(
        {axis: torch.export.Dim.DYNAMIC for axis in dynamic.values() if axis < x.dim()}
        for x in inputs
    )
    with torch.no_grad():
        program = torch.export.export(flat, inputs, dynamic_shapes=(varying,), strict=False)
        # Without the first, the package would ignore --threads.
        options = {"cpp.dynamic_threads": True} | VISIBLE_KERNELS
        torch._inductor.aoti_compile_and_package(
            program, package_path=str(path), inductor_configs=options
        )
    return Arguments(flat.inputs())


Exporter = Callable[[torch.nn.Module, Arguments, Dynamic, Path], Arguments]
EXPORTERS: dict[str, Exporter] = {".pt": save_script, ".ptl": save_lite, ".pt2": save_compiled}
