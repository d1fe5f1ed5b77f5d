"""Opens a TorchScript file or an AOTInductor package, in place of the C++ worker."""

import importlib
import json
import os
import re
import shutil
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from userbench_engine import Message
from userbench_engine.arguments import load_as_data
from userbench_engine.errors import Unsupported, UsageError

SCRIPT_HIDES_MODULES = "TorchScript hides its modules from Python; the full build shows them."
PACKAGE_HIDES_MODULES = (
    "This package hides its modules; export it with 'userbench export-model --instrument' to see "
    "them."
)


@dataclass
class ModelFile:
    model: Any
    # What the file tells of itself, as parts of the reply to `load`.
    facts: Message = field(default_factory=dict)
    # The path and the class of each module that its kernels' marks name, or why there are none.
    modules: list[tuple[str, str]] = field(default_factory=list)
    module_note: str = ""
    # No other thread of Python can run while it does.
    holds_lock: bool = False
    # Returns what a step calls, once the model has its precision, layout and mode.
    finish: Callable[[Any], Any] = lambda model: model
    # PyTorch unpacks a package, weights and all, to folders that a killed worker would leave.
    unpacked: set[str] = field(default_factory=set)

    def remove_unpacked(self) -> None:
        while self.unpacked:
            shutil.rmtree(self.unpacked.pop(), ignore_errors=True)


def read_record(file: str, pattern: str) -> bytes | None:
    try:
        with zipfile.ZipFile(file) as archive:
            name = next((x for x in archive.namelist() if re.search(f"{pattern}$", x)), None)
            return None if name is None else archive.read(name)
    except zipfile.BadZipFile as error:
        raise UsageError(f"{file} is cut off, or is no saved model; export it again") from error


def optimized(module: Any, method: str, settings: Message) -> Any:
    others = [] if method == "forward" else [method]
    fuses = "fuser" in settings
    optimizes = "backend" in settings and settings["test"] == "eval" and "no_ofi" not in settings
    torch.jit.enable_onednn_fusion(fuses)
    if (fuses or optimizes) and module._c.hasattr("training"):  # which a frozen one has not
        module = torch.jit.freeze(module, others)
    if optimizes and not fuses:
        module = torch.jit.optimize_for_inference(module, others)
    return getattr(module, method) if others else module


def open_script(definition: Message, settings: Message) -> ModelFile:
    file, method = definition["file"], definition.get("method", "forward")
    if read_record(file, "/constants.pkl") is None:
        if settings.get("is_reference"):
            outputs = load_as_data(file)
            return ModelFile(lambda *_, **__: outputs)
        raise UsageError(
            f"{file} is not TorchScript; give a state dict as --weights, beside the model's code"
        )
    module = torch.jit.load(file, map_location=settings.get("device", "cpu"))
    if not hasattr(module, method):
        raise UsageError(f"the model has no method '{method}'; name another in its YAML")
    trains = settings["test"] == "train"
    if trains and read_record(file, "/extra/traced_in_eval"):
        raise Unsupported(
            "this model was traced in eval mode, so it cannot train as it would in Python"
        )
    if trains and "fuser" in settings:
        raise Unsupported("--fuser is for eval only")
    converts = settings.get("precision") in ("bf16", "fp16")
    if (trains or converts) and next(module.parameters(), None) is None:
        raise Unsupported(
            "this model has no parameters to train or convert; it may be frozen or quantized"
        )
    is_quantized = "quantized::" in str(getattr(module, method).inlined_graph)
    return ModelFile(
        module,
        {"settings": {"precision": "int8"}} if is_quantized else {},
        module_note=SCRIPT_HIDES_MODULES,
        finish=lambda model: optimized(model, method, settings),
    )


def unpacked_packages() -> set[str]:
    return set(re.findall(r" (/.*/data)/aotinductor/", Path("/proc/self/maps").read_text()))


def open_package(definition: Message, settings: Message) -> ModelFile:
    file = definition["file"]
    if settings["test"] == "train":
        raise Unsupported("this format cannot train; export the model as TorchScript (.pt)")
    if read_record(file, r"data/aotinductor/.*\.so") is None:
        raise UsageError(
            f"{file} was never compiled; use torch._inductor.aoti_compile_and_package, or "
            "'userbench export-model'"
        )
    table = read_record(file, "/extra/userbench_modules.json")
    # Without this check, a package treats any input as if it had the exported shape.
    os.environ.setdefault("AOTI_RUNTIME_CHECK_INPUTS", "1")
    before = unpacked_packages()
    # This import takes seconds, so it is late. PyTorch 2.10 needs it, and forgets to do it.
    importlib.import_module("torch._inductor.codecache")
    model = torch._inductor.aoti_load_package(file)
    opened = ModelFile(model, holds_lock=True, unpacked=unpacked_packages() - before)
    if table is None:
        opened.module_note = PACKAGE_HIDES_MODULES
    else:
        opened.modules = json.loads(table)
    if not torch.cuda.is_initialized():  # a GPU's kernels are read only in the first step
        opened.remove_unpacked()
    return opened
