"""Finds a script's loss and batch size, in steps that are not timed."""

import contextlib
from collections.abc import Iterator, Sized
from typing import Any

import torch
from torch.nn.modules.module import register_module_forward_pre_hook
from torch.utils.data.dataloader import _BaseDataLoaderIter

from userbench_engine.arguments import first_shape_of
from userbench_engine.compiling import compilations_so_far
from userbench_engine.feeds import size_of_batches
from userbench_engine.patching import overhearing
from userbench_engine.trees import tensors_in


class LossWatch:
    def __init__(self) -> None:
        self.backward_passes = 0
        self.losses: list[torch.Tensor] = []
        self.is_scaled = False

    def note_backward(self, tensors: Any = None, *_: Any) -> None:
        self.backward_passes += 1
        self.losses += [] if self.is_scaled else self.scalars_in(tensors)

    def note_scaling(self, _: Any, tensors: Any = None) -> None:
        self.is_scaled = True
        self.losses += self.scalars_in(tensors)

    @staticmethod
    def scalars_in(tensors: Any) -> list[torch.Tensor]:
        return [x.detach().clone().view(()) for x in tensors_in(tensors) if x.numel() == 1]

    def loss(self) -> float | None:
        """The sum does not depend on the number of parts in which a batch is accumulated."""
        return sum(map(float, self.losses)) if self.losses else None

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        with (
            overhearing(torch.autograd, "backward", self.note_backward),
            overhearing(torch.amp.GradScaler, "scale", self.note_scaling),
        ):
            yield


class BatchWatch:
    def __init__(self) -> None:
        # The batch sampler of each batch that was fetched, and whether gradients were on.
        self.fetches: list[tuple[Any, bool]] = []
        # The outermost modules that have weights, and the ids of all that are in them.
        self.roots: list[torch.nn.Module] = []
        self.inside: set[int] = set()
        self.calls = 0
        self.shape: tuple[int, ...] = ()

    def note_fetch(self, batches: Any) -> None:
        self.fetches.append((batches._index_sampler, torch.is_grad_enabled()))

    def note_call(self, module: torch.nn.Module, arguments: Any) -> None:
        if torch.compiler.is_compiling():
            return
        if id(module) not in self.inside and next(module.parameters(), None) is not None:
            self.roots.append(module)
            self.inside |= set(map(id, module.modules()))
        if self.roots:
            self.calls += module is self.roots[0]
            # A hook sees no keywords, so this may come from a model's first layer.
            self.shape = self.shape or first_shape_of(arguments)

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            stack.enter_context(overhearing(_BaseDataLoaderIter, "__next__", self.note_fetch))
            if compilations_so_far() == 0:  # or the hook would have it compiled again
                stack.enter_context(register_module_forward_pre_hook(self.note_call))
            yield

    def size_from_loader(self, backward_passes: int) -> tuple[int, float] | None:
        samplers = [each for each, trains in self.fetches if trains or backward_passes == 0]
        size = size_of_batches(samplers[0]) if samplers else None
        count = sum(each is samplers[0] for each in samplers)
        if size is None or count > max(1, backward_passes):
            return None
        samples = getattr(samplers[0], "sampler", None)
        has_short_batch = isinstance(samples, Sized) and not getattr(samplers[0], "drop_last", True)
        mean = len(samples) / -(-len(samples) // size) if has_short_batch else size  # type: ignore[arg-type]
        return count * size, count * mean

    def size_from_inputs(self, backward_passes: int) -> tuple[int, float] | None:
        layers = (layer for root in self.roots for layer in root.modules())
        may_start_with_time = not all(getattr(layer, "batch_first", True) for layer in layers)
        passes = max(1, backward_passes)
        is_one_model = passes == 1 or (len(self.roots) == 1 and self.calls == passes)
        if len(self.shape) < 2 or may_start_with_time or not is_one_model:
            return None
        return passes * self.shape[0], passes * self.shape[0]

    def size(self, backward_passes: int, ranks: int) -> tuple[int, float] | None:
        """Returns the samples in a whole step and their mean in an epoch, unless in doubt."""
        found = self.size_from_loader(backward_passes) or self.size_from_inputs(backward_passes)
        splits_data = any("DataParallel" in type(root).__name__ for root in self.roots)
        if found is None or (ranks > 1 and not splits_data):
            return None
        return found[0] * ranks, found[1] * ranks
