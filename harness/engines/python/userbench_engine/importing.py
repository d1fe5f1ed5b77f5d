"""Imports what `FILE.py:NAME` or `MODULE:NAME` names."""

import ast
import difflib
import importlib
import importlib.util
import os
import sys
from collections.abc import Iterator
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from userbench_engine.checkout import import_from_checkout, in_checkout
from userbench_engine.errors import UsageError
from userbench_engine.user_files import is_users_own

WRITE_BYTECODE = SourceFileLoader.set_data


def import_file(file: Path) -> ModuleType:
    """Imports it under its own name, so that pickle and TorchScript can find its classes."""
    if not file.is_file():
        raise UsageError(f"there is no file {file}")
    root = file.parent
    while (root / "__init__.py").is_file() and root != root.parent:
        root = root.parent
    if root != file.parent:
        sys.path.insert(0, str(root))
        sys.path.append(str(file.parent))
        parts = file.relative_to(root).with_suffix("").parts
        return importlib.import_module(".".join(parts).removesuffix(".__init__"))
    sys.path.insert(0, str(root))
    name = "".join(letter if letter.isalnum() else "_" for letter in file.stem)
    if name in sys.modules or not name.isidentifier():
        name = f"user_{name}"
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec is not None and spec.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def cache_only_installed_bytecode() -> None:
    """Bytecode would litter the user's folder, and can outlive an edit made within the same second.

    A library that was installed without any, as uv does it, must not be compiled at every start.
    """

    def set_data(loader: SourceFileLoader, path: str, data: Any, **options: Any) -> None:
        if not is_users_own(loader.path):
            WRITE_BYTECODE(loader, path, data, **options)

    SourceFileLoader.set_data = set_data  # type: ignore[assignment,method-assign]


def set_search_path(place: str) -> None:
    cache_only_installed_bytecode()
    # A script that reads its arguments as it is imported must not see ours.
    sys.argv = [place]
    # The current folder comes after PYTHONPATH, which may name another copy of the same code.
    given = {in_checkout(Path(x).absolute()) for x in os.getenv("PYTHONPATH", "").split(os.pathsep)}
    import_from_checkout()
    taken = [index for index, folder in enumerate(sys.path) if Path(folder) in given]
    sys.path.insert(max(taken, default=-1) + 1, str(Path.cwd()))


def import_place(place: str) -> ModuleType:
    set_search_path(place)
    if place.endswith(".py"):
        return import_file(in_checkout(Path(place).absolute()))
    return importlib.import_module(place)


def is_library(module: str) -> bool:
    spec = importlib.util.find_spec(module.partition(".")[0])
    return spec is not None and spec.origin is not None and not is_users_own(spec.origin)


def leading_imports(place: str) -> Iterator[str]:
    """Yields the libraries that a file imports before any code of the user's has run."""
    file = in_checkout(Path(place).absolute())
    if file.with_name("__init__.py").exists():
        return
    set_search_path(place)
    sys.path.insert(0, str(file.parent))
    for node in ast.parse(file.read_bytes()).body:
        if isinstance(node, ast.Import):
            modules = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and node.level == 0:
            modules = [node.module]
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            continue
        else:
            return
        if not all(map(is_library, modules)):
            return
        yield from modules


def find_member(module: ModuleType, place: str, name: str) -> Any:
    """The name may have dots, as "Net.small" has."""
    found: Any = module
    for part in name.split("."):
        if not hasattr(found, part):
            known = [key for key in dir(found) if not key.startswith("_")]
            near = difflib.get_close_matches(part, known, n=1)
            advice = f"did you mean '{near[0]}'?" if near else "name a function or class in it"
            raise UsageError(f"{Path(place).name} defines no '{name}'; {advice}")
        found = getattr(found, part)
    return found
