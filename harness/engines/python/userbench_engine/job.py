"""One step of a model, as a list of phases that match the LibTorch engine's."""

import dataclasses
import functools
from collections import UserDict
from collections.abc import Callable
from types import GeneratorType
from typing import Any

import torch

from userbench_engine import Message
from userbench_engine.arguments import Arguments, batch_size_of
from userbench_engine.compiling import compile_recipe
from userbench_engine.cuda_graphs import Graphed
from userbench_engine.errors import Unsupported, UsageError
from userbench_engine.eval_mode import EvalMode
from userbench_engine.feeds import BatchSizes, Feed, Replay, Stream, loader_batch_size
from userbench_engine.labels import OWN_STEP
from userbench_engine.loading import Loaded
from userbench_engine.plain_layers import has_lazy_weights
from userbench_engine.recipe import Recipe, parameters_of, required_parameters
from userbench_engine.training import DefaultLoss, make_optimizers
from userbench_engine.trees import clone_tree
from userbench_engine.variants import Style, gradient_mode, own_precision

# The label of a part of a step in the profile, and its work.
Phase = tuple[str, Callable[[], None]]
TARGET_KEYS = ("labels", "label", "targets", "target")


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


def has_target(recipe: Recipe, batch: Arguments) -> bool:
    """A loss with one parameter is a function of the output alone."""
    if recipe.loss is None or recipe.model is None or recipe.step is not None:
        return False
    parameters = parameters_of(recipe.loss)
    if parameters is not None and len(parameters) == 1 and required_parameters(recipe.loss):
        return False
    key = target_key(batch)
    if key and key not in TARGET_KEYS and key in (parameters_of(recipe.model) or {}):
        return False
    return len(batch.values()) > max(1, len(required_parameters(recipe.model)))


def target_key(batch: Arguments) -> str | None:
    """The order of a dict's keys is often chance, so a telling name comes before the last one."""
    keys = [key for key in TARGET_KEYS if key in batch.keywords] or list(batch.keywords)[-1:]
    return keys[0] if keys else None


def make_lazy_weights(loaded: Loaded) -> None:
    """A lazy module has no weights to convert, export or count until it has been called."""
    recipe = loaded.recipe
    module, call = recipe.module, recipe.model
    if module is None or call is None or recipe.step is not None or not has_lazy_weights(module):
        return
    batch = clone_tree(make_feed(loaded, Style({}, recipe), []).first_batch)
    arguments = Arguments.of(batch)
    if has_target(recipe, arguments):
        arguments = arguments.split_off(target_key(arguments))[0]
    modes = [(layer, layer.training) for layer in module.modules()]
    module.eval()  # or a batch norm would learn from this call
    with torch.no_grad():
        call(*arguments.positional, **arguments.keywords)
    for layer, training in modes:
        layer.training = training


def parameter_count(module: torch.nn.Module | None) -> int | None:
    parameters = [] if module is None else list(module.parameters())
    if module is None or any(map(torch.nn.parameter.is_lazy, parameters)):
        return None
    return sum(parameter.numel() for parameter in parameters)


