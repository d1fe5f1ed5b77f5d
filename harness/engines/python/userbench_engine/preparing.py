"""Makes the files with which another engine runs a model."""

import contextlib
import hashlib
import importlib.metadata
import itertools
import os
import pickle
import shutil
import subprocess
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from userbench_engine import Message, onnx_files
from userbench_engine.errors import Unsupported
from userbench_engine.exporting import (
    TensorsOnly,
    compile_program,
    program_to_compile,
    save_onnx,
    save_trace,
)
from userbench_engine.job import Job, make_feed
from userbench_engine.loading import Loaded
from userbench_engine.precisions import is_quantized
from userbench_engine.recipe import Recipe
from userbench_engine.safetensors_files import save_safetensors
from userbench_engine.trees import clone_tree, raw_bytes, tensors_in
from userbench_engine.user_files import ENGINE, is_users_own, short_path
from userbench_engine.variants import Style


@dataclass
class Draft:
    """An export whose quick part is done. The cache may spare it the rest."""

    folder: Path
    file: str
    inputs: list[str] = field(default_factory=list)
    loaded: Message = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    # The rest of the work, which returns more notes, and all that goes into it beside the folder.
    rest: Callable[[], list[str]] = list
    goes_in: Iterable[str | bytes | Path] = ()

    def fingerprint(self) -> str:
        files = sorted(x for x in self.folder.rglob("*") if x.is_file())
        digest = hashlib.sha256()
        for part in itertools.chain(tool_versions(), files, self.goes_in):
            if isinstance(part, Path):
                with part.open("rb") as opened:
                    while piece := opened.read(1 << 20):
                        digest.update(piece)
            else:
                digest.update(part.encode(errors="replace") if isinstance(part, str) else part)
        return digest.hexdigest()

    def reply(self) -> Message:
        loaded = self.loaded | {"load_ms": 0, "notes": self.notes}
        return {"file": self.file, "inputs": self.inputs, "loaded": loaded}

    def describe(self) -> Message:
        return self.reply() | {"fingerprint": self.fingerprint()}

    def finish(self) -> Message:
        self.notes += self.rest()
        return self.reply()


def tool_versions() -> Iterator[str | Path]:
    yield str(torch.__version__)
    yield from sorted(ENGINE.glob("*.py"))
    yield from sorted(f"{x.name} {x.version}" for x in importlib.metadata.distributions())


def all_that_is_compiled(program: torch.export.ExportedProgram) -> Iterator[str | bytes]:
    yield str(program)
    for name, value in (program.state_dict | program.constants).items():
        yield name
        yield raw_bytes(value) if isinstance(value, torch.Tensor) else pickle.dumps(value)
    options = torch._inductor.config.get_config_copy()
    yield repr({key: value for key, value in options.items() if not callable(value)})
    yield f"{torch.backends.cpu.get_cpu_capability()} {torch.get_float32_matmul_precision()}"
    yield f"{torch.backends.mkldnn.enabled} {torch.are_deterministic_algorithms_enabled()}"
    if compiler := shutil.which(os.getenv("CXX", "g++")):
        yield subprocess.run([compiler, "--version"], capture_output=True).stdout


def shapes_in(batch: Any) -> tuple[torch.Size, ...]:
    return tuple(tensor.shape for tensor in tensors_in(batch))


def require_exportable(recipe: Recipe) -> None:
    """An exported file runs the model on one batch, so its time would leave out all else."""
    if recipe.step is not None:
        raise Unsupported(
            "an export cannot run its 'step'; to measure the model alone, return (model, inputs)"
        )
    if recipe.streams_data() or len(set(map(shapes_in, recipe.data or []))) > 1:
        raise Unsupported(
            "an export cannot fetch its 'data'; to measure the model alone, give --input or return "
            "(model, inputs)"
        )


