"""Turns a number of requests into one call of a model."""

import json
from types import GeneratorType
from typing import Any

import torch

from userbench_engine import Message
from userbench_engine.arguments import Arguments
from userbench_engine.errors import Unsupported
from userbench_engine.feeds import Replay
from userbench_engine.job import Job
from userbench_engine.loading import load_recipe
from userbench_engine.trees import clone_tree, map_tensors


class Requests:
    """Every request of one shape has the inputs of the model's first batch."""

    def __init__(self, job: Job, settings: Message, definitions: list[str]) -> None:
        if job.recipe.step is not None:
            raise Unsupported("a 'step' cannot take requests; return the model and its inputs")
        self.job = job
        self.batch_size = settings.get("batch_size") or job.recipe.batch_size
        job.prepare()
        self.copies = isinstance(job.feed, Replay) and job.feed.copies
        batches = [job.style.convert_batch(clone_tree(job.feed.first_batch))]
        for text in definitions:
            other = load_recipe(json.loads(text), settings, []).recipe
            batch = other.inputs if other.data is None else next(iter(other.data))
            batches.append(job.style.convert_batch(batch))
        self.shapes = [self.without_target(Arguments.of(batch)) for batch in batches]

    def without_target(self, arguments: Arguments) -> Arguments:
        return arguments.split_off(self.job.target_key)[0] if self.job.has_target else arguments

    def call(self, arguments: Arguments) -> None:
        output: Any = self.job.called(*arguments.positional, **arguments.keywords)
        if type(output) is GeneratorType:  # it has done no work yet
            list(output)
        if self.job.gpu is not None:
            self.job.gpu.wait()

    def joined(self, one: torch.Tensor, count: int) -> torch.Tensor:
        """The batch axis is the first one that has the batch size, or else the very first."""
        axis = one.shape.index(self.batch_size) if self.batch_size in one.shape else 0
        return torch.cat([one] * count, axis) if one.dim() > 0 else one.clone()

    def answer(self, shape: int, count: int) -> None:
        arguments = self.shapes[shape]
        if count > 1 or self.copies:
            arguments = map_tensors(arguments, lambda x: self.joined(x, count))
        if self.job.style.uses_autocast:
            self.job.style.with_autocast(lambda: self.call(arguments))()
        else:
            self.call(arguments)
