"""A model's arguments: made from the specs of --input or a YAML, or taken from an example."""

import pickle
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import torch

from userbench_engine import Message
from userbench_engine.errors import UsageError
from userbench_engine.trees import map_tensors, tensors_in

BATCH_AXIS = -1
# Token ids below this suit any vocabulary.
INTEGER_LIMIT = 100


@dataclass
class Arguments:
    positional: tuple[Any, ...] = ()
    keywords: dict[str, Any] = field(default_factory=dict)

    @staticmethod
    def of(batch: Any) -> "Arguments":
        """A tuple or list is positional arguments, a dict keywords, and all else one argument."""
        if isinstance(batch, Arguments):
            return batch
        if isinstance(batch, Mapping):
            return Arguments((), dict(batch))
        is_sequence = isinstance(batch, list | tuple)
        if is_sequence and not isinstance(batch, torch.nn.utils.rnn.PackedSequence):
            return Arguments(tuple(batch))
        return Arguments((batch,))

    def values(self) -> list[Any]:
        return [*self.positional, *self.keywords.values()]

    def split_off(self, key: str | None) -> tuple["Arguments", Any]:
        """Takes out the argument of that keyword, or else the last positional one."""
        if key is None:
            return Arguments(self.positional[:-1], self.keywords), self.positional[-1]
        keywords = dict(self.keywords)
        return Arguments(self.positional, keywords), keywords.pop(key)


def make_tensor(spec: Message, batch_size: int, usual: torch.dtype) -> torch.Tensor:
    """Draws the same values as the LibTorch engine does."""
    shape = [batch_size if size == BATCH_AXIS else size for size in spec["shape"]]
    dtype = getattr(torch, spec["dtype"], None)
    if not isinstance(dtype, torch.dtype):
        raise UsageError(f"PyTorch {torch.__version__} has no dtype '{spec['dtype']}'")
    if "fill" in spec:
        tensor = torch.full(shape, spec["fill"], dtype=dtype)
    elif dtype.is_floating_point or dtype.is_complex:
        # PyTorch cannot draw 8-bit floats.
        tensor = torch.empty(shape, dtype=torch.float32 if dtype.itemsize == 1 else dtype)
        tensor = tensor.uniform_(*spec["range"]) if "range" in spec else tensor.normal_()
    else:
        low, high = spec.get("range", (0, 2 if dtype == torch.bool else INTEGER_LIMIT))
        tensor = torch.randint(int(low), int(high), shape)
    return tensor.to(usual if spec.get("follows_model") else dtype)


def load_as_data(file: str) -> Any:
    try:
        return torch.load(file, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise UsageError(
            f"{file} holds more than tensors and plain values, and loading that could run code; "
            "save only those, or load it in your model's function"
        ) from error


def make_value(spec: Message, batch_size: int, usual: torch.dtype) -> Any:
    if "file" in spec:
        return load_as_data(spec["file"])
    if "kind" not in spec:
        return make_tensor(spec, batch_size, usual)
    if spec["kind"] == "value":
        return spec["value"]
    items = spec.get("items", [])
    values = [make_value(item, batch_size, usual) for item in items]
    if spec["kind"] == "dict":
        return {item["name"]: value for item, value in zip(items, values, strict=True)}
    return tuple(values) if spec["kind"] == "tuple" else values


def make_arguments(specs: list[Message], batch_size: int, usual: torch.dtype) -> Arguments:
    """`usual` is the dtype of the tensors for which none was given."""
    values = [(spec.get("name"), make_value(spec, batch_size, usual)) for spec in specs]
    return Arguments(
        tuple(value for name, value in values if not name),
        {name: value for name, value in values if name},
    )


def draws_any_integers(specs: list[Message]) -> bool:
    """Whether some input holds integers for which the user gave no range."""
    return any(
        draws_any_integers(spec.get("items", []))
        or ("int" in spec["dtype"] and not {"range", "fill"} & spec.keys())
        for spec in specs
    )


def first_shape_of(batch: Any) -> tuple[int, ...]:
    """Returns the shape of the first tensor that has one.

    A list of tensors may be one of samples or one of batched features, so it tells nothing.
    """
    values = [value for value in Arguments.of(batch).values() if not isinstance(value, list)]
    tensor = next((x for x in tensors_in(values) if x.dim() > 0), None)
    if tensor is None:
        return ()
    return (tensor.size(0),) if tensor.is_nested else tuple(tensor.shape)


def batch_size_of(batch: Any) -> int | None:
    return next(iter(first_shape_of(batch)), None)


def shape_text(tensor: torch.Tensor) -> str:
    return "x".join(map(str, tensor.shape))


def resized(batch: Any, old_size: int, new_size: int, changes: list[str]) -> Any:
    """Repeats or drops samples along each tensor's first axis of `old_size`, and lists how."""

    def resize(tensor: torch.Tensor) -> torch.Tensor:
        if old_size not in tensor.shape:
            return tensor
        samples = torch.arange(new_size, device=tensor.device) % old_size
        result = tensor.detach().index_select(tensor.shape.index(old_size), samples)
        if tensor.dim() == 4 and tensor.stride(1) == 1 and not tensor.is_contiguous():
            result = result.contiguous(memory_format=torch.channels_last)
        changes.append(f"{shape_text(tensor)} to {shape_text(result)}")
        return result.requires_grad_(tensor.requires_grad)

    return map_tensors(batch, resize)
