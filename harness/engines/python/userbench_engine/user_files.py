"""Tells the user's own source files from those of Python and of installed packages."""

import functools
import site
import sys
import sysconfig
from pathlib import Path

ENGINE = Path(__file__).resolve().parent
INSTALLED = [
    Path(folder).resolve()
    for folder in (sysconfig.get_path("stdlib"), *site.getsitepackages(), str(ENGINE.parent))
]


@functools.cache
def is_users_own(file: str) -> bool:
    path = Path(file).resolve()
    if not path.is_file() or {"site-packages", "dist-packages"} & set(path.parts):
        return False
    return not any(path.is_relative_to(folder) for folder in INSTALLED)


@functools.cache
def short_path(file: str) -> str:
    """Returns the path as it is imported, such as "torch/nn/functional.py"."""
    path = Path(file)
    roots = [Path(root) for root in sys.path if root and path.is_relative_to(root)]
    return str(path.relative_to(max(roots, key=lambda root: len(root.parts)))) if roots else file


def source_files(package: str) -> list[str]:
    """Returns the imported files that are the user's own, or that belong to `package`."""
    files = set()
    for name, module in list(sys.modules.items()):
        # Asking a lazy module for an attribute would import all of it.
        file = getattr(module, "__dict__", {}).get("__file__")
        if not isinstance(file, str) or not Path(file).is_absolute() or name.startswith("__"):
            continue
        if name.partition(".")[0] == package or is_users_own(file):
            files.add(file)
    return sorted(files)
