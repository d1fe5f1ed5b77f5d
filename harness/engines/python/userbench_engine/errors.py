"""Turns an exception into one sentence. Its whole traceback goes to the log."""

import os
import re
import sys
import traceback
from types import FrameType

from userbench_engine.user_files import is_users_own, short_path

LONGEST_MESSAGE = 300
OLDEST_PYTORCH = "2.6"
GPU_IS_FULL = re.compile("CUDA (error: )?out of memory|_STATUS_ALLOC_FAILED")
QUOTING = "Original Traceback"
QUOTED_FRAME = re.compile(r'File "(.+)", line (\d+), in (\S+)')


class UsageError(Exception):
    """The message already names the cause and the fix."""


class Unsupported(UsageError):
    """The case asks for something that cannot be done, which is not a failure."""


def function_name(frame: FrameType) -> str:
    """Returns a name such as "Conv2d.forward", with the class of the object that runs a method."""
    code = frame.f_code
    if code.co_argcount > 0 and code.co_varnames[0] == "self" and "self" in frame.f_locals:
        return f"{type(frame.f_locals['self']).__name__}.{code.co_name}"
    return code.co_name


def place_in_user_code(error: BaseException) -> str:
    # A DataLoader passes on the traceback of its worker as text.
    for file, line, name in reversed(QUOTED_FRAME.findall(str(error).partition(QUOTING)[2])):
        if is_users_own(file):
            return f"{short_path(file)}:{line}, in {name}: "
    if isinstance(error, SyntaxError) and error.filename:
        return f"{short_path(error.filename)}:{error.lineno}: "
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        if is_users_own(file := frame.f_code.co_filename):
            name = function_name(frame)
            return f"{short_path(file)}:{line}{'' if name == '<module>' else f', in {name}'}: "
    return ""


def first_sentence(error: BaseException) -> str:
    text = error.msg if isinstance(error, SyntaxError) else str(error)
    lines = [line.strip() for line in text.splitlines() if line.strip()] or [""]
    # A traceback within the message ends with the cause.
    has_traceback = "Traceback of TorchScript" in text or QUOTING in text
    line = lines[-1].removeprefix(f"{type(error).__name__}: ") if has_traceback else lines[0]
    if line.endswith(":") and len(lines) > 1:
        line += f" {lines[1]}"
    if len(line) > LONGEST_MESSAGE:
        line = line.split(". ")[0][:LONGEST_MESSAGE] + " ..."
    return line.removesuffix(".")


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, MemoryError) or "can't allocate memory" in str(error)


def gpu_advice(error: BaseException) -> str:
    if os.getenv("CUDA_VISIBLE_DEVICES") == "" and re.search("CUDA|NVIDIA", str(error)):
        return "; 'run cpu' and --device cpu hide the GPUs, so use 'run cuda' or --device cuda"
    is_split = "on the same device" in str(error)
    return "; --device cuda puts the model and its inputs on the GPU" if is_split else ""


def version_advice() -> str:
    """An older PyTorch can do most jobs, so its age is named only when something fails."""
    version = getattr(sys.modules.get("torch"), "__version__", None)
    if version is None or version >= OLDEST_PYTORCH:
        return ""
    return f"; this is PyTorch {version}, and userbench may need {OLDEST_PYTORCH} or later"


def complaint_of_argparse(error: BaseException) -> str:
    """argparse prints it, and exits with a mere number."""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if frame.f_globals.get("__name__") == "argparse" and frame.f_code.co_name == "error":
            return str(frame.f_locals.get("message", ""))
    return ""


def explain(error: BaseException) -> str:
    if isinstance(error, UsageError):
        return str(error)
    if GPU_IS_FULL.search(str(error)):
        return f"{place_in_user_code(error)}the GPU is out of memory; use a smaller batch or model"
    if is_out_of_memory(error):
        return f"{place_in_user_code(error)}out of memory; use smaller inputs or a smaller model"
    if isinstance(error, SystemExit) and (complaint := complaint_of_argparse(error)):
        return (
            f"{place_in_user_code(error)}{complaint}; a model's file gets no arguments, so give "
            "them defaults, or run it as a script after --"
        )
    cause = ": ".join(filter(None, [type(error).__name__, first_sentence(error)]))
    if isinstance(error, ModuleNotFoundError):
        cause += f"; install it for {sys.executable}, or choose another interpreter with --python"
    return place_in_user_code(error) + cause + gpu_advice(error) + version_advice()
