"""The inputs of an ONNX file: those that the user gave, and the rest as its graph declares them."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import torch

from userbench_engine import Message
from userbench_engine.arguments import load_as_data, make_tensor
from userbench_engine.errors import Unsupported, UsageError
from userbench_engine.safetensors_files import load_safetensors
from userbench_engine.trees import tensors_in

# A graph does not say which integers it takes, but these names of transformers' do.
FILLS = {"attention_mask": 1, "token_type_ids": 0}


def dtype_of(declared: Any) -> str:
    name = str(declared.type).removeprefix("tensor(").removesuffix(")")
    name = {"float": "float32", "double": "float64"}.get(name, name)
    if not isinstance(getattr(torch, name, None), torch.dtype):
        raise Unsupported(f"its input '{declared.name}' is not a tensor of numbers")
    return name


def innermost(specs: list[Message]) -> Iterator[Message]:
    for spec in specs:
        yield from innermost(spec["items"]) if "items" in spec else [spec]


class GraphInputs:
    def __init__(self, declared: list[Any], definition: Message, batch_size: int | None) -> None:
        self.declared = {each.name: each for each in declared}
        self.dimensions = definition.get("dims", {})
        self.batch_size = batch_size or 1
        self.tensors: dict[str, torch.Tensor] = {}
        # The sizes that were free.
        self.settings: Message = {}
        for spec in innermost(definition.get("inputs", [])):
            self.add(spec)
        for name in (x for x in self.declared if x not in self.tensors):
            self.add(self.spec_from_graph(name))
        self.tensors = {name: self.tensors[name] for name in self.declared}
        for name in self.dimensions.keys() - self.settings.keys():
            raise UsageError(f"--dim {name}: no input has a free size of that name; {self.takes()}")
        first = next((x.size(0) for x in list(self.tensors.values())[:1] if x.dim() > 0), None)
        size = self.settings.get("batch_size", first)
        if "inputs" not in definition and size and (batch_size or size) != size:
            raise Unsupported(
                f"the file fixes its batch size at {size}; export it with a dynamic batch, or "
                "drop -b"
            )

    def takes(self) -> str:
        inputs = (f"{name}: {dtype_of(x)} {x.shape}" for name, x in self.declared.items())
        return f"the file takes {'; '.join(inputs)}"

    def place_of(self, name: str | None) -> str:
        """An input without a name takes the first place that is free."""
        place = name or next((x for x in self.declared if x not in self.tensors), None)
        if place is None or place not in self.declared:
            problem = f"there is no input '{name}'" if name else "there are too many inputs"
            raise UsageError(f"{problem}; {self.takes()}")
        return place

    def add(self, spec: Message) -> None:
        if file := spec.get("file"):
            is_ours = file.endswith(".safetensors")
            saved = load_safetensors(Path(file)) if is_ours else load_as_data(file)
            unnamed = ((spec.get("name"), tensor) for tensor in tensors_in(saved))
            for name, tensor in saved.items() if isinstance(saved, Mapping) else unnamed:
                self.tensors[self.place_of(name)] = tensor.detach()
            return
        place = self.place_of(spec.get("name"))
        if "value" in spec:
            spec = {"shape": [], "fill": spec["value"], "follows_model": True}
        if spec.get("follows_model"):
            spec = spec | {"dtype": dtype_of(self.declared[place]), "follows_model": False}
        self.tensors[place] = make_tensor(spec, self.batch_size, torch.float32)

    def spec_from_graph(self, name: str) -> Message:
        shape = list(self.declared[name].shape)
        symbols = [re.sub(r"\W", "_", x.lower()) if isinstance(x, str) else "" for x in shape]
        batch_axes = [axis for axis, symbol in enumerate(symbols) if "batch" in symbol] or [0]
        for axis, symbol in enumerate(symbols):
            if isinstance(shape[axis], int):
                continue
            if symbol in self.dimensions:
                shape[axis] = self.settings[symbol] = self.dimensions[symbol]
            elif axis in batch_axes:
                shape[axis] = self.settings["batch_size"] = self.batch_size
            else:
                flag = f"--dim {symbol}=N" if symbol else "--input"
                raise UsageError(
                    f"size {axis + 1} of its input '{name}' is free; set it with {flag} "
                    f"({self.takes()})"
                )
        spec = {"name": name, "shape": shape, "follows_model": True}
        return next((spec | {"fill": FILLS[x]} for x in FILLS if name.endswith(x)), spec)
