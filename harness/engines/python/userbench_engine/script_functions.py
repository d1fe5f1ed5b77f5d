"""Wraps the function that --step MODULE:FUNCTION names, as soon as the script has defined it."""

import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any


class FunctionWatch:
    """No import tells of a script's own functions, so this looks whenever Python makes a call."""

    def __init__(self, step: str, wrap: Callable[[Any], Any], fail: Callable[[str], None]) -> None:
        place, _, name = step.rpartition(":")
        self.names, self.wrap, self.fail = name.split("."), wrap, fail
        main = sys.modules["__main__"]
        self.module = place.removesuffix(".py").replace("/", ".")
        is_script = Path(getattr(main, "__file__", "")).stem == self.module.rpartition(".")[2]
        self.module = "__main__" if is_script else self.module
        self.has_read_source = False

    def look(self, *_: Any) -> None:
        if (module := sys.modules.get(self.module)) is None:
            return
        if self.names[0] in vars(module):
            sys.settrace(None)
            self.replace_in(module)
        elif not self.has_read_source:
            self.has_read_source = True
            file = Path(vars(module).get("__file__") or "")
            if file.is_file() and self.names[0].encode() not in file.read_bytes():
                self.fail(f"--step: {file.name} has no '{self.names[0]}'; name a function of it")

    def replace_in(self, owner: Any) -> None:
        for name in self.names[:-1]:
            owner = getattr(owner, name, None)
        function = inspect.getattr_static(owner, self.names[-1], None)
        if isinstance(function, staticmethod | classmethod):
            setattr(owner, self.names[-1], type(function)(self.wrap(function.__func__)))
        elif inspect.isroutine(function):
            setattr(owner, self.names[-1], self.wrap(function))
        else:
            self.fail(f"--step: '{'.'.join(self.names)}' is no function or method of {self.module}")
