#!/usr/bin/env python3
"""Exports a Python model for userbench, with a model YAML beside it.

MODEL is `module:callable`, `file.py:callable`, or a torchvision, timm or transformers name.
OUTPUT's ending chooses the format: .pt (TorchScript), .ptl (lite) or .pt2 (AOTInductor).
"""

import argparse
import json
from pathlib import Path
from typing import Any

import torch
from python_side.exporting import EXPORTERS, Dynamic
from python_side.models import find_model
from python_side.steps import SEED, make_input


def parse_input(text: str) -> torch.Tensor:
    sizes, _, dtype = text.partition(":")
    if not isinstance(getattr(torch, dtype or "float32", None), torch.dtype):
        raise ValueError(dtype)
    return make_input(
        {"shape": [int(size) for size in sizes.split("x")], "dtype": dtype or "float32"}, 1
    )


def parse_dynamic(text: str) -> tuple[str, int]:
    name, _, axis = text.partition("=")
    return name, 0 if text == "batch" else int(axis)


def describe(name: str, inputs: list[torch.Tensor], dynamic: Dynamic) -> dict[str, Any]:
    """The model YAML's entries. The first size is always the batch."""
    names = {0: "batch"} | {axis: dimension for dimension, axis in dynamic.items()}
    specs = []
    for tensor in inputs:
        shape = [names.get(axis, size) for axis, size in enumerate(tensor.shape)]
        spec: dict[str, Any] = {"shape": shape, "dtype": str(tensor.dtype).removeprefix("torch.")}
        if bool(tensor.min() == tensor.max()):
            spec["fill"] = float(tensor.min())
        elif not tensor.is_floating_point():
            spec["range"] = [int(tensor.min()), int(tensor.max()) + 1]
        specs.append(spec)
    dims = {
        key: next(x.size(axis) for x in inputs if axis < x.dim())
        for key, axis in dynamic.items()
        if axis > 0
    }
    return {"file": name, "dims": dims, "inputs": specs, "batch_size": len(inputs[0])}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("output", metavar="OUTPUT", type=Path)
    parser.add_argument(
        "--input",
        type=parse_input,
        action="append",
        metavar="1x3x224x224[:dtype]",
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
    arguments = parser.parse_args()
    if not arguments.weights and arguments.output.suffix not in EXPORTERS:
        parser.error(f"OUTPUT must end in one of {', '.join(EXPORTERS)}")
    if not arguments.weights and arguments.output.with_suffix(".yaml").exists():
        parser.error(
            f"{arguments.output.with_suffix('.yaml')} exists; remove it, or choose another name"
        )
    return arguments


def main() -> None:
    arguments = parse_arguments()
    output, dynamic = arguments.output, dict(arguments.dynamic)
    torch.manual_seed(SEED)
    try:
        found = find_model(arguments.model)
    except (ImportError, LookupError, FileNotFoundError) as error:
        raise SystemExit(f"error: {error}") from error
    if not isinstance(found.model, torch.nn.Module):
        raise SystemExit(f"error: {arguments.model} gives no torch.nn.Module")
    output.parent.mkdir(parents=True, exist_ok=True)
    if arguments.weights:
        torch.save(dict(found.model.state_dict()), output)
        return
    inputs = arguments.input or (found.make_inputs and found.make_inputs(1))
    if not inputs:
        raise SystemExit("error: its inputs are unknown; add --input 1x3x224x224")
    entries = describe(output.name, inputs, dynamic)
    EXPORTERS[output.suffix](found.model.eval(), inputs, dynamic, output)
    config = output.with_suffix(".yaml")
    config.write_text("".join(f"{key}: {json.dumps(value)}\n" for key, value in entries.items()))
    print(f"userbench run cpu --model {config}")


if __name__ == "__main__":
    main()
