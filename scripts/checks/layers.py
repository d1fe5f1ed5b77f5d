"""Checks that each folder includes only those below it, and that LibTorch stays in the worker."""

import sys
from collections.abc import Iterator
from pathlib import Path

from includes import ROOT, library_includes, project_includes, reachable_from, sources

# Lowest first. Folders on one line may not include each other.
LAYERS = [
    ["harness/library/include"],
    ["harness/base"],
    ["harness/stats", "harness/system"],
    ["harness/trace", "harness/measurement"],
    ["harness/profile", "harness/tracer"],
    ["harness/results", "harness/config", "harness/protocol"],
    ["harness/compare", "harness/runner", "harness/timer"],
    ["harness/experiment", "harness/history", "harness/export", "harness/cluster"],
    ["harness/microbench", "harness/report", "harness/tuning", "harness/doctor"],
    ["harness/torch", "models/spec"],
    ["models"],
    ["models/runtime"],
    ["userbenchmark"],
    ["harness/cli", "harness/worker"],
]
HEIGHTS = {ROOT / folder: height for height, layer in enumerate(LAYERS) for folder in layer}
MAY_USE_LIBTORCH = {
    ROOT / f
    for f in (
        "harness/library/include",
        "harness/torch",
        "harness/worker",
        "models",
        "models/runtime",
        "userbenchmark",
    )
}


def folder_of(path: Path) -> Path:
    for parent in path.parents:
        if parent in HEIGHTS:
            return parent
    sys.exit(f"{path} is in no layer; add its folder to {__file__}")


def uses_libtorch(path: Path) -> bool:
    names = (name for file in reachable_from(path) for name in library_includes(file))
    return any(name.startswith(("torch/", "ATen/", "c10/")) for name in names)


def violations() -> Iterator[str]:
    for path in sources("harness", "models", "userbenchmark"):
        folder = folder_of(path)
        for header in project_includes(path):
            if folder_of(header) != folder and HEIGHTS[folder_of(header)] >= HEIGHTS[folder]:
                yield f"{path}: includes {header.relative_to(ROOT)}, which is not below it"
        if folder not in MAY_USE_LIBTORCH and uses_libtorch(path):
            yield f"{path}: reaches a LibTorch header"


if __name__ == "__main__":
    sys.exit("\n".join(violations()) or None)
