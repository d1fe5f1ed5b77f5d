"""Makes the files with which another engine runs a model, and tells when they are out of date."""

import contextlib
import hashlib
import importlib.metadata
import itertools
import shutil
import warnings
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch

from userbench_engine import Message, onnx_files
from userbench_engine.errors import Unsupported
from userbench_engine.exporting import TensorsOnly, save_compiled, save_onnx, save_trace
from userbench_engine.job import Job, make_feed
from userbench_engine.loading import Loaded
from userbench_engine.precisions import is_quantized
from userbench_engine.recipe import Recipe, values_used_by
from userbench_engine.safetensors_files import save_safetensors
from userbench_engine.trees import PLAIN_VALUES, clone_tree, leaves_of, raw_bytes, tensors_in
from userbench_engine.user_files import ENGINE, is_users_own, short_path
from userbench_engine.variants import Style

# An attribute of a module may lead to anything, such as a tokenizer with its whole vocabulary.
MOST_LEAVES_OF_A_VALUE = 10_000


def tool_versions() -> Iterator[str]:
    yield str(torch.__version__)
    yield from (file.read_text() for file in sorted(ENGINE.glob("*.py")))
    yield from sorted(f"{x.name} {x.version}" for x in importlib.metadata.distributions())


def facts_of(value: Any) -> Iterator[str]:
    for leaf in itertools.islice(leaves_of(value), MOST_LEAVES_OF_A_VALUE):
        if isinstance(leaf, torch.nn.Module):
            yield type(leaf).__name__
        elif isinstance(leaf, torch.Tensor) and not torch.nn.parameter.is_lazy(leaf):
            yield f"{leaf.dtype} {leaf.shape} {zlib.crc32(raw_bytes(leaf))}"
        elif isinstance(leaf, PLAIN_VALUES):
            yield repr(leaf)


def fingerprint(recipe: Recipe | None) -> str:
    """Covers the weights, the inputs and the modules' attributes, wherever the code got them."""
    values: list[Any] = []
    if recipe is not None:
        used = [recipe.module, *values_used_by(recipe.model)]
        roots = [root for root in used if isinstance(root, torch.nn.Module)]
        modules = [module for root in roots for module in root.modules()]
        # A scripted or quantized module keeps its weights out of its attributes.
        hidden = [x for x in roots if is_quantized(x) or isinstance(x, torch.jit.ScriptModule)]
        values = [used, recipe.inputs, recipe.data, *map(vars, modules)]
        values += [root.state_dict() for root in hidden]
    facts = itertools.chain(tool_versions(), *map(facts_of, values))
    return hashlib.sha256("\n".join(facts).encode(errors="replace")).hexdigest()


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


def export_model(loaded: Loaded, settings: Message, folder: Path, notes: list[str]) -> Message:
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
    if is_onnx:
        file, saved = folder / "model.onnx", ["inputs.safetensors"]
        whole = folder / "fp32" / file.name if converts_file else file
        whole.parent.mkdir(exist_ok=True)
        with noting_fixed_branches(job.style.notes):
            read = save_onnx(flat, dynamic, whole).keywords
        save_safetensors({name: inputs[name] for name in read}, folder / saved[0])
        if converts_file:
            job.style.notes += onnx_files.convert(whole, file, settings)
            shutil.rmtree(whole.parent)
    else:
        is_compiled = settings["backend"] == "aoti"
        file = folder / ("model.pt2" if is_compiled else "model.pt")
        saved = [f"input{index}.pt" for index in range(len(inputs))]
        for name, tensor in zip(saved, inputs.values(), strict=True):
            torch.save(tensor, folder / name)
        with noting_fixed_branches(job.style.notes):
            if is_compiled:
                save_compiled(
                    flat, dynamic, file, freezes=True, instrumented=settings["instrumented"]
                )
            else:
                save_trace(flat, dynamic, file)
    facts = found | {"load_ms": 0, "sources": loaded.sources(), "notes": job.style.notes}
    return {"file": file.name, "inputs": saved, "loaded": facts}


def convert_file(file: Path, settings: Message, folder: Path) -> Message:
    notes = onnx_files.convert(file, folder / "model.onnx", settings)
    return {"file": "model.onnx", "loaded": {"load_ms": 0, "notes": notes}}
