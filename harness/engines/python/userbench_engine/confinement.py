"""Puts a forked worker in its side's workspace, as userbench does for one that it starts."""

import contextlib
import ctypes
import os
import struct
from pathlib import Path
from typing import Any

from userbench_engine import Message

LIBC = ctypes.CDLL(None, use_errno=True)
NO_NEW_PRIVILEGES = 38
# These are Landlock's system calls, and the rights to change files that each of its versions has.
CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
RIGHTS_BY_VERSION = (0, 0x1FF2, 0x3FF2, 0x7FF2)
WRITE_OR_TRUNCATE = 0x4002


def call(function: Any, *arguments: int | bytes | None) -> int:
    result: int = function(*(ctypes.c_long(x) if isinstance(x, int) else x for x in arguments))
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def write_only_to(paths: list[str]) -> None:
    rights = RIGHTS_BY_VERSION[min(call(LIBC.syscall, CREATE_RULESET, None, 0, 1), 3)]
    rules = call(LIBC.syscall, CREATE_RULESET, struct.pack("=Q", rights), 8, 0)
    for path in paths:
        with contextlib.suppress(OSError):  # it has gone, or is no file
            place = os.open(path, os.O_PATH | os.O_NOFOLLOW)
            own = rights if Path(path).is_dir() else rights & WRITE_OR_TRUNCATE
            LIBC.syscall(ADD_RULE, rules, 1, struct.pack("=Qi", own, place), 0)
            os.close(place)
    call(LIBC.prctl, NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    call(LIBC.syscall, RESTRICT_SELF, rules, 0)
    os.close(rules)


def confine(confinement: Message) -> None:
    # userbench's descriptors cannot be reached from inside the first namespace.
    for space in [os.open(path, os.O_RDONLY) for path in confinement["namespaces"]]:
        call(LIBC.setns, space, 0)
        os.close(space)
    if confinement["writable"]:
        write_only_to(confinement["writable"])
