"""Does the work of `userbench export-model`: saves a model, with a model YAML beside it."""

import argparse
import json
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from userbench_engine import Message, onnx_files
from userbench_engine.arguments import Arguments, batch_size_of
from userbench_engine.compiling import use_environments_compiler
from userbench_engine.errors import UsageError, explain
from userbench_engine.exporting import EXPORTERS, Dynamic, TensorsOnly, save_compiled, save_onnx
from userbench_engine.job import Job
from userbench_engine.loading import load_recipe
from userbench_engine.trees import PLAIN_VALUES, plain_values, tensors_in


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


def parse_arguments(words: list[str]) -> argparse.Namespace:
    """userbench has read the user's flags, and passes each input on as JSON."""
    parser = argparse.ArgumentParser("userbench export-model", usage=argparse.SUPPRESS)
    parser.add_argument("model")
    parser.add_argument("output", type=Path)
    parser.add_argument("--input", type=json.loads, action="append", default=[])
    parser.add_argument("--dynamic", type=parse_dynamic, action="append", default=[])
    parser.add_argument("--weights", action="store_true")
    parser.add_argument("--instrument", action="store_true")
    parser.add_argument("--batch-size", type=int)
    parser.add_argument("--precision")
    arguments = parser.parse_args(words)
    if arguments.precision and arguments.weights:
        parser.error("--weights saves them as they are; drop --precision")
    if (arguments.precision, arguments.output.suffix) in (("int8", ".pt2"), ("bf16", ".onnx")):
        parser.error(
            f"a {arguments.output.suffix} file cannot be in {arguments.precision}; try fp16"
        )
    if not arguments.weights and arguments.output.suffix not in EXPORTERS:
        parser.error(f"OUTPUT must end in one of {', '.join(EXPORTERS)}")
    if arguments.instrument and arguments.output.suffix != ".pt2":
        parser.error("--instrument is only for a .pt2 package")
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
    # ONNX Runtime's own tools lower the precision of its file.
    precision = arguments.precision
    converts_file = output.suffix == ".onnx" and precision in ("int8", "fp16")
    settings |= {"precision": "fp32" if converts_file else precision} if precision else {}
    job = Job(loaded, {}, settings, [])
    job.fetch()
    flat = TensorsOnly(job.recipe, job.arguments)
    if arguments.instrument:
        example = save_compiled(flat, dynamic, output, instrumented=True)
    elif converts_file:
        with tempfile.TemporaryDirectory(dir=output.parent) as folder:
            whole = Path(folder, output.name)
            example = save_onnx(flat, dynamic, whole)
            onnx_files.convert(whole, output, {"precision": precision})
    else:
        example = EXPORTERS[output.suffix](flat, dynamic, output)
    entries = describe(output.name, example, dynamic)
    config = output.with_suffix(".yaml")
    config.write_text("".join(f"{key}: {json.dumps(value)}\n" for key, value in entries.items()))
    print(f"userbench run cpu --model {config}")


def export(words: list[str]) -> None:
    arguments = parse_arguments(words)
    use_environments_compiler()
    try:
        save(arguments)
    except Exception as error:
        raise SystemExit(f"error: {explain(error)}") from error
