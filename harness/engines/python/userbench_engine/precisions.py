"""Lowers the precision of a model's layers, apart from those that --keep-fp32 names."""

import copy
import difflib
import fnmatch
import re
import warnings
from collections.abc import Iterable
from typing import Any

import torch

from userbench_engine import Message
from userbench_engine.errors import Unsupported, UsageError
from userbench_engine.plain_layers import (
    fold_computed_weights,
    is_kind_of_linear,
    make_plain_linear,
)
from userbench_engine.trees import map_tensors

DTYPES = {
    "fp32": torch.float32,
    "bf16": torch.bfloat16,
    "fp16": torch.float16,
    "fp64": torch.float64,
}
# Wider or unsigned integers hold values of fewer bits, packed together.
QUANTIZED_DTYPES = {
    "torch.int8": "int8",
    "torch.uint8": "quantized",
    "torch.int32": "quantized",
    "torch.float8": "fp8",
}
WEIGHT_NAMES = ("weight", "qweight", "weight_packed")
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


def quantization_of_weight(weight: torch.Tensor) -> str | None:
    """torchao's weights say that they are floats, and keep their values in tensors inside."""
    if torch.nn.parameter.is_lazy(weight) or weight.dim() < 2:
        return None
    is_wrapper = hasattr(weight, "__tensor_flatten__")
    names = weight.__tensor_flatten__()[0] if is_wrapper else []  # type: ignore[attr-defined]
    inner = [quantization_of_weight(getattr(weight, name)) for name in names]
    kind = next(filter(None, inner), None) or QUANTIZED_DTYPES.get(str(weight.dtype).split("_")[0])
    return "int4" if kind and re.search("int4|nf4|4bit", type(weight).__name__.lower()) else kind


def quantization_of(module: torch.nn.Module | None) -> str | None:
    """Returns the precision of a model that has quantized layers."""
    for part in [] if module is None else module.modules():
        if hasattr(part, "_packed_params") or "_all_weight_values" in part._modules:
            return "int8"
        for name, weight in [*part._parameters.items(), *part._buffers.items()]:
            if (
                weight is not None
                and name in WEIGHT_NAMES
                and (kind := quantization_of_weight(weight))
            ):
                return kind
    return None


def is_quantized(module: torch.nn.Module | None) -> bool:
    return quantization_of(module) is not None


def describe_unusual_linears(module: torch.nn.Module, kept: set[str]) -> str:
    """Returns a clause on the layers that int8 has passed over, if there are any."""
    layers = module.named_modules()
    paths = [path for path, layer in layers if is_kind_of_linear(layer) and path not in kept]
    if not paths:
        return ""
    more = f" and {len(paths) - 1} more" if paths[1:] else ""
    return f"; it skips '{paths[0]}'{more}, whose class computes more than a Linear does"


def quantized(module: torch.nn.Module, kept: set[str]) -> tuple[torch.nn.Module, int]:
    """Gives each layer int8 weights, and returns how many have them. Inputs are scaled per call."""
    if not hasattr(torch, "qint8"):
        raise Unsupported(
            f"PyTorch {torch.__version__} has no qint8 tensors, which int8 needs; use --backend "
            "onnxruntime, or quantize the model yourself"
        )
    from torch.ao import quantization

    fold_computed_weights(module.eval())
    for path, layer in module.named_modules():
        if path not in kept:
            make_plain_linear(layer)
    # The holder lets a model that is itself one layer be replaced.
    holder = torch.nn.ModuleDict({"model": module})
    layers = {
        f"model.{path}".removesuffix("."): quantization.per_channel_dynamic_qconfig
        for path, layer in module.named_modules()
        if type(layer) in QUANTIZABLE and path not in kept
    }
    if not layers:
        raise Unsupported(
            "int8 is for Linear, LSTM and GRU layers, and none is left to quantize"
            + describe_unusual_linears(module, kept)
        )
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
