"""Stands in for torch.cuda, as a device that finishes its work long after the launch.

A test makes this a worker's sitecustomize. It holds no tensors, so a model calls launch().
"""

import fcntl
import gzip
import os
import sys
import time
import types
from pathlib import Path

import torch


class Queue:
    done_at = 0.0
    held = 0
    was_profiled = False


def is_available():
    return os.getenv("CUDA_VISIBLE_DEVICES") != ""


def allocate(size):
    """One process at a time can have over half of the memory."""
    if not is_available():
        raise RuntimeError("No CUDA GPUs are available")
    if size > 40e9:
        try:
            fcntl.flock(os.open(__file__, os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise torch.cuda.OutOfMemoryError("CUDA out of memory. Tried to allocate") from None
    Queue.held += size


def launch(ms):
    """As on a real one, all is slower for good once it has been profiled."""
    Queue.done_at = max(Queue.done_at, time.perf_counter()) + ms / 1e3 * (1 + Queue.was_profiled)


def synchronize(*_):
    time.sleep(max(0, Queue.done_at - time.perf_counter()))


class Event:
    def __init__(self, enable_timing):
        self.at = None

    def record(self, _):
        self.at = max(Queue.done_at, time.perf_counter())

    def elapsed_time(self, later):
        assert later.at <= time.perf_counter(), "that work is not done yet"
        return (later.at - self.at) * 1e3


class Profiler(torch.autograd.profiler.profile):
    """Whatever ran, its trace is the real one that LATE_GPU_TRACE names."""

    def __init__(self, use_device=None, **options):
        super().__init__(**options)
        self.has_gpu = use_device == "cuda"
        Queue.was_profiled |= self.has_gpu

    def export_chrome_trace(self, path):
        if self.has_gpu and (real := os.getenv("LATE_GPU_TRACE")):
            Path(path).write_bytes(gzip.decompress(Path(real).read_bytes()))
        else:
            super().export_chrome_trace(path)


def install():
    """Only the engine sees it, since PyTorch's own code would go on to call the real thing."""
    cuda = types.SimpleNamespace(
        is_available=is_available,
        is_initialized=lambda: Queue.held > 0,
        device_count=lambda: 1,
        set_device=lambda index: None,
        current_stream=lambda index: None,
        get_device_properties=lambda index: types.SimpleNamespace(name="Late GPU", major=9),
        max_memory_allocated=lambda index: Queue.held,
        synchronize=synchronize,
        Event=Event,
    )
    real = torch.cuda

    class Torch:
        def __getattr__(self, name):
            return cuda if name == "cuda" else getattr(torch, name)

    real.is_current_stream_capturing = lambda: False
    torch.autograd.profiler.profile = Profiler
    sys.path.append(str(Path(os.environ["USERBENCH_BUILD"], "share/userbench/python")))
    from userbench_engine import device

    device.torch = Torch()


install()
