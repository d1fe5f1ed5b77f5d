"""Lets pip build a checkout, which scripts/build_wheel does with our pinned toolchain."""

import subprocess
from pathlib import Path


class UnsupportedOperation(Exception):
    """This name tells a front end to build the wheel straight from the checkout."""


def build_wheel(wheel_directory: str, *_: object, **__: object) -> str:
    script = Path(__file__).resolve().parents[2] / "scripts/build_wheel"
    printed = subprocess.check_output(["bash", script, wheel_directory], text=True)
    return Path(printed.splitlines()[-1]).name


def build_sdist(*_: object, **__: object) -> str:
    raise UnsupportedOperation("userbench has no source distribution; build its wheel")
