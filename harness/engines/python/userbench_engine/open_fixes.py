"""Tells which fixes would change a program, so that nobody is advised what is already so."""

import functools
import gc
from typing import Any

import torch
from torch.utils.data import DataLoader

from userbench_engine.compiling import compilations_so_far
from userbench_engine.device import Gpu
from userbench_engine.loop_fixes import suits_workers

MOST_LOADER_WORKERS = 8


@functools.cache
def open_in_loop() -> set[str]:
    """The user's own step may hold a loader or an optimizer that we were never given."""
    kinds = DataLoader, torch.optim.Optimizer
    found = [x for x in gc.get_objects() if issubclass(type(x), kinds)]
    loaders = [x for x in found if isinstance(x, DataLoader)]
    names = {"pin_memory" for x in loaders if not x.pin_memory}
    names |= {"fused_optimizer" for x in found if not getattr(x, "defaults", {}).get("fused", True)}
    if workers := [x.num_workers for x in loaders if suits_workers(x.dataset, x.worker_init_fn)]:
        names |= {f"loader_workers={x + 1}" for x in range(max(workers), MOST_LOADER_WORKERS)}
    return names


def open_fixes(weights: list[Any], test: str, gpu: Gpu | None, has_autocast: bool) -> list[str]:
    is_float32 = not has_autocast and any(x.dtype == torch.float32 for x in weights)
    filters = [x for x in weights if x.dim() == 4]
    is_ampere = gpu is not None and gpu.properties.major >= 8
    is_open = {
        "amp_bf16": is_float32 and (gpu is None or is_ampere),
        "tf32": is_float32 and is_ampere and not uses_tf32(),
        "compile": compilations_so_far() == 0,
        "channels_last": not all(
            x.is_contiguous(memory_format=torch.channels_last) for x in filters
        ),
    }
    idle = ({"pin_memory"} if gpu is None else set()) | (
        set() if test == "train" else {"fused_optimizer"}
    )
    return sorted({name for name in is_open if is_open[name]} | open_in_loop() - idle)


def uses_tf32() -> bool:
    """PyTorch refuses to answer by the older name once the newer one has been set."""
    matmul = torch.backends.cuda.matmul
    return getattr(matmul, "fp32_precision", None) == "tf32" or bool(matmul.allow_tf32)
