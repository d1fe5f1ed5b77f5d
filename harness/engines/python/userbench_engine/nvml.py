"""Reads what NVIDIA's driver knows of a GPU. It changes nothing there."""

import contextlib
import ctypes
from pathlib import Path
from typing import Any

LIBRARY = "libnvidia-ml.so.1"
# These are NVML's bits for why the clocks are below what the work could have.
THROTTLING = {0x04: "its power limit", 0x60: "heat", 0x88: "a fault of its power or cooling"}


def ask(function: str, *arguments: Any) -> bool:
    """Returns whether there was an answer. A GPU or a container may have none."""
    with contextlib.suppress(OSError, AttributeError):
        return bool(getattr(ctypes.CDLL(LIBRARY), function)(*arguments) == 0)
    return False


def driver_version() -> str | None:
    text = ctypes.create_string_buffer(96)
    is_known = ask("nvmlInit_v2") and ask("nvmlSystemGetDriverVersion", text, len(text))
    ask("nvmlShutdown")  # as this process may yet be forked
    return text.value.decode() if is_known else None


def own_users() -> int:
    """Counts userbench's processes that have a GPU. NVML's ids may be those outside a container."""
    names, parents = {}, {}
    for file in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            start, _, rest = file.read_text(errors="replace").rpartition(")")
            names[file.parent.name], parents[file.parent.name] = start, rest.split()[1]

    def is_ours(pid: str) -> bool:
        return pid in names and (names[pid].endswith("(userbench") or is_ours(parents[pid]))

    count = 0
    for pid in filter(is_ours, names):
        with contextlib.suppress(OSError):
            count += b"/dev/nvidia" in Path(f"/proc/{pid}/maps").read_bytes()
    return max(1, count)


class GpuSensors:
    def __init__(self, uuid: str) -> None:
        self.handle = ctypes.c_void_p()
        self.is_there = ask("nvmlInit_v2") and ask(
            "nvmlDeviceGetHandleByUUID", f"GPU-{uuid}".encode(), ctypes.byref(self.handle)
        )

    def number(self, function: str) -> int | None:
        value = ctypes.c_ulonglong()
        is_known = self.is_there and ask(function, self.handle, ctypes.byref(value))
        return value.value if is_known else None

    def joules(self) -> float | None:
        millijoules = self.number("nvmlDeviceGetTotalEnergyConsumption")
        return None if millijoules is None else millijoules / 1e3

    def disturbances(self) -> list[str]:
        reasons = self.number("nvmlDeviceGetCurrentClocksThrottleReasons") or 0
        notes = [
            f"The GPU lowered its clocks because of {cause}, so its times depend on that."
            for bits, cause in THROTTLING.items()
            if reasons & bits
        ]
        users = ctypes.c_uint()
        if self.is_there:  # given no room for the list, it only says how long that is
            ask("nvmlDeviceGetComputeRunningProcesses_v3", self.handle, ctypes.byref(users), None)
        if users.value > 1 and users.value > own_users():
            notes.append("Another program has this GPU too, which may slow these steps.")
        return notes
