"""Where each step's batch comes from."""

import contextlib
import itertools
import multiprocessing
import threading
from collections.abc import Callable, Iterable, Iterator, Sized
from typing import Any, Protocol

from userbench_engine.arguments import first_shape_of
from userbench_engine.errors import UsageError
from userbench_engine.trees import clone_tree, is_same_tree, storages_in

NO_BATCH = object()
# This is a DataLoader's default for each of its workers.
USUAL_PREFETCH = 2


def loader_batch_size(data: Any) -> int | None:
    return size_of_batches(getattr(data, "batch_sampler", None))


def size_of_batches(batches: Any) -> int | None:
    """Returns the size of a batch sampler's first batch."""
    size, samples = getattr(batches, "batch_size", None), getattr(batches, "sampler", None)
    return min(size, len(samples)) if size and isinstance(samples, Sized) else size


def epoch_steps(data: Any) -> int | None:
    with contextlib.suppress(TypeError, NotImplementedError):  # a stream may have no length
        return len(data)
    return None


def batches_ahead(data: Any) -> int:
    """Returns how many batches may be prepared early, by a loader or by helpers of any kind."""
    declared = getattr(data, "num_workers", 0) * (getattr(data, "prefetch_factor", 0) or 0)
    helpers = len(multiprocessing.active_children()) or threading.active_count() - 1
    return int(declared) or USUAL_PREFETCH * helpers


class BatchSizes:
    """Counts the samples of each batch, along the axis on which the first had its batch size."""

    def __init__(self, first_batch: Any, size: int | None) -> None:
        shape = first_shape_of(first_batch)
        self.usual, self.axis = size, shape.index(size) if size in shape else None
        self.counted: list[int] = []

    def count(self, batch: Any) -> None:
        if self.axis is not None and self.usual is not None:
            shape = first_shape_of(batch)
            self.counted.append(shape[self.axis] if self.axis < len(shape) else self.usual)

    def take(self) -> list[int]:
        counted, self.counted = self.counted, []
        return counted


class RanOut(Exception):
    """The step found no batch. It is to be run again after the next prepare()."""


class Feed(Protocol):
    first_batch: Any

    def prepare(self) -> None:
        """Does what must happen before a step, and is not part of its time."""

    def fetch(self) -> Any: ...

    def is_constant(self) -> bool:
        """Whether every step from now on gets the very batch that the last one got."""


class Replay:
    """Goes round a list of batches. A model that changes the first gets copies from then on."""

    def __init__(self, batches: list[Any], notes: list[str]) -> None:
        if not batches:
            raise UsageError("its 'data' has no batches")
        self.batches, self.notes = batches, notes
        self.first_batch = self.batch = batches[0]
        self.original = clone_tree(self.first_batch)
        self.steps = 0
        self.copies = False

    def prepare(self) -> None:
        if self.steps == 1:
            self.check_first_batch()
        batch = self.batches[self.steps % len(self.batches)]
        self.batch = clone_tree(batch) if self.copies else batch
        self.steps += 1

    def check_first_batch(self) -> None:
        self.copies = not is_same_tree(self.original, self.first_batch)
        if self.copies:
            self.first_batch = self.batches[0] = self.original
            self.notes.append(
                "The model changes its inputs, so each step gets a fresh copy, which is not timed."
            )
        self.original = None

    def fetch(self) -> Any:
        return self.batch

    def is_constant(self) -> bool:
        return len(self.batches) == 1 and self.steps > 1 and not self.copies


class Stream:
    """Fetches from an iterable such as a DataLoader, and starts it again when it runs out."""

    def __init__(
        self,
        data: Any,
        make_again: Callable[[], Any],
        convert: Callable[[Any], Any],
        notes: list[str],
    ) -> None:
        self.make_again, self.convert, self.notes = make_again, convert, notes
        self.data = data
        rest = self.start()
        self.first_batch = next(rest, NO_BATCH)
        if self.first_batch is NO_BATCH:
            raise UsageError("its 'data' has no batches")
        self.batches: Iterator[Any] = itertools.chain([self.first_batch], rest)
        self.has_run_out = False
        self.original = clone_tree(self.first_batch)
        self.last_batch, self.fetched = self.first_batch, 0

    def start(self) -> Iterator[Any]:
        is_iterable = isinstance(self.data, Iterable) or hasattr(self.data, "__getitem__")
        if not is_iterable and not callable(self.data):
            raise UsageError(
                f"its 'data' is a {type(self.data).__name__}; give a DataLoader or list of batches"
            )
        return iter(self.data if is_iterable else self.data())

    def check_for_changed_data(self) -> None:
        """A batch is fetched within the timed span, so it cannot be replaced by a copy."""
        if self.fetched < 2 or self.original is None:
            return
        if storages_in(self.last_batch).keys().isdisjoint(storages_in(self.first_batch)):
            return
        if not is_same_tree(self.original, self.first_batch):
            self.notes.append(
                "Its data gives tensors again that a step has changed, so steps may differ in "
                "their work. Have the data give copies."
            )
        self.original = None

    def prepare(self) -> None:
        self.check_for_changed_data()
        if self.has_run_out:
            self.notes.append(
                "Its data cannot start again, so the callable was called for more, which is not "
                "timed. Return the generator's function, or a DataLoader, to spare that."
            )
            self.data, self.has_run_out = self.make_again(), False

    def fetch(self) -> Any:
        batch = next(self.batches, NO_BATCH)
        if batch is NO_BATCH:
            self.batches = self.start()
            batch = next(self.batches, NO_BATCH)
        if batch is NO_BATCH:
            self.has_run_out = True
            raise RanOut
        self.last_batch = batch
        self.fetched += 1
        return self.convert(batch)

    def is_constant(self) -> bool:
        return False
