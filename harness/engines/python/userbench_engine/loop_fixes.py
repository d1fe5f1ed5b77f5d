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

FUSABLE = optim.Adam, optim.AdamW, optim.Adagrad, optim.SGD
NEEDS = {
    "fused_optimizer": "an Adam, AdamW, Adagrad or SGD of torch.optim",
    "loader_workers": "a DataLoader whose data set is no IterableDataset",
    "pin_memory": "a DataLoader",
}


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
        if "loader_workers" in self.settings and not isinstance(given["dataset"], IterableDataset):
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
