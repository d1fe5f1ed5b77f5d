"""The project's C++ files, and which of them include which."""

import functools
import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SEARCH_PATH = (ROOT / "harness", ROOT / "harness/library/include", ROOT)
INCLUDE = re.compile(r'^#include ([<"])(.+?)[>"]', re.MULTILINE)


def sources(*folders: str) -> list[Path]:
    return sorted(path for folder in folders for path in (ROOT / folder).rglob("*.[ch]pp"))


@functools.cache
def project_includes(path: Path) -> list[Path]:
    included = INCLUDE.findall(path.read_text())
    names = [name for quote, name in included if quote == '"' or name.startswith("userbench/")]
    candidates = (folder / name for name in names for folder in SEARCH_PATH)
    return [candidate for candidate in candidates if candidate.exists()]


def library_includes(path: Path) -> list[str]:
    return [name for quote, name in INCLUDE.findall(path.read_text()) if quote == "<"]


def reachable_from(path: Path) -> set[Path]:
    """The file and every project header that it includes, however indirectly."""
    found = {path}
    waiting = [path]
    while waiting:
        new = set(project_includes(waiting.pop())) - found
        found |= new
        waiting += new
    return found
