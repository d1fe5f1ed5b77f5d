"""Waits until a script imports PyTorch, which may be after it has set PyTorch's variables."""

import importlib.util
import os
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


class PyTorchWatch:
    def __init__(self) -> None:
        self.is_asking = False

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        """A library may only look whether PyTorch is there, so this stays until it is loaded."""
        if name != "torch" or self.is_asking:
            return None
        self.is_asking = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self.is_asking = False
        if spec is not None and spec.loader is not None:
            execute = spec.loader.exec_module

            def execute_and_hook(module: ModuleType) -> None:
                execute(module)
                sys.meta_path.remove(self)
                from userbench_engine.script_hooks import hook_script

                hook_script()

            spec.loader.exec_module = execute_and_hook  # type: ignore[method-assign]
        return spec


def watch_for_pytorch() -> None:
    if "USERBENCH_CHECKOUT" in os.environ:
        from userbench_engine.checkout import import_from_checkout

        import_from_checkout()
    sys.meta_path.insert(0, PyTorchWatch())
