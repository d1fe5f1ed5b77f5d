"""A case that is saved as eval runs its modules in eval mode, and updates no weights."""

import contextlib
import gc
from typing import Any

import torch
from torch.optim.optimizer import register_optimizer_step_post_hook

from userbench_engine.errors import UsageError
from userbench_engine.recipe import Recipe

CURE = "so it is no eval step; measure it with -t train"


def is_training(module: torch.nn.Module) -> bool:
    return bool(getattr(module, "training", False))  # a frozen script has no mode


def all_outermost_modules() -> list[torch.nn.Module]:
    """A function may reach its modules in any way, so this looks at all that there are."""
    modules = [x for x in gc.get_objects() if issubclass(type(x), torch.nn.Module)]
    modules = [module for module in modules if "_modules" in vars(module)]
    inner = {id(child) for module in modules for child in module.children()}
    return [module for module in modules if id(module) not in inner]


class EvalMode:
    """Puts the modules in eval mode. The user's own step may undo that, so it is watched."""

    def __init__(self, recipe: Recipe) -> None:
        is_whole = recipe.module is not None and recipe.step is None
        roots = (
            [recipe.module] if recipe.module is not None and is_whole else all_outermost_modules()
        )
        for root in roots:
            with contextlib.suppress(NotImplementedError):  # torch.export has fixed its mode
                root.eval()
        watched = [] if is_whole else roots
        self.modules = [x for root in watched for x in root.modules() if not is_training(x)]
        self.versions = [(x, x._version) for root in watched for x in made_parameters(root)]
        self.has_updated = False
        if watched:
            register_optimizer_step_post_hook(self.note_update)

    def note_update(self, *_: Any) -> None:
        self.has_updated = True

    def check(self) -> None:
        # An embedding with max_norm changes its weights too, but without a gradient.
        by_hand = any(x._version != was and x.grad is not None for x, was in self.versions)
        if self.has_updated or by_hand:
            raise UsageError(f"its step updates weights, {CURE}")
        if any(map(is_training, self.modules)):
            raise UsageError(f"its step puts a module in train mode, {CURE}")


def made_parameters(module: torch.nn.Module) -> list[torch.Tensor]:
    is_lazy = torch.nn.parameter.is_lazy
    return [x for x in module.parameters() if not is_lazy(x) and not x.is_inference()]
