"""Checks that each room includes only the rooms below it, and that LibTorch stays in the worker."""

import fnmatch
import sys
from collections.abc import Iterator
from pathlib import Path

from includes import ROOT, library_includes, project_includes, reachable_from, sources

# Each room may include the rooms listed for it, and all that those may include. A file belongs to
# the first room whose pattern matches it.
ROOMS: dict[str, tuple[str, list[str]]] = {
    "cli": ("harness/cli/*", ["studies"]),
    "worker": ("harness/worker/*", ["worker halves", "suites"]),
    "studies": ("harness/studies/*", ["suites"]),
    "worker halves": ("userbenchmark/*/worker.?pp", ["engines", "models", "suite data"]),
    "suite data": ("userbenchmark/*/definition.hpp", ["library"]),
    "suites": ("userbenchmark/*", ["run", "suite data"]),
    "run": ("harness/run/*", ["present", "abilities", "library", "model specs"]),
    "abilities": ("harness/engines/*/abilities.?pp", ["protocol"]),
    "engines": ("harness/engines/*", ["abilities", "models"]),
    "model specs": ("models/spec/*", ["results"]),
    "models": ("models/*", ["library", "model specs"]),
    "public headers": ("harness/library/include/*", []),
    "library": ("harness/library/*", ["protocol"]),
    "present": ("harness/present/*", ["analysis"]),
    "analysis": ("harness/analysis/*", ["results"]),
    "protocol": ("harness/protocol/*", ["results"]),
    "results": ("harness/results/*", ["trace"]),
    "trace": ("harness/trace/*", ["os", "public headers"]),
    "os": ("harness/os/*", ["base"]),
    "base": ("harness/base/*", []),
}
MAY_USE_LIBTORCH = {"worker", "worker halves", "engines", "models", "library", "public headers"}
# Analysis is given results, and neither opens files nor prints.
ANALYSIS_MAY_NOT_INCLUDE = ("harness/os/console*", "harness/os/files/*", "harness/os/input/*")


def matches(path: Path, pattern: str) -> bool:
    return fnmatch.fnmatch(str(path.relative_to(ROOT)), pattern)


def room_of(path: Path) -> str:
    for room, (pattern, _) in ROOMS.items():
        if matches(path, pattern):
            return room
    sys.exit(f"{path} is in no room; add one to {__file__}")


def rooms_open_to(room: str) -> set[str]:
    return {room}.union(*map(rooms_open_to, ROOMS[room][1]))


def uses_libtorch(path: Path) -> bool:
    names = (name for file in reachable_from(path) for name in library_includes(file))
    return any(name.startswith(("torch/", "ATen/", "c10/")) for name in names)


def violations() -> Iterator[str]:
    for path in sources("harness", "models", "userbenchmark"):
        room = room_of(path)
        for header in project_includes(path):
            does_io = any(matches(header, pattern) for pattern in ANALYSIS_MAY_NOT_INCLUDE)
            if room_of(header) not in rooms_open_to(room) or (room == "analysis" and does_io):
                yield f"{path}: {room} may not include {header.relative_to(ROOT)}"
        if room not in MAY_USE_LIBTORCH and uses_libtorch(path):
            yield f"{path}: {room} may not reach a LibTorch header"


if __name__ == "__main__":
    sys.exit("\n".join(violations()) or None)
