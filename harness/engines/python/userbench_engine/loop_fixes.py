"""Changes the optimizers and the loaders that the user's own code makes, as it makes them."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from torch import optim
from torch.utils.data import DataLoader, IterableDataset

from userbench_engine import Message
from userbench_engine.edits import Edits
from userbench_engine.errors import Unsupported
from userbench_engine.recipe import values_used_by

FUSABLE = optim.Adam, optim.AdamW, optim.Adagrad, optim.SGD
FIRST_ITEMS, DEEPEST_PART = 16, 6
NEEDS = {
    "fused_optimizer": "an Adam, AdamW, Adagrad or SGD of torch.optim",
    "loader_workers": (
        "a DataLoader over a data set that is no stream and has no random generator of its own"
    ),
    "pin_memory": "a DataLoader",
}


def parts_of(value: Any) -> list[Any]:
    """Returns its attributes, the first items of a list, and what its code reads."""
    if inspect.ismodule(value) or inspect.isclass(value):
        return []
    parts = list(value[:FIRST_ITEMS]) if isinstance(value, list | tuple) else []
    codes = value, *(getattr(type(value), name, None) for name in ("__getitem__", "__call__"))
    parts += [used for code in codes for used in values_used_by(code)]
    return [*parts, *getattr(value, "__dict__", {}).values()]


def holds_generator(dataset: Any) -> bool:
    """PyTorch gives each worker a seed only for the global generators."""
    level = [dataset]
    for _ in range(DEEPEST_PART):
        level = list({id(part): part for each in level for part in parts_of(each)}.values())
        if any(type(each).__name__ in ("Generator", "RandomState", "Random") for each in level):
            return True
    return False


def suits_workers(dataset: Any, worker_init_fn: Any) -> bool:
    """Each worker has a copy of the data set, so all would give one stream, or the same draws."""
    repeats_draws = worker_init_fn is None and holds_generator(dataset)
    return not isinstance(dataset, IterableDataset) and not repeats_draws


class LoopFixes:
    def __init__(self, settings: Message, edits: Edits) -> None:
        self.settings, self.edits = settings, edits
        self.unapplied = settings.keys() & NEEDS.keys()
        if "fused_optimizer" in settings:
            for kind in FUSABLE:
                self.amend_constructor(kind, self.optimizer_keywords)
        if settings.keys() & {"loader_workers", "pin_memory"}:
            self.amend_constructor(DataLoader, self.loader_keywords)

    def optimizer_keywords(self, given: Message) -> Message:
        self.unapplied.discard("fused_optimizer")
        return {"fused": True} | ({"foreach": False} if given.get("foreach") else {})

    def loader_keywords(self, given: Message) -> Message:
        keywords = {}
        if "loader_workers" in self.settings and suits_workers(
            given["dataset"], given.get("worker_init_fn")
        ):
            self.unapplied.discard("loader_workers")
            keywords["num_workers"] = self.settings["loader_workers"]
        if "pin_memory" in self.settings:
            self.unapplied.discard("pin_memory")
            keywords["pin_memory"] = True
        return keywords

    def amend_constructor(self, kind: Any, keywords_for: Callable[[Message], Message]) -> None:
        construct, signature = kind.__init__, inspect.signature(kind.__init__)

        @functools.wraps(construct)
        def amended(made: Any, /, *arguments: Any, **keywords: Any) -> None:
            call = signature.bind(made, *arguments, **keywords)
            for name, value in keywords_for(call.arguments).items():
                if call.arguments.get(name) != value:
                    self.edits.set_keyword(made, name, value, was_given=name in call.arguments)
                    call.arguments[name] = value
            construct(*call.args, **call.kwargs)

        kind.__init__ = amended

    def require_applied(self) -> None:
        """A case must not be saved under a setting that changed nothing."""
        for key in sorted(self.unapplied):
            raise Unsupported(f"--{key.replace('_', '-')} needs {NEEDS[key]}, and it made none")
