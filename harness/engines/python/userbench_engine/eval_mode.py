"""A case that is saved as eval runs its modules in eval mode, and updates no weights."""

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


def put_in_eval_mode(root: torch.nn.Module) -> None:
    try:
        root.eval()
    except NotImplementedError:  # torch.export has fixed the mode of some part
        for module in root.modules():
            module.training = False


def first_values(modules: list[torch.nn.Module]) -> str:
    """Returns a few values of each weight, as text so that a NaN equals itself."""
    # An embedding with max_norm changes its weights in eval too.
    owners = (module for module in modules if getattr(module, "max_norm", None) is None)
    weights = (weight for module in owners for weight in module.parameters(recurse=False))
    plain = (x.detach() for x in weights if type(x) is torch.nn.Parameter and x.requires_grad)
    dense = (x for x in plain if x.layout == torch.strided and x.numel() > 0 and not x.is_meta)
    return str([torch.atleast_1d(x)[(0,) * (x.dim() - 1)][:16].tolist() for x in dense])


class EvalMode:
    """Puts the modules in eval mode. The user's own step may undo that, so it is watched."""

    def __init__(self, recipe: Recipe) -> None:
        whole = recipe.module if recipe.step is None else None
        roots = all_outermost_modules() if whole is None else [whole]
        for root in roots:
            put_in_eval_mode(root)
        watched = roots if whole is None else []
        self.modules = [x for root in watched for x in root.modules() if not is_training(x)]
        self.has_updated = False
        self.checks = 0
        self.values = ""
        if whole is None:
            register_optimizer_step_post_hook(self.note_update)

    def note_update(self, *_: Any) -> None:
        self.has_updated = True

    def look_for_updates_by_hand(self) -> None:
        """A first step may mask or initialise weights, so only later changes count."""
        self.checks += 1
        if self.checks.bit_count() == 1:  # ever more seldom, as it takes time between turns
            before, self.values = self.values, first_values(self.modules)
            self.has_updated |= self.checks > 1 and self.values != before

    def check(self) -> None:
        self.look_for_updates_by_hand()
        if self.has_updated:
            raise UsageError(f"its step updates weights, {CURE}")
        if any(map(is_training, self.modules)):
            raise UsageError(f"its step puts a module in train mode, {CURE}")
