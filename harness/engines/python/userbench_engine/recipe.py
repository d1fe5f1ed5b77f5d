"""What a model's callable returns: the model, and perhaps its inputs and how it is trained."""

import contextlib
import dataclasses
import difflib
import inspect
import random
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import torch

from userbench_engine.errors import UsageError

# TorchBench's seed, which the LibTorch engine uses too.
SEED = 1337
BATCH_PARAMETERS = ("batch_size", "batch")


@dataclass
class Recipe:
    model: Callable[..., Any] | None = None
    inputs: Any = None
    loss: Callable[..., Any] | None = None
    optimizer: Any = None
    data: Any = None
    step: Callable[..., Any] | None = None
    batch_size: int | None = None

    @property
    def module(self) -> torch.nn.Module | None:
        """The model's module. A model may also be a function, or a method such as `generate`."""
        owner = getattr(self.model, "__self__", self.model)
        return owner if isinstance(owner, torch.nn.Module) else None

    def holder(self) -> torch.nn.Module:
        """Returns the model's module, or one that holds those which a plain function uses."""
        if self.module is not None:
            return self.module
        used = values_used_by(self.model)
        return torch.nn.ModuleList(x for x in used if isinstance(x, torch.nn.Module))

    def streams_data(self) -> bool:
        return self.data is not None and not isinstance(self.data, list | tuple)

    def may_have_helpers(self) -> bool:
        """Whether the user's code may start processes or threads that work beside the steps."""
        return self.streams_data() or self.step is not None


def seed_everything(seed: int) -> None:
    torch.manual_seed(seed)
    random.seed(seed)
    if numpy := sys.modules.get("numpy"):
        numpy.random.seed(seed)


def parameters_of(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter] | None:
    """Returns None for a function that does not tell, as some of PyTorch's own do not."""
    is_module = isinstance(function, torch.nn.Module)
    try:
        return inspect.signature(function.forward if is_module else function).parameters  # type: ignore[attr-defined]
    except (TypeError, ValueError):
        return None


def required_parameters(function: Callable[..., Any]) -> list[str]:
    return [
        name
        for name, parameter in (parameters_of(function) or {}).items()
        if parameter.default is parameter.empty
        and parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    ]


def values_used_by(function: Any) -> list[Any]:
    """Returns the globals and the captured variables that a plain function reads."""
    if not inspect.isfunction(function):
        return []
    # inspect.getclosurevars fails on a variable that was never set, and its order may vary.
    used = []
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):
            used.append(cell.cell_contents)
    known = function.__globals__
    return used + [known[name] for name in function.__code__.co_names if name in known]


def recipe_of_dict(made: Mapping[str, Any], name: str) -> Recipe:
    keys = [field.name for field in dataclasses.fields(Recipe)]
    for key in made:
        if key not in keys:
            near = difflib.get_close_matches(str(key), keys, n=1)
            advice = f"did you mean '{near[0]}'?" if near else f"the keys are {', '.join(keys)}"
            raise UsageError(f"{name} returns the unknown key '{key}'; {advice}")
    recipe = Recipe(**made)
    if recipe.model is None and recipe.step is None:
        raise UsageError(f"{name} returns neither a 'model' nor a 'step'; add one")
    if isinstance(recipe.model, list | tuple):
        recipe.model = torch.nn.ModuleList(recipe.model)
    if isinstance(recipe.model, Mapping):
        recipe.model = torch.nn.ModuleDict(recipe.model)
    for key in ("model", "loss", "step"):
        if (value := getattr(recipe, key)) is not None and not callable(value):
            raise UsageError(
                f"the '{key}' of {name} is a {type(value).__name__}; give a function or a module"
            )
    if recipe.step and recipe.data is not None and len(required_parameters(recipe.step)) > 1:
        raise UsageError(
            f"the 'step' of {name} takes several arguments, but gets each batch as one; "
            "write step(batch), and unpack it there"
        )
    return recipe


def recipe_of(made: Any, name: str) -> Recipe:
    if isinstance(made, Recipe):
        return made
    if isinstance(made, Mapping):
        return recipe_of_dict(made, name)
    if isinstance(made, tuple | list) and len(made) == 2 and callable(made[0]):
        if isinstance(made[1], torch.utils.data.DataLoader):
            raise UsageError(
                f"{name} returns a DataLoader as the inputs; return dict(model=model, data=loader)"
            )
        return Recipe(*made)
    if callable(made):
        return Recipe(made)
    what = "None" if made is None else f"a {type(made).__name__}"
    what += f" of {len(made)} items" if isinstance(made, tuple | list) else ""
    raise UsageError(
        f"{name} returns {what}; return a model, (model, inputs), or a dict with some of model, "
        "inputs, loss, optimizer, data and step"
    )


@dataclass
class Maker:
    """A callable that makes a recipe, and the sizes that the case gives it."""

    name: str
    function: Callable[..., Any]
    dimensions: dict[str, Any] = dataclasses.field(default_factory=dict)
    batch_size: int | None = None

    def batch_parameter(self) -> str | None:
        known = parameters_of(self.function) or {}
        return next((name for name in BATCH_PARAMETERS if name in known), None)

    def unknown_dimensions(self) -> list[str]:
        known = {name.lower() for name in parameters_of(self.function) or {}}
        return [name for name in self.dimensions if name not in known]

    def make(self) -> Recipe:
        """Passes each size for which the callable has a parameter of that name."""
        known = parameters_of(self.function) or {}
        sizes = {
            key: self.dimensions[key.lower()] for key in known if key.lower() in self.dimensions
        }
        if self.batch_size is not None and (parameter := self.batch_parameter()):
            sizes[parameter] = self.batch_size
        for missing in required_parameters(self.function):
            if missing not in sizes:
                flag = "-b N" if missing in BATCH_PARAMETERS else f"--dim {missing}=N"
                raise UsageError(
                    f"{self.name} needs the argument '{missing}'; give it a default, pass a size "
                    f"with {flag}, or name a function that makes the model"
                )
        return recipe_of(self.function(**sizes), self.name)