def reduce_to_first_batch(loaded: Loaded, notes: list[str]) -> None:
    """Leaves the forward pass of one batch."""
    recipe = loaded.recipe
    if recipe.model is None:
        raise Unsupported("it has only a 'step'; return the 'model' and its 'inputs' too")
    recipe.step = None
    if recipe.data is not None:
        recipe.data = [make_feed(loaded, Style({}, recipe), notes).first_batch]


@contextlib.contextmanager
def noting_fixed_branches(notes: list[str]) -> Iterator[None]:
    """Libraries branch on shapes all the time, so only the user's own code gets a note."""
    places = []
    log = warnings.showwarning

    def look_and_log(
        message: Warning | str, category: type[Warning], filename: str, lineno: int, *rest: Any
    ) -> None:
        if "Converting a tensor to a Python" in str(message) and is_users_own(filename):
            places.append(f"{short_path(filename)}:{lineno}")
        log(message, category, filename, lineno, *rest)

    with warnings.catch_warnings():
        warnings.simplefilter("always", torch.jit._trace.TracerWarning)
        warnings.showwarning = look_and_log  # type: ignore[assignment]
        yield
    if places:
        notes.append(f"The export fixed a value at {places[0]}, so it may suit only these inputs.")


def draft_export(loaded: Loaded, settings: Message, folder: Path, notes: list[str]) -> Draft:
    if loaded.gpu is not None and "device" not in settings:
        raise Unsupported("its export would run on the CPU; add --device cuda")
    is_onnx = settings["backend"] == "onnxruntime"
    # ONNX Runtime's own tools lower the precision of its file.
    converts_file = is_onnx and settings.get("precision") in ("int8", "fp16")
    if is_onnx and is_quantized(loaded.recipe.module):
        raise Unsupported("PyTorch cannot write its quantized layers as ONNX; give the fp32 model")
    own_settings = settings | ({"precision": "fp32", "keep_fp32": ""} if converts_file else {})
    job = Job(loaded, {}, own_settings, notes)
    found = {"parameters": job.parameters, "settings": job.found_settings()}
    job.fetch()
    flat = TensorsOnly(job.recipe, job.arguments)
    inputs = dict(zip(flat.input_names(), clone_tree(flat.inputs()), strict=True))
    dynamic = {"batch": 0} if settings.get("max_batch", 1) > 1 else {}
    draft = Draft(folder, "model.onnx", ["inputs.safetensors"], found, job.style.notes)
    if is_onnx:
        whole = folder / ("fp32" if converts_file else "") / draft.file
        whole.parent.mkdir(exist_ok=True)
        with noting_fixed_branches(draft.notes):
            read = save_onnx(flat, dynamic, whole).keywords
        save_safetensors({name: inputs[name] for name in read}, folder / draft.inputs[0])

        def convert() -> list[str]:
            more_notes = onnx_files.convert(whole, folder / draft.file, settings)
            shutil.rmtree(whole.parent)
            return more_notes

        draft.rest = convert if converts_file else draft.rest
        return draft

    draft.inputs = [f"input{index}.pt" for index in range(len(inputs))]
    for name, tensor in zip(draft.inputs, inputs.values(), strict=True):
        torch.save(tensor, folder / name)
    draft.file = "model.pt2" if settings["backend"] == "aoti" else "model.pt"
    if settings["backend"] != "aoti":
        with noting_fixed_branches(draft.notes):
            save_trace(flat, dynamic, folder / draft.file)
        return draft
    instrumented = settings["instrumented"]
    program = program_to_compile(flat, dynamic, instrumented)

    def compile_it() -> list[str]:
        compile_program(program, flat, folder / draft.file, True, instrumented)
        return []

    draft.rest, draft.goes_in = compile_it, all_that_is_compiled(program)
    return draft


def draft_conversion(file: Path, settings: Message, folder: Path) -> Draft:
    beside = onnx_files.external_files(file, settings["precision"])
    draft = Draft(folder, "model.onnx", loaded={"sources": list(map(str, beside))})
    draft.rest = lambda: onnx_files.convert(file, folder / draft.file, settings)
    draft.goes_in = [file, *beside]
    return draft
