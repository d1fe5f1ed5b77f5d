"""Puts a label around each call of a module, by which userbench gives operators their layer."""

import collections
import contextlib
import functools
import inspect
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.nn.modules import module as torch_modules

from userbench_engine.labels import class_name, close_label, open_label
from userbench_engine.patching import replaced


def all_places(
    module: torch.nn.Module, path: str, above: tuple[int, ...] = ()
) -> Iterator[tuple[str, torch.nn.Module]]:
    """Unlike named_modules(), this gives a shared module under each of its names."""
    yield path, module
    above = (*above, id(module))
    for name, child in module._modules.items():
        if child is not None and id(child) not in above:
            yield from all_places(child, f"{path}.{name}" if path else name, above)


@dataclass(slots=True)
class OpenCall:
    module: torch.nn.Module
    position: int
    handle: Any
    # How often it has called each shared module so far.
    calls: dict[int, int] = field(default_factory=dict)


class ModuleLabels:
    def __init__(self, model: torch.nn.Module | None, adopts_model: bool) -> None:
        """With `adopts_model`, the first module that is called is the model, if there is none."""
        self.adopts_model = adopts_model
        # The path and class of each module. A label holds a position in this list.
        self.modules: list[tuple[str, str]] = []
        self.positions: dict[int, list[int]] = {}
        self.roots: list[torch.nn.Module] = []
        self.classes: set[type] = set()
        self.open: dict[int, list[OpenCall]] = collections.defaultdict(list)
        self.patches = contextlib.ExitStack()
        self.has_seen_autocast = False
        if model is not None:
            self.add(model, "")

    def add(self, root: torch.nn.Module, prefix: str) -> None:
        self.roots.append(root)
        for path, module in all_places(root, prefix):
            self.positions.setdefault(id(module), []).append(len(self.modules))
            self.modules.append((path, class_name(module)))
            self.classes.add(type(module))

    def adopt(self, module: torch.nn.Module) -> None:
        """A module that a step calls beside the model is named after its class."""
        if not any(self.open.values()) and next(module.parameters(), None) is not None:
            alike = sum(type(root) is type(module) for root in self.roots)
            name = type(module).__name__ + (f"_{alike}" if alike else "")
            known = set(self.classes)
            self.add(module, "" if self.adopts_model and not self.roots else name)
            self.watch_forward_of(self.classes - known)

    def place_under(self, caller: OpenCall, module: torch.nn.Module) -> int:
        """A caller that has a module under several names is taken to call them in turn."""
        everywhere, above = self.positions[id(module)], self.modules[caller.position][0]
        start = f"{above}." if above else ""
        paths = {x: self.modules[x][0] for x in everywhere if self.modules[x][0].startswith(start)}
        depth = min((path.count(".") for path in paths.values()), default=0)
        nearest = [x for x, path in paths.items() if path.count(".") == depth] or everywhere[:1]
        count = caller.calls[id(module)] = caller.calls.get(id(module), -1) + 1
        return nearest[count % len(nearest)]

    def enter(self, module: torch.nn.Module, _: Any = None) -> None:
        if id(module) not in self.positions:
            self.adopt(module)
        if places := self.positions.get(id(module)):
            calls = self.open[threading.get_ident()]
            position = self.place_under(calls[-1], module) if calls and places[1:] else places[0]
            if len(calls) < 2 and not self.has_seen_autocast:
                self.has_seen_autocast = any(map(torch.is_autocast_enabled, ("cpu", "cuda")))
            calls.append(OpenCall(module, position, open_label(f"userbench.module#{position}")))

    def is_innermost(self, module: torch.nn.Module) -> bool:
        calls = self.open[threading.get_ident()]
        return bool(calls) and calls[-1].module is module

    def leave(self, module: torch.nn.Module, *_: Any) -> None:
        if self.is_innermost(module):
            close_label(self.open[threading.get_ident()].pop().handle)

    def labelled(self, forward: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(forward)
        def call(module: torch.nn.Module, /, *arguments: Any, **keywords: Any) -> Any:
            if self.is_innermost(module):
                return forward(module, *arguments, **keywords)
            self.enter(module)
            try:
                return forward(module, *arguments, **keywords)
            finally:
                self.leave(module)

        return call

    def watch_forward_of(self, classes: set[type]) -> None:
        """Code that calls forward() itself passes all hooks by."""
        for kind in classes:
            if inspect.isfunction(forward := inspect.getattr_static(kind, "forward", None)):
                self.patches.enter_context(replaced(kind, "forward", self.labelled(forward)))

    @contextlib.contextmanager
    def hooked(self) -> Iterator[None]:
        # A hook on a module itself would turn off the fast path of nn.TransformerEncoderLayer.
        with (
            self.patches,
            torch_modules.register_module_forward_pre_hook(self.enter),
            torch_modules.register_module_forward_hook(self.leave, always_call=True),
        ):
            self.watch_forward_of(self.classes)
            yield
