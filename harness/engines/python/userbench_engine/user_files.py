"""Tells the user's own source files from those of Python and of installed packages."""

import contextlib
import functools
import json
import os
import re
import site
import sys
import sysconfig
import urllib.parse
from pathlib import Path

ENGINE = Path(__file__).resolve().parent
INSTALLED = [
    Path(folder).resolve()
    for folder in (sysconfig.get_path("stdlib"), *site.getsitepackages(), str(ENGINE.parent))
]


def is_installed(path: Path) -> bool:
    in_packages = bool({"site-packages", "dist-packages"} & set(path.parts))
    return in_packages or any(path.is_relative_to(folder) for folder in INSTALLED)


@functools.cache
def is_users_own(file: str) -> bool:
    if "site-packages" in file:  # this spares thousands of calls to the file system
        return False
    # Debian's sitecustomize.py lies among the installed files, but is a link into /etc.
    places = Path(file).resolve(), Path(file).parent.resolve()
    return places[0].is_file() and not any(map(is_installed, places))


@functools.cache
def short_path(file: str) -> str:
    """Returns the path as it is imported, such as "torch/nn/functional.py"."""
    path = Path(file)
    roots = [Path(root) for root in sys.path if root and path.is_relative_to(root)]
    return str(path.relative_to(max(roots, key=lambda root: len(root.parts)))) if roots else file


def imported_files() -> dict[str, str]:
    """Returns the file of each imported module that has one, by the module's name."""
    # Asking a lazy module for an attribute would import all of it.
    files = {x: getattr(sys.modules[x], "__dict__", {}).get("__file__") for x in list(sys.modules)}
    # PyTorch writes modules of its own to temporary folders.
    compiled = os.getenv("TORCHINDUCTOR_CACHE_DIR") or "no folder"
    return {
        name: file
        for name, file in files.items()
        if isinstance(file, str) and file.startswith("/") and not file.startswith(compiled)
        if not name.startswith(("__", "_remote_module"))
    }


def locally_installed_packages() -> set[str]:
    """Returns the packages that pip copied from a local folder, as `pip install .` does."""
    packages = set()
    for origin in (x for folder in sys.path for x in Path(folder).glob("*-info/direct_url.json")):
        with contextlib.suppress(OSError, ValueError, KeyError):
            url = urllib.parse.urlparse(json.loads(origin.read_text())["url"])
            if url.scheme == "file" and Path(urllib.parse.unquote(url.path)).is_dir():
                files = origin.with_name("RECORD").read_text().splitlines()
                packages |= {re.split("[/.]", file)[0] for file in files}
    return packages - {"torch"}


def source_files(package: str | None) -> list[str]:
    """Returns the imported files that are the user's own, or that belong to `package`."""
    if package is None:  # the model is a library's
        return []
    own, files = {package, *locally_installed_packages()}, imported_files().items()
    return sorted({x for name, x in files if name.partition(".")[0] in own or is_users_own(x)})
