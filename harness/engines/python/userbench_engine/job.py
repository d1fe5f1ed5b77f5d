"""One step of a model, as a list of phases that match the LibTorch engine's."""

from collections.abc import Callable
from typing import Any

import torch

from userbench_engine import Message
from userbench_engine.arguments import Arguments, batch_size_of
from userbench_engine.compiling import compile_recipe
from userbench_engine.errors import UsageError
from userbench_engine.feeds import Feed, Replay, Stream
from userbench_engine.loading import Loaded
from userbench_engine.recipe import Recipe, parameters_of, required_parameters
from userbench_engine.training import DefaultLoss, make_optimizers
from userbench_engine.variants import Style, gradient_mode, own_precision

# The label of a part of a step in the profile, and its work.
Phase = tuple[str, Callable[[], None]]


def make_feed(loaded: Loaded, style: Style, notes: list[str]) -> Feed:
    recipe = loaded.recipe
    if isinstance(recipe.data, list | tuple):
        return Replay([style.convert_batch(batch) for batch in recipe.data], notes)
    if recipe.data is not None:
        return Stream(recipe.data, lambda: loaded.maker.make().data, style.convert_batch, notes)
    if recipe.inputs is not None:
        return Replay([style.convert_batch(recipe.inputs)], notes)
    called = recipe.step or recipe.model
    assert called is not None
    if required_parameters(called):
        raise UsageError(
            "its inputs are unknown; add --input 1x3x224x224, or return (model, inputs)"
        )
    return Replay([()], notes)


def takes_target(recipe: Recipe) -> bool:
    """A loss with one parameter is a function of the output alone."""
    if recipe.loss is None or recipe.step is not None:
        return False
    parameters = parameters_of(recipe.loss)
    return parameters is None or len(parameters) > 1 or not required_parameters(recipe.loss)


class Job:
    def __init__(self, loaded: Loaded, train: Message, settings: Message, notes: list[str]) -> None:
        self.recipe = recipe = loaded.recipe
        self.test = settings["test"]
        self.module = recipe.module
        self.style = Style(settings, recipe)
        self.mode = gradient_mode(settings, recipe)
        self.feed = make_feed(loaded, self.style, notes)
        self.has_target = takes_target(recipe) and len(self.first_arguments().values()) > 1
        self.batch: Any = None
        self.arguments = Arguments()
        self.targets: list[Any] = []
        self.output: Any = None
        self.loss: Any = None
        self.optimizers: list[Any] = []
        self.loss_function = recipe.loss or DefaultLoss(train.get("loss", ""), notes)
        self.phases: list[Phase] = [("data", self.fetch)] if recipe.data is not None else []
        self.phases += self.plan_work(train, notes)
        self.is_compiled = settings.get("backend") == "compile"
        if self.is_compiled:
            compile_recipe(recipe)
        self.called: Any = recipe.step or recipe.model

    def first_arguments(self) -> Arguments:
        return Arguments.of(self.feed.first_batch)

    def plan_work(self, train: Message, notes: list[str]) -> list[Phase]:
        recipe, autocast = self.recipe, self.style.with_autocast
        if recipe.step is not None:
            if self.test == "eval":
                notes.append("Its own step runs as it is. If that trains, name it with -t train.")
            return [("", autocast(self.own_step))]
        if self.module is not None:
            self.module.train(self.test == "train")
        if self.test == "eval":
            if recipe.loss is not None or recipe.optimizer is not None:
                notes.append(
                    "This is the forward pass alone; -t train adds its loss and optimizer."
                )
            return [("", autocast(self.forward))]
        self.optimizers = make_optimizers(recipe, train["optimizer"])
        if recipe.optimizer is None:
            notes.append(
                f"It has no optimizer of its own, so {train['optimizer']['name']} is used."
            )
        return [
            ("zero_grad", self.zero_grad),
            ("forward", autocast(self.forward)),
            ("loss", autocast(self.compute_loss)),
            ("backward", self.backward),
            ("optimizer", self.update),
        ]

    def found_settings(self) -> Message:
        """Returns the settings that only loading can tell."""
        batch = self.feed.first_batch
        sampler = getattr(self.recipe.data, "batch_sampler", None)
        size = self.recipe.batch_size or getattr(sampler, "batch_size", batch_size_of(batch))
        found = {"precision": own_precision(self.module, batch), "batch_size": size}
        return {key: value for key, value in found.items() if value is not None}

    def parameter_count(self) -> int | None:
        parameters = [] if self.module is None else list(self.module.parameters())
        if self.module is None or any(map(torch.nn.parameter.is_lazy, parameters)):
            return None
        return sum(parameter.numel() for parameter in parameters)

    def prepare(self) -> None:
        """Does what must happen before a step, and is not part of its time."""
        self.feed.prepare()
        if self.recipe.data is None and self.feed.fetch() is not self.batch:
            self.fetch()

    def step(self) -> None:
        self.output = self.loss = None
        for _, work in self.phases:
            work()

    def fetch(self) -> None:
        self.batch = self.feed.fetch()
        self.arguments = Arguments.of(self.batch)
        if self.has_target:
            self.targets = self.arguments.values()[-1:]
            self.arguments = self.arguments.without_last()

    def own_step(self) -> None:
        if self.recipe.data is not None:
            self.output = self.called(self.batch)
        else:
            self.forward()

    def forward(self) -> None:
        self.output = self.called(*self.arguments.positional, **self.arguments.keywords)

    def zero_grad(self) -> None:
        for optimizer in self.optimizers:
            optimizer.zero_grad()

    def compute_loss(self) -> None:
        self.loss = self.loss_function(self.output, *self.targets)

    def backward(self) -> None:
        self.loss.backward()

    def update(self) -> None:
        for optimizer in self.optimizers:
            optimizer.step()
