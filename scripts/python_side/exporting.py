"""Saves a model in each of the formats that userbench loads."""

import sys
from pathlib import Path
from typing import Any

import torch

from python_side.steps import tensors_in

# From a dimension's name to its axis.
type Dynamic = dict[str, int]


class TensorsOut(torch.nn.Module):
    """A tracer can follow only plain results, and transformers return their own classes."""

    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, *inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return tuple(tensors_in(self.model(*inputs)))


def scripted(model: torch.nn.Module, inputs: list[torch.Tensor]) -> Any:
    """Scripting keeps both train and eval behaviour; a trace keeps only eval's."""
    try:
        return torch.jit.script(model)
    except Exception as error:
        reason = next((line for line in str(error).splitlines() if line), type(error).__name__)
        print(f"warning: traced in eval mode, as scripting failed: {reason}", file=sys.stderr)
        return torch.jit.trace(TensorsOut(model).eval(), tuple(inputs), check_trace=False)


def save_script(model: torch.nn.Module, inputs: list[torch.Tensor], _: Dynamic, path: Path) -> None:
    module = scripted(model, inputs)
    is_traced = isinstance(module, torch.jit._trace.TopLevelTracedModule)
    module.save(str(path), _extra_files={"traced_in_eval": "1"} if is_traced else {})


def save_lite(model: torch.nn.Module, inputs: list[torch.Tensor], _: Dynamic, path: Path) -> None:
    scripted(model, inputs)._save_for_lite_interpreter(str(path), _save_mobile_debug_info=True)


def save_compiled(
    model: torch.nn.Module, inputs: list[torch.Tensor], dynamic: Dynamic, path: Path
) -> None:
    if 0 in dynamic.values():  # a size of 1 would be taken for a constant
        inputs = [torch.cat([x, x]) if len(x) == 1 else x for x in inputs]
    varying = tuple(
        {axis: torch.export.Dim.DYNAMIC for axis in dynamic.values() if axis < x.dim()}
        for x in inputs
    )
    with torch.no_grad():
        program = torch.export.export(TensorsOut(model), tuple(inputs), dynamic_shapes=(varying,))
        # Otherwise the package ignores --threads, and its kernels are invisible to --profile.
        options = {"cpp.dynamic_threads": True, "cpp.enable_kernel_profile": True}
        torch._inductor.aoti_compile_and_package(
            program, package_path=str(path), inductor_configs=options
        )


EXPORTERS = {".pt": save_script, ".ptl": save_lite, ".pt2": save_compiled}
