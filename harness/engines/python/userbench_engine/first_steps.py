"""Tells of a step that is not timed what it takes to compare two ways of training."""

import contextlib
import math
import os
import pickle
import random
import sys
import zlib
from collections.abc import Iterator

import torch

from userbench_engine import Message
from userbench_engine.recipe import SEED, seed_everything
from userbench_engine.script_watch import LossWatch
from userbench_engine.trees import raw_bytes

# Each rank of a script has its own seed, and there are fewer ranks than this.
SEEDS_APART = 100_000


def take_other_seed(number: int) -> None:
    seed_everything(SEED + SEEDS_APART * number + int(os.getenv("RANK", "0")))


def random_states() -> list[int]:
    """Returns a checksum of each generator, which shows whether it has given as many numbers."""
    numpy = sys.modules.get("numpy")
    states = [
        raw_bytes(torch.get_rng_state()),
        raw_bytes(torch.cuda.get_rng_state()) if torch.cuda.is_initialized() else b"",
        repr(random.getstate()).encode(),
        pickle.dumps(numpy.random.get_state()) if numpy else b"",
    ]
    return list(map(zlib.crc32, states))


@contextlib.contextmanager
def watching_step(reply: Message) -> Iterator[LossWatch]:
    """Adds to `reply` the step's loss, and where it has left the random numbers."""
    watch = LossWatch()
    with watch.watching():
        yield watch
    if (loss := watch.loss()) is not None and math.isfinite(loss):
        reply["loss"] = loss
    reply["random_states"] = random_states()
