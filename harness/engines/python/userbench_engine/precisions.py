"""Lowers the precision of a model's layers, apart from those that --keep-fp32 names."""

import copy
import difflib
import fnmatch
import warnings
from collections.abc import Iterable
from typing import Any

import torch

from userbench_engine import Message
from userbench_engine.errors import Unsupported, UsageError
from userbench_engine.trees import map_tensors

DTYPES = {
    "fp32": torch.float32,
    "bf16": torch.bfloat16,
    "fp16": torch.float16,
    "fp64": torch.float64,
}
# These are the layers that PyTorch has a dynamic int8 form of.
QUANTIZABLE = (torch.nn.Linear, torch.nn.LSTM, torch.nn.GRU)
NO_FP32_FORM = "the model is already quantized, so it has no other precision"


def kept_paths(settings: Message, paths: Iterable[str]) -> set[str]:
    """Returns those of the paths that --keep-fp32 names, or that lie in a module which it names."""
    paths, kept = list(paths), set()
    for pattern in filter(None, settings.get("keep_fp32", "").split(",")):
        found = {x for x in paths if fnmatch.fnmatchcase(f"{x}.", f"{pattern}.*")}
        if not found:
            near = difflib.get_close_matches(pattern, paths, n=1)
            advice = f"did you mean '{near[0]}'?" if near else "--group-by module lists them"
            raise UsageError(f"--keep-fp32: the model has no layer '{pattern}'; {advice}")
        kept |= found
    return kept


def is_quantized(module: torch.nn.Module | None) -> bool:
    parts = [] if module is None else module.modules()
    return any(
        hasattr(part, "_packed_params") or "_all_weight_values" in part._modules for part in parts
    )


def quantized(module: torch.nn.Module, kept: set[str]) -> tuple[torch.nn.Module, int]:
    """Gives each layer int8 weights, and returns how many have them. Inputs are scaled per call."""
    from torch.ao import quantization

    # The holder lets a model that is itself one layer be replaced.
    holder = torch.nn.ModuleDict({"model": module})
    layers = {
        f"model.{path}".removesuffix("."): quantization.per_channel_dynamic_qconfig
        for path, layer in module.named_modules()
        if type(layer) in QUANTIZABLE and path not in kept
    }
    if not layers:
        raise Unsupported("int8 is for Linear, LSTM and GRU layers, and none is left to quantize")
    # The fused path of nn.TransformerEncoderLayer cannot read quantized weights.
    torch.backends.mha.set_fastpath_enabled(False)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        quantization.quantize_dynamic(holder.eval(), layers, inplace=True)
    return holder["model"], len(layers)


def cast_floats(tree: Any, dtype: torch.dtype) -> Any:
    return map_tensors(tree, lambda x: x.to(dtype) if x.is_floating_point() else x)


def shield(layer: torch.nn.Module, outside: torch.dtype) -> None:
    """Lets a float32 layer run in the middle of a model of another dtype."""

    def cast(value: Any, dtype: torch.dtype) -> Any:
        if type(value) is tuple:
            return tuple(cast(item, dtype) for item in value)
        is_float = isinstance(value, torch.Tensor) and value.is_floating_point()
        return value.to(dtype) if is_float else value

    # A weight that it shares with another layer is about to be converted.
    for name, weight in list(layer.named_parameters(recurse=False)):
        setattr(layer, name, copy.deepcopy(weight))
    layer.register_forward_pre_hook(lambda _, inputs: cast(inputs, torch.float32))
    layer.register_forward_hook(lambda _, inputs, output: cast(output, outside))
