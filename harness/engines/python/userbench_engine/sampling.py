"""Takes enough of a tensor's values for userbench to tell whether two workers compute the same."""

import math
from typing import Any

import torch

from userbench_engine import Message
from userbench_engine.recipe import Recipe, values_used_by
from userbench_engine.trees import leaves_of, plain_values, tensors_in


def sample_of(tensor: torch.Tensor, most: int) -> Message:
    """The stride is that of the native engines, which passes over no column."""
    tensor = plain_values(tensor)
    stride = max(1, tensor.numel() // max(most, tensor.size(-1) if tensor.dim() > 1 else 1))
    while math.gcd(stride, tensor.numel()) > 1:
        stride -= 1
    values = tensor.flatten()[::stride].double().tolist()
    return {
        "shape": list(tensor.shape),
        "stride": stride,
        "values": [value if math.isfinite(value) else None for value in values],
    }


def sample_outputs(output: Any, most: int) -> list[Message]:
    leaves = list(leaves_of(output))
    # A step may return no more than its loss, as a number.
    tensors = list(tensors_in(leaves)) or [torch.tensor(x) for x in leaves if type(x) is float]
    return [sample_of(tensor, most) for tensor in tensors]


def trained_weights(recipe: Recipe, optimizers: list[Any]) -> dict[str, torch.Tensor]:
    """Returns those of the model, and of the optimizers and modules that its functions use."""
    named = [] if recipe.module is None else recipe.module.named_parameters()
    weights: dict[str, torch.Tensor] = dict(named)
    seen = {id(weight) for weight in weights.values()}
    for owner in (*optimizers, *values_used_by(recipe.step), *values_used_by(recipe.model)):
        more = list(owner.parameters()) if isinstance(owner, torch.nn.Module) else []
        if isinstance(owner, torch.optim.Optimizer):
            more = [weight for group in owner.param_groups for weight in group["params"]]
        for weight in (x for x in more if id(x) not in seen):
            seen.add(id(weight))
            weights[f"weight {len(weights)}"] = weight
    return weights


def sample_weights(weights: dict[str, torch.Tensor], most: int) -> list[Message]:
    made = {name: x for name, x in weights.items() if not torch.nn.parameter.is_lazy(x)}
    return [sample_of(weight, most) | {"name": name} for name, weight in made.items()]
