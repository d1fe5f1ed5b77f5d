"""When a case runs on another revision, its imports must not come from the working tree.

They would through PYTHONPATH, an editable install, or a model that is not in git.
"""

import importlib.util
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType

from userbench_engine.user_files import is_installed


def in_checkout(path: Path) -> Path:
    """Returns the checkout's copy of a path in the working tree, and any other path as it is."""
    if "USERBENCH_CHECKOUT" not in os.environ:
        return path
    checkout, repository = (Path(os.environ[f"USERBENCH_{x}"]) for x in ("CHECKOUT", "REPOSITORY"))
    real = path.resolve()
    if real.is_relative_to(checkout) or not real.is_relative_to(repository) or is_installed(real):
        return path
    return checkout / real.relative_to(repository)


class CheckoutFinder:
    """Asks the other finders, and swaps what they find in the working tree."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        others = (x for x in sys.meta_path if x is not self and hasattr(x, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec is None or not spec.has_location or spec.origin is None:
            return spec
        file = in_checkout(Path(spec.origin))
        if file == Path(spec.origin):
            return spec
        if not file.exists():
            raise ModuleNotFoundError(f"No module named '{name}' in this revision", name=name)
        return importlib.util.spec_from_file_location(name, file)


def import_from_checkout() -> None:
    if "USERBENCH_CHECKOUT" in os.environ:
        sys.path[:] = [str(in_checkout(Path(folder))) for folder in sys.path]
        sys.meta_path.insert(0, CheckoutFinder())