class Job:
    is_script = False

    def __init__(self, loaded: Loaded, train: Message, settings: Message, notes: list[str]) -> None:
        self.recipe = recipe = loaded.recipe
        # Compiling replaces the recipe's functions, which then hide what they use.
        self.given = dataclasses.replace(recipe)
        self.test = settings["test"]
        self.has_own_step = recipe.step is not None
        self.file, self.gpu = loaded.file, loaded.gpu
        make_lazy_weights(loaded)
        self.parameters = parameter_count(recipe.module)
        self.style = Style(settings, recipe)
        self.module = recipe.module
        self.mode = gradient_mode(settings, recipe)
        self.feed = make_feed(loaded, self.style, notes)
        self.notes = notes
        self.has_target = has_target(recipe, self.first_arguments())
        self.target_key = target_key(self.first_arguments())
        first = self.feed.first_batch
        known_size = recipe.batch_size or settings.get("batch_size")
        self.batch_size = known_size or loader_batch_size(recipe.data) or batch_size_of(first)
        self.batch_sizes = BatchSizes(first, self.batch_size)
        self.eval_mode = EvalMode(recipe) if self.test == "eval" else None
        self.batch: Any = None
        self.arguments = Arguments()
        self.targets: list[Any] = []
        self.output: Any = None
        self.yields = False
        self.loss: Any = None
        self.optimizers: list[Any] = []
        self.loss_function = recipe.loss or DefaultLoss(train.get("loss", ""), notes)
        self.phases: list[Phase] = [("data", self.fetch)] if recipe.data is not None else []
        self.phases += self.plan_work(train, notes)
        self.is_compiled = settings.get("backend") == "compile"
        self.is_instrumented = bool(settings.get("instrumented"))
        if self.is_compiled:
            is_forward = self.test == "eval" and recipe.step is None
            compile_recipe(recipe, self.is_instrumented, is_forward and self.gpu is not None)
        if self.file is not None:
            recipe.model = self.file.finish(recipe.model)
        self.called: Any = recipe.step or recipe.model
        if settings.get("backend") == "cudagraph":
            if self.test == "train" or recipe.step is not None or recipe.model is None:
                raise Unsupported("cudagraph is for a model's forward pass; use --backend compile")
            self.called = Graphed(recipe.model)

    def first_arguments(self) -> Arguments:
        return Arguments.of(self.feed.first_batch)

    def plan_work(self, train: Message, notes: list[str]) -> list[Phase]:
        recipe, autocast = self.recipe, self.style.with_autocast
        if recipe.step is not None:
            return [(OWN_STEP, autocast(self.own_step))]
        if self.test == "eval":
            if recipe.loss is not None or recipe.optimizer is not None:
                notes.append(
                    "This is the forward pass alone; -t train adds its loss and optimizer."
                )
            return [("", autocast(self.forward))]
        # A model that is to train keeps any parts that its owner has put in eval mode.
        if self.module is not None and not self.module.training:
            self.module.train()
        if (
            not self.has_target
            and recipe.loss is not None
            and len(required_parameters(recipe.loss)) > 1
        ):
            raise UsageError("its loss needs a target; add one as the last item of each batch")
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
        module = self.given.holder() if self.module is None else self.module
        precision = own_precision(module, self.feed.first_batch)
        found = {"precision": precision, "batch_size": self.batch_size}
        found |= self.file.facts.get("settings", {}) if self.file else {}
        found |= self.gpu.settings() if self.gpu else {}
        return {key: value for key, value in found.items() if value is not None}

    def take_series(self) -> list[Message]:
        """Returns what the steps since the last call measured besides their time."""
        return []

    def resident_inputs(self) -> Any:
        return self.batch if self.recipe.data is None else None

    def steps_vary(self) -> bool:
        return self.recipe.data is not None or self.recipe.step is not None or self.test == "train"

    def may_have_recurring_work(self) -> bool:
        """Our own training loop does the same in every step, unless it has the user's optimizer."""
        recipe = self.recipe
        has_own_optimizer = self.test == "train" and recipe.optimizer is not None
        return recipe.data is not None or recipe.step is not None or has_own_optimizer

    def prepare(self) -> None:
        """Does what must happen before a step, and is not part of its time."""
        self.feed.prepare()
        if self.recipe.data is None and self.feed.fetch() is not self.batch:
            self.fetch()

    def bare_step(self) -> Callable[[], Any] | None:
        """Returns the user's own call, once it is known to be all that a step consists of."""
        is_one_call = len(self.phases) == 1 and not self.style.uses_autocast and not self.yields
        if not is_one_call or not self.feed.is_constant():
            return None
        return functools.partial(self.called, *self.arguments.positional, **self.arguments.keywords)

    def step(self) -> None:
        self.output = self.loss = None
        for _, work in self.phases:
            work()

    def fetch(self) -> None:
        self.batch = self.feed.fetch()
        self.arguments = Arguments.of(self.batch)
        if self.has_target:
            self.arguments, *self.targets = self.arguments.split_off(self.target_key)

    def own_step(self) -> None:
        if self.recipe.data is not None:
            # The step may replace a dict's items, and the samples are counted afterwards.
            batch = self.batch
            self.batch = dict(batch) if isinstance(batch, dict | UserDict) else batch
            self.output = self.called(batch)
        else:
            self.forward()

    def forward(self) -> None:
        self.output = self.called(*self.arguments.positional, **self.arguments.keywords)
        if type(self.output) is GeneratorType:  # it has done no work yet
            self.output, self.yields = list(self.output), True

    def zero_grad(self) -> None:
        for optimizer in self.optimizers:
            if hasattr(optimizer, "zero_grad"):  # a scheduler has none
                optimizer.zero_grad()

    def compute_loss(self) -> None:
        self.loss = self.loss_function(self.output, *self.targets)

    def backward(self) -> None:
        self.loss.backward()

    def update(self) -> None:
        for optimizer in self.optimizers:
            optimizer.step()
