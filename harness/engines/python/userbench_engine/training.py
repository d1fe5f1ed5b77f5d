"""The loss and optimizer of a model whose callable gives none."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import optim
from torch.nn import functional

from userbench_engine import Message
from userbench_engine.errors import Unsupported, UsageError
from userbench_engine.recipe import Recipe
from userbench_engine.trees import tensors_in

OPTIMIZERS: dict[str, Any] = {
    "sgd": optim.SGD,
    "adam": optim.Adam,
    "adamw": optim.AdamW,
    "rmsprop": optim.RMSprop,
}


def make_optimizers(recipe: Recipe, spec: Message) -> list[Any]:
    """The callable may give an optimizer, several, or what makes one from the parameters."""
    given = recipe.optimizer
    if isinstance(given, list | tuple):
        return list(given)
    if given is not None and not callable(given):
        return [given]
    parameters = list(recipe.module.parameters()) if recipe.module is not None else []
    if not parameters:
        raise Unsupported("it has no parameters to train; return a module, or an 'optimizer'")
    if given is not None:
        return [given(parameters)]
    unused = {"name", "momentum" if spec["name"].startswith("adam") else "betas"}
    options = {key: value for key, value in spec.items() if key not in unused}
    return [OPTIMIZERS[spec["name"]](parameters, **options)]


def is_loss(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and value.dim() == 0 and value.requires_grad


def returned_loss(output: Any) -> Any:
    """Finds the loss in what a model returns, as transformers' and detection models do."""
    named = output.get("loss") if isinstance(output, Mapping) else getattr(output, "loss", None)
    if isinstance(named, torch.Tensor):
        return named if named.dim() == 0 else named.mean()
    tensors = list(tensors_in(output))
    if isinstance(output, Mapping) and tensors and all(map(is_loss, tensors)):
        return sum(tensors[1:], tensors[0])
    return next(filter(is_loss, tensors[:1] + tensors[-1:]), None)


class DefaultLoss:
    """The loss that the model returns, or else that of its first output against a fixed target."""

    def __init__(self, name: str, notes: list[str]) -> None:
        self.name, self.notes = name, notes
        self.targets: dict[torch.Size, torch.Tensor] = {}

    def __call__(self, output: Any) -> Any:
        if not self.targets and (loss := returned_loss(output)) is not None:
            return loss
        scores = next((tensor for tensor in tensors_in(output) if tensor.requires_grad), None)
        if scores is None:
            raise UsageError("nothing that the model returns has a gradient, so it cannot train")
        if self.name == "cross_entropy" and scores.dim() == 3:
            scores = scores.flatten(0, 1)  # a sequence has its classes last
        if scores.shape not in self.targets:
            self.targets[scores.shape] = self.make_target(scores)
        target = self.targets[scores.shape]
        if self.name == "cross_entropy":
            return functional.cross_entropy(scores, target)
        if self.name == "mse":
            return functional.mse_loss(scores, target.view_as(scores))
        return functional.binary_cross_entropy(scores, target)

    def make_target(self, scores: torch.Tensor) -> torch.Tensor:
        if self.name == "cross_entropy" and (scores.dim() < 2 or scores.size(1) < 2):
            self.name = "mse"
        self.notes.append(f"It has no loss of its own, so {self.name} to a fixed target is used.")
        if self.name == "cross_entropy":
            return torch.randint(scores.size(1), (scores.size(0), *scores.shape[2:]))
        return torch.rand_like(scores) if self.name == "mse" else torch.ones_like(scores)
