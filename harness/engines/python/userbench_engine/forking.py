"""Lets one process do the imports, and each worker of a comparison be a copy of it."""

import contextlib
import gc
import importlib
import os
import pkgutil
import random
import sys
import tempfile
import threading
import traceback
from collections.abc import Iterator
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

import torch

from userbench_engine import Message
from userbench_engine.checkout import in_checkout
from userbench_engine.compiling import ready_compiler
from userbench_engine.confinement import confine
from userbench_engine.errors import Unsupported, UsageError
from userbench_engine.importing import leading_imports
from userbench_engine.libraries import LIBRARIES
from userbench_engine.process import tune_malloc
from userbench_engine.user_files import imported_files, is_installed, is_users_own

# Each copy keeps blocks of random sizes, so that its tensors do not lie where the last one's did.
HEAP_PADDING: list[bytes] = []


class VariableWatch:
    """Notices if the user's code sets a variable, which a library may read as it is imported."""

    def __init__(self) -> None:
        self.has_seen_one = False

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        put = os.putenv

        def watched_put(*assignment: Any) -> None:
            # What a library sets as it is imported, it also sets when it is imported beforehand.
            files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(None))
            cause = next((x for x in files if "importlib" in x or is_users_own(x)), "")
            self.has_seen_one = self.has_seen_one or is_users_own(cause)
            put(*assignment)

        os.putenv = watched_put
        try:
            yield
        finally:
            os.putenv = put


def shadows_a_library(name: str) -> bool:
    """A library that is imported early would take the installed module, and not the user's."""
    folders = [folder for folder in sys.path if is_installed(Path(folder).resolve())]
    return PathFinder.find_spec(name, folders) is not None


def installed_modules() -> list[str]:
    files = imported_files()
    own = {name for name, file in files.items() if is_users_own(file)}
    if any(shadows_a_library(name) for name in own if "." not in name):
        return []
    return [name for name in files if name not in own]


def first_imports(request: Message) -> list[str]:
    place = request["definition"].get("source", "").rpartition(":")[0]
    modules = [place] if place in LIBRARIES else []
    trains = request["settings"].get("test") == "train"
    if place.endswith(".py"):
        modules += leading_imports(place)
        trains = trains and b"environ" not in in_checkout(Path(place).absolute()).read_bytes()
    folders = [folder for folder in sys.path if not is_installed(Path(folder).resolve())]
    if any(shadows_a_library(module.name) for module in pkgutil.iter_modules(folders)):
        return []
    # Every optimizer imports this, which reads its variables then.
    return [*modules, "torch._dynamo"] if trains else modules


def import_all(modules: list[str], with_compiler: bool) -> None:
    # GNU OpenMP hangs in a copy of a process that has run anything in parallel.
    torch.set_num_threads(1)
    for name in modules:
        if name not in sys.modules:
            with contextlib.suppress(Exception):  # the copy that needs it then imports it
                importlib.import_module(name)
    if with_compiler:
        with contextlib.suppress(Exception):
            ready_compiler()
    if threads := threading.enumerate()[1:]:
        raise Unsupported(f"an import started the thread {threads[0].name}")
    if any(x.resolve().name == "nvidia-uvm" for x in list(Path("/proc/self/fd").iterdir())):
        raise Unsupported("an import started CUDA, which a copy of its process cannot use")
    if own := next(filter(is_users_own, imported_files().values()), None):
        raise Unsupported(f"your own code in {own} ran before the model was loaded")
    # A collection writes to each object that it goes over, so every copy would copy all the pages.
    gc.freeze()


def become_worker(request: Message) -> None:
    os.setpgid(0, 0)
    for number, path in request["descriptors"].items():
        opened = os.open(path, os.O_RDONLY if number == request["requests"] else os.O_WRONLY)
        os.dup2(opened, int(number), inheritable=int(number) <= 2)
        os.close(opened)
    os.environ.update(request["variables"])
    tune_malloc(request["variables"].get("GLIBC_TUNABLES", ""))
    tempfile.tempdir = None  # so that it follows TMPDIR
    confine(request["confinement"])
    if request["folder"]:
        os.chdir(request["folder"])
    HEAP_PADDING.extend(bytes(random.randrange(1 << 10, 1 << 16)) for _ in range(16))


def fork_worker(request: Message) -> int:
    """Returns the new worker's id here, and 0 in the worker.

    The worker's parent exits at once, so that userbench inherits it and can stop and wait for it.
    """
    reading, writing = os.pipe()
    if middle := os.fork():
        os.close(writing)
        os.waitpid(middle, 0)
        with os.fdopen(reading) as report:
            if worker := report.read():
                return int(worker)
        raise UsageError("the process could not be forked; add --no-fork")
    try:
        if os.fork():
            os._exit(0)
        become_worker(request)
        os.write(writing, str(os.getpid()).encode())
    except OSError:
        os._exit(1)
    os.close(reading)
    os.close(writing)
    return 0
