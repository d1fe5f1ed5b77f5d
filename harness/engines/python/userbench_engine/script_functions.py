"""Wraps the function that --step MODULE:FUNCTION names, as soon as the script has defined it."""

import inspect
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any


class FunctionWatch:
    """No import tells of a script's own functions, so this looks at each call that Python makes,
    and at each line of the module's top level."""

    def __init__(self, step: str, wrap: Callable[[Any], Any], fail: Callable[[str], None]) -> None:
        place, _, name = step.rpartition(":")
        self.names, self.wrap, self.fail = name.split("."), wrap, fail
        self.module = place.removesuffix(".py").replace("/", ".")
        self.file = f"/{self.module.replace('.', '/')}.py"
        self.has_read_source = False

    def begin(self) -> None:
        for frame, _ in traceback.walk_stack(None):
            if frame.f_code.co_name == "<module>":
                frame.f_trace = self.look
        sys.settrace(self.look)

    def find_module(self) -> ModuleType | None:
        main = sys.modules["__main__"]
        is_script = vars(main).get("__file__", "").endswith(self.file)
        return main if is_script else sys.modules.get(self.module)

    def look(self, frame: FrameType, *_: Any) -> Any:
        if (module := self.find_module()) is None:
            return None
        if self.names[0] in vars(module):
            sys.settrace(None)
            self.replace_in(module)
            return None
        if not self.has_read_source:
            self.has_read_source = True
            file = Path(vars(module).get("__file__") or "")
            if file.is_file() and self.names[0].encode() not in file.read_bytes():
                self.fail(f"--step: {file.name} has no '{self.names[0]}'; name a function of it")
        return self.look if frame.f_code.co_name == "<module>" else None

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
