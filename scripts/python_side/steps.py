"""A Python model's eval and train steps, made to match the native worker's."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

import torch
from torch import optim

from python_side.models import Found, find_model, twin_of

SEED = 1337
BATCH = -1
NATIVE_ONLY = {"file", "weights", "plugins", "channels_last", "inference_mode", "backend"}
# Token ids below this suit any vocabulary.
LARGEST_INTEGER = 100


def tensors_in(value: Any) -> Iterator[torch.Tensor]:
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from tensors_in(item)


def make_input(spec: dict[str, Any], batch_size: int) -> torch.Tensor:
    shape = [batch_size if size == BATCH else size for size in spec["shape"]]
    dtype = getattr(torch, spec["dtype"])
    if "fill" in spec:
        return torch.full(shape, spec["fill"], dtype=dtype)
    if dtype.is_floating_point and "range" in spec:
        return torch.empty(shape, dtype=dtype).uniform_(*spec["range"])
    if dtype.is_floating_point:
        return torch.randn(shape, dtype=dtype)
    low, high = spec.get("range", (0, 2 if dtype == torch.bool else LARGEST_INTEGER))
    return torch.randint(int(low), int(high), shape).to(dtype)


def make_inputs(found: Found, definition: dict[str, Any], batch_size: int) -> list[torch.Tensor]:
    if definition.get("inputs"):
        return [make_input(spec, batch_size) for spec in definition["inputs"]]
    if found.make_inputs is None:
        raise ValueError(
            "its inputs are unknown; add --input 1x3x224x224, or return (model, inputs)"
        )
    return found.make_inputs(batch_size)


def make_optimizer(spec: dict[str, Any], model: torch.nn.Module) -> torch.optim.Optimizer:
    kinds: dict[str, Any] = {
        "sgd": optim.SGD,
        "adam": optim.Adam,
        "adamw": optim.AdamW,
        "rmsprop": optim.RMSprop,
    }
    unused = {"name", "momentum" if spec["name"].startswith("adam") else "betas"}
    options = {key: value for key, value in spec.items() if key not in unused}
    optimizer: torch.optim.Optimizer = kinds[spec["name"]](model.parameters(), **options)
    return optimizer


class ModelSteps:
    def __init__(self, definition: dict[str, Any], settings: dict[str, Any]) -> None:
        if settings["precision"] != "fp32" or NATIVE_ONLY & (settings.keys() | definition.keys()):
            raise NotImplementedError("the Python worker runs a model as its callable makes it")
        torch.manual_seed(SEED)
        if "source" in definition:
            found = find_model(definition["source"])
        else:
            found = twin_of(settings["model"], definition)
        self.model = found.model
        torch.manual_seed(SEED + 1)
        self.inputs = make_inputs(found, definition, settings["batch_size"])
        self.output: Any = None
        self.target: torch.Tensor | None = None
        self.optimizer: torch.optim.Optimizer | None = None
        training = settings["test"] == "train"
        if isinstance(self.model, torch.nn.Module):
            self.model.train(training)
            if training and definition["train"]["loss"] != "cross_entropy":
                raise NotImplementedError("the Python worker trains with cross_entropy only")
            if training:
                self.optimizer = make_optimizer(definition["train"]["optimizer"], self.model)
        elif training:
            raise NotImplementedError("only a torch.nn.Module can be trained")

    def parameter_count(self) -> int | None:
        if not isinstance(self.model, torch.nn.Module):
            return None
        return sum(parameter.numel() for parameter in self.model.parameters())

    def step(self, labelled: bool = False) -> None:
        """Labels cost microseconds in Python, so timed steps go without."""
        label: Any = torch.profiler.record_function if labelled else contextlib.nullcontext
        self.output = None
        if self.optimizer is None:
            with label("eval"), torch.no_grad():
                self.output = self.model(*self.inputs)
            return
        with label("train"):
            with label("zero_grad"):
                self.optimizer.zero_grad()
            with label("forward"):
                self.output = self.model(*self.inputs)
            with label("loss"):
                loss = self.loss(next(tensors_in(self.output)))
            with label("backward"):
                torch.autograd.backward(loss)
            with label("optimizer"):
                self.optimizer.step()

    def loss(self, output: torch.Tensor) -> torch.Tensor:
        """Against fixed random classes, which come last in a sequence's output and else second."""
        scores = output.flatten(0, 1) if output.dim() == 3 else output
        if self.target is None:
            if scores.dim() < 2 or scores.size(1) < 2:
                raise ValueError(f"an output of shape {list(output.shape)} has no classes to learn")
            self.target = torch.randint(scores.size(1), (scores.size(0), *scores.shape[2:]))
        return torch.nn.functional.cross_entropy(scores, self.target)
