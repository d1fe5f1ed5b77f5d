"""The loss and optimizer of a model whose callable gives none."""

import functools
from collections.abc import Callable, Mapping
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


def as_optimizers(given: Any) -> list[Any]:
    """The list may hold schedulers too, which are stepped in their turn."""
    optimizers = list(given) if isinstance(given, list | tuple) else [given]
    for optimizer in optimizers:
        if not hasattr(optimizer, "step") or isinstance(optimizer, optim.LBFGS):
            raise UsageError(
                f"userbench cannot step a {type(optimizer).__name__}; return a 'step' of your own"
            )
    return optimizers


def make_optimizers(recipe: Recipe, spec: Message) -> list[Any]:
    """The callable may give an optimizer, several, or what makes them from the parameters."""
    given = recipe.optimizer
    if given is not None and not callable(given):
        return as_optimizers(given)
    parameters = list(recipe.module.parameters()) if recipe.module is not None else []
    if not parameters:
        raise Unsupported("it has no parameters to train; return a module, or an 'optimizer'")
    if given is not None:
        return as_optimizers(given(parameters))
    unused = {"name", "momentum" if spec["name"].startswith("adam") else "betas"}
    options = {key: value for key, value in spec.items() if key not in unused}
    return [OPTIMIZERS[spec["name"]](parameters, **options)]


def is_loss(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and value.dim() == 0 and value.requires_grad


def weights_behind(tensor: torch.Tensor) -> set[Any]:
    """Returns the nodes that a backward pass from the tensor would end in."""
    seen, unseen = set(), {tensor.grad_fn} - {None}
    while unseen:
        seen |= unseen
        unseen = {after for node in unseen for after, _ in node.next_functions} - seen - {None}  # type: ignore[union-attr]
    return {node for node in seen if hasattr(node, "variable")}


def position_of_loss(tensors: list[torch.Tensor]) -> int | None:
    """A first or last scalar is no loss if, like a learnt temperature, it skips most weights."""
    scores = next((x for x in tensors if x.requires_grad and x.dim() > 0), None)
    needed = set() if scores is None else weights_behind(scores)
    for position in (0, -1) if tensors else ():
        scalar = tensors[position]
        if is_loss(scalar) and 2 * len(needed & weights_behind(scalar)) >= len(needed):
            return position
    return None


def find_returned_loss(output: Any) -> Callable[[Any], Any] | None:
    """Returns what takes the loss from an output such as transformers' or a detection model's."""

    def by_name(each: Any) -> Any:
        return each.get("loss") if isinstance(each, Mapping) else getattr(each, "loss", None)

    if isinstance(named := by_name(output), torch.Tensor):
        return by_name if named.dim() == 0 else lambda each: by_name(each).mean()
    tensors = list(tensors_in(output))
    if isinstance(output, Mapping) and tensors and all(map(is_loss, tensors)):
        return lambda each: functools.reduce(torch.add, tensors_in(each))
    position = position_of_loss(tensors)
    return None if position is None else lambda each: list(tensors_in(each))[position]


class DefaultLoss:
    """The loss that the model returns, or else that of its first output against a fixed target."""

    def __init__(self, name: str, notes: list[str]) -> None:
        self.name, self.notes = name, notes
        self.targets: dict[torch.Size, torch.Tensor] = {}
        self.take_returned: Callable[[Any], Any] | None = None

    def __call__(self, output: Any) -> Any:
        if not self.targets and self.take_returned is None:
            self.take_returned = find_returned_loss(output)
        if self.take_returned is not None:
            return self.take_returned(output)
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
            shape = (scores.size(0), *scores.shape[2:])
            return torch.randint(scores.size(1), shape).to(scores.device)
        return torch.rand_like(scores) if self.name == "mse" else torch.ones_like(scores)
