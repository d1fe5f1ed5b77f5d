"""Exports a Python model for userbench, with a model YAML beside it.

MODEL is FILE.py:NAME, MODULE:NAME, or a torchvision, timm or transformers name.
OUTPUT's ending chooses the format: .pt (TorchScript), .ptl (lite), .pt2 (AOTInductor) or .onnx.
"""

import argparse
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from userbench_engine import Message
from userbench_engine.arguments import Arguments, batch_size_of
from userbench_engine.compiling import use_environments_compiler
from userbench_engine.errors import UsageError, explain
from userbench_engine.exporting import EXPORTERS, Dynamic, TensorsOnly, save_compiled
from userbench_engine.job import Job
from userbench_engine.loading import load_recipe
from userbench_engine.trees import PLAIN_VALUES, plain_values, tensors_in


def parse_input(text: str) -> Message:
    """userbench reads its own --input, and passes on the spec as JSON."""
    if text.startswith("{"):
        return dict(json.loads(text))
    found = re.fullmatch(r"(\d+(?:x\d+)*)(?::(\w+))?(?::(-?\d+)\.\.(-?\d+))?", text)
    if not found:
        raise ValueError(text)
    spec = {"shape": [int(size) for size in found[1].split("x")], "dtype": found[2] or "float32"}
    return spec | ({"range": [int(found[3]), int(found[4])]} if found[3] else {})


def parse_dynamic(text: str) -> tuple[str, int]:
    name, _, axis = text.partition("=")
    return name, 0 if text == "batch" else int(axis)


def tensor_spec(tensor: torch.Tensor, batch_size: int, dynamic: Dynamic) -> Message:
    names = {axis: name for name, axis in dynamic.items() if axis > 0}
    if batch_size in tensor.shape:
        names[tensor.shape.index(batch_size)] = "batch"
    shape = [names.get(axis, size) for axis, size in enumerate(tensor.shape)]
    spec: Message = {"shape": shape, "dtype": str(tensor.dtype).removeprefix("torch.")}
    values = plain_values(tensor).double()
    if values.numel() > 0 and values.min() == values.max():
        spec["fill"] = float(values.min())
    elif values.numel() > 0 and not (tensor.is_floating_point() or tensor.is_complex()):
        spec["range"] = [int(values.min()), int(values.max()) + 1]
    return spec


def describe(name: str, example: Arguments, dynamic: Dynamic) -> Message:
    """Returns the entries of the model YAML."""
    batch_size = batch_size_of(example) or 1

    def spec_of(value: Any) -> Message:
        if isinstance(value, torch.Tensor):
            return tensor_spec(value, batch_size, dynamic)
        if isinstance(value, Mapping):
            return {"dict": {key: spec_of(item) for key, item in value.items()}}
        if isinstance(value, list | tuple):
            return {"list" if isinstance(value, list) else "tuple": list(map(spec_of, value))}
        if not isinstance(value, PLAIN_VALUES):
            raise UsageError(f"a model file cannot take a {type(value).__name__}; pass tensors")
        return {"text" if isinstance(value, str) else "value": value}

    specs = [spec_of(value) for value in example.positional]
    specs += [{"name": key} | spec_of(value) for key, value in example.keywords.items()]
    dims = {
        key: next(x.size(axis) for x in tensors_in(example) if axis < x.dim())
        for key, axis in dynamic.items()
        if axis > 0
    }
    return {"file": name, "dims": dims, "inputs": specs, "batch_size": batch_size}


def parse_arguments(words: list[str], program: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        program, description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("output", metavar="OUTPUT", type=Path)
    parser.add_argument(
        "--input",
        type=parse_input,
        action="append",
        default=[],
        metavar="1x3x224x224[:dtype][:0..50]",
        help="one for each argument",
    )
    parser.add_argument(
        "--dynamic",
        type=parse_dynamic,
        action="append",
        default=[],
        metavar="NAME=AXIS",
        help="a size that may vary, in every input that has that axis: batch, seq=1",
    )
    parser.add_argument(
        "--weights", action="store_true", help="write only the weights, for userbench's --weights"
    )
    parser.add_argument(
        "--instrument",
        action="store_true",
        help="have a .pt2 package show its kernels to a profile, which slows every step",
    )
    parser.add_argument("--batch-size", type=int, help=argparse.SUPPRESS)
    # userbench gives this when it knows that it wrote the files itself.
    parser.add_argument("--replace", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args(words)
    if not arguments.weights and arguments.output.suffix not in EXPORTERS:
        parser.error(f"OUTPUT must end in one of {', '.join(EXPORTERS)}")
    if arguments.instrument and arguments.output.suffix != ".pt2":
        parser.error("--instrument is only for a .pt2 package")
    beside = [] if arguments.weights else [arguments.output.with_suffix(".yaml")]
    for file in [arguments.output, *beside]:
        if file.exists() and not arguments.replace:
            parser.error(f"{file} exists; remove it, or choose another name")
    return arguments


def save(arguments: argparse.Namespace) -> None:
    output, dynamic = arguments.output, dict(arguments.dynamic)
    settings = {"test": "eval", "batch_size": arguments.batch_size}
    loaded = load_recipe({"source": arguments.model, "inputs": arguments.input}, settings, [])
    model = loaded.recipe.model
    if not isinstance(model, torch.nn.Module):
        raise UsageError(f"{arguments.model} gives no torch.nn.Module")
    output.parent.mkdir(parents=True, exist_ok=True)
    if arguments.weights:
        torch.save(dict(model.state_dict()), output)
        return
    loaded.recipe.step = None
    job = Job(loaded, {}, settings, [])
    job.fetch()
    flat = TensorsOnly(job.recipe, job.arguments)
    if arguments.instrument:
        example = save_compiled(flat, dynamic, output, instrumented=True)
    else:
        example = EXPORTERS[output.suffix](flat, dynamic, output)
    entries = describe(output.name, example, dynamic)
    config = output.with_suffix(".yaml")
    config.write_text("".join(f"{key}: {json.dumps(value)}\n" for key, value in entries.items()))
    print(f"userbench run cpu --model {config}")


def export(words: list[str], program: str) -> None:
    arguments = parse_arguments(words, program)
    use_environments_compiler()
    try:
        save(arguments)
    except Exception as error:
        raise SystemExit(f"error: {explain(error)}") from error
