"""What the kernel knows and limits of this process."""

import contextlib
import ctypes
import multiprocessing
import os
import platform
import re
import resource
import sys
from pathlib import Path

import torch

from userbench_engine import Message
from userbench_engine.nvml import driver_version

# A worker leaves the rest of the available memory, so that it fails before the machine swaps.
MEMORY_SHARE = 0.95
# These are mallopt's numbers for the settings of a steady heap.
MALLOC_OPTIONS = {
    "glibc.malloc.trim_threshold": -1,
    "glibc.malloc.top_pad": -2,
    "glibc.malloc.mmap_threshold": -3,
}
LARGEST_C_INT = (1 << 31) - 1


def bytes_in(file: str, key: str) -> int | None:
    found = re.search(rf"^{key}:\s*(\d+)", Path(file).read_text(), re.MULTILINE)
    return int(found[1]) * 1024 if found else None


def peak_resident_bytes() -> int | None:
    return bytes_in("/proc/self/status", "VmHWM")


def limit_memory() -> None:
    with contextlib.suppress(OSError):  # a sandbox may refuse it
        Path("/proc/self/oom_score_adj").write_text("1000")
    held = bytes_in("/proc/self/status", "VmData")
    free = int(os.environ.pop("USERBENCH_AVAILABLE_BYTES", "0"))
    soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    if held and free and soft == resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_DATA, (held + int(MEMORY_SHARE * free), hard))


def forget_openmp_process() -> None:
    """OpenMP makes this file for every process, and removes it only at a normal exit."""
    Path(f"/dev/shm/__KMP_REGISTERED_LIB_{os.getpid()}_{os.getuid()}").unlink(missing_ok=True)


def name_folder_of_sockets() -> None:
    """A loader's workers are killed with us, so userbench removes this folder for them."""
    if mark := os.getenv("USERBENCH_JANITOR"):
        folder = Path(os.getenv("TMPDIR", "/tmp"), f"pymp-{mark}")
        with contextlib.suppress(OSError):  # multiprocessing then chooses its own
            folder.mkdir(mode=0o700, exist_ok=True)
            vars(multiprocessing.current_process())["_config"]["tempdir"] = str(folder)


def leave_nothing_of_children() -> None:
    os.register_at_fork(before=name_folder_of_sockets, after_in_child=forget_openmp_process)


def tune_malloc(tunables: str) -> None:
    """glibc reads GLIBC_TUNABLES only as a program starts, so a forked worker must apply it."""
    for name, _, value in (entry.partition("=") for entry in tunables.split(":")):
        if name in MALLOC_OPTIONS:
            ctypes.CDLL(None).mallopt(MALLOC_OPTIONS[name], min(int(value, 0), LARGEST_C_INT))


def usage_so_far() -> Message:
    counted = resource.getrusage(resource.RUSAGE_SELF)
    return {
        "page_faults": counted.ru_minflt + counted.ru_majflt,
        "major_page_faults": counted.ru_majflt,
        "voluntary_context_switches": counted.ru_nvcsw,
        "involuntary_context_switches": counted.ru_nivcsw,
        "user_ms": counted.ru_utime * 1e3,
        "system_ms": counted.ru_stime * 1e3,
    }


def usage_since(before: Message) -> Message:
    return {key: now - before[key] for key, now in usage_so_far().items()}


def describe_environment() -> Message:
    may_use_gpu = torch.version.cuda and os.getenv("CUDA_VISIBLE_DEVICES") != ""
    driver = driver_version() if may_use_gpu else None
    return ({"gpu_driver": driver} if driver else {}) | {
        "frontend": f"Python {platform.python_version()}",
        "python": sys.executable,
        "pytorch_version": str(torch.__version__),
        "pytorch_git_version": torch.version.git_version,
        "pytorch_cpu_capability": torch.backends.cpu.get_cpu_capability(),
        "allocator": take_up_allocator(),
    }


def take_up_allocator() -> str:
    """Names the active one. A malloc is only ever mapped by being preloaded, and is then in use."""
    if os.getenv("USERBENCH_ALLOCATOR") == "pool":
        # The library binds to the PyTorch that is already loaded.
        ctypes.CDLL(os.environ["USERBENCH_POOL_LIBRARY"])
        return "pool"
    found = re.search(r"/lib(jemalloc|tcmalloc)[^/]*\.so", Path("/proc/self/maps").read_text())
    return found[1] if found else "system"
