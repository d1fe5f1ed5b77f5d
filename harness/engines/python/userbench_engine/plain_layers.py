"""Puts a model's layers in the plain form that quantizers and exporters know, for eval."""

import contextlib
from typing import Any

import torch
from torch import nn
from torch.nn.utils import parametrize

from userbench_engine.recipe import parameters_of


def has_lazy_weights(module: nn.Module | None) -> bool:
    tensors = [] if module is None else [*module.parameters(), *module.buffers()]
    return any(map(nn.parameter.is_lazy, tensors))


def fold_computed_weights(module: nn.Module) -> None:
    """Weight and spectral normalisation compute the same weight in every step of eval."""
    for layer in list(module.modules()):
        if parametrize.is_parametrized(layer):
            # PyTorch is about to change its class, which copies of the layer have too.
            kind = type(layer)
            layer.__class__ = type(kind.__name__, kind.__bases__, dict(vars(kind)))
            for name in list(layer.parametrizations):  # type: ignore[arg-type]
                parametrize.remove_parametrizations(layer.eval(), name)
        for hook in list(layer._forward_pre_hooks.values()):
            if type(hook).__module__ == "torch.nn.utils.weight_norm":
                nn.utils.remove_weight_norm(layer, hook.name)  # type: ignore[attr-defined]
            elif type(hook).__module__ == "torch.nn.utils.spectral_norm":
                nn.utils.remove_spectral_norm(layer, hook.name)  # type: ignore[attr-defined]


def computes_as_linear(layer: Any, weight: torch.Tensor) -> bool:
    """Only a call tells whether a class does more, such as add an adapter or scale its weight."""
    if len(parameters_of(layer) or ()) != 1:
        return False
    probe = torch.randn(2, 3, weight.size(1), generator=torch.Generator()).to(weight)
    with contextlib.suppress(Exception), torch.no_grad():
        expected = nn.functional.linear(probe, weight, layer.bias)
        return torch.allclose(layer.forward(probe), expected, rtol=1e-4, atol=1e-5)
    return False


def is_kind_of_linear(layer: nn.Module) -> bool:
    """MultiheadAttention reads the weight of its own subclass, and never calls that."""
    name = type(layer).__name__
    return name == "Conv1D" or (
        isinstance(layer, nn.Linear) and not name.startswith("NonDynamicallyQuantizable")
    )


def make_plain_linear(layer: Any) -> bool:
    """Returns whether the layer is an nn.Linear now. GPT-2's Conv1D is a transposed one."""
    if type(layer) is nn.Linear or not is_kind_of_linear(layer):
        return type(layer) is nn.Linear
    is_transposed = not isinstance(layer, nn.Linear)
    weight = layer.weight.detach().T if is_transposed else layer.weight
    if not computes_as_linear(layer, weight):
        return False
    layer.__class__ = nn.Linear
    layer.out_features, layer.in_features = weight.shape
    if is_transposed:
        layer.weight = nn.Parameter(weight.contiguous())
    return True
