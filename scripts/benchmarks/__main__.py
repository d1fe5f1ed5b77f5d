"""Runs groups of benchmarks and prints each as a Markdown table for docs/performance.md."""

import argparse
import contextlib
import tempfile
from collections.abc import Callable, Iterable

from benchmarks import costs
from benchmarks.measuring import Row

GROUPS: dict[str, Callable[[], Iterable[Row]]] = {
    "startup": costs.startup,
    "headline": costs.headline,
    "build": costs.build,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="NAME", help=f"of {', '.join(GROUPS)}")
    names = parser.parse_args().groups or list(GROUPS)
    if unknown := [name for name in names if name not in GROUPS]:
        parser.error(f"no group '{unknown[0]}'; choose from {', '.join(GROUPS)}")

    for name in names:
        print(f"\n| {name} | Measured | Target |\n|---|---|---|", flush=True)
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            for row in GROUPS[name]():
                print(f"| {row.what} | {row.measured} | {row.verdict()} |", flush=True)


main()
