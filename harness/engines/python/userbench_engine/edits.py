"""Writes down, as a diff of the user's own files, the changes that were made from outside."""

import ast
import difflib
import inspect
import os
import re
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FrameType
from typing import Any

from torch.nn import Module

from userbench_engine.user_files import is_users_own

# The bytes from a start to an end, and what takes their place.
Splice = tuple[int, int, str]
LOOPS = ast.For, ast.While
SCOPES = ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef


class Source:
    def __init__(self, file: str) -> None:
        self.data = Path(file).read_bytes()
        self.tree = ast.parse(self.data)
        self.lines = self.data.splitlines(keepends=True)
        self.newline = "\r\n" if b"\r\n" in self.data else "\n"
        self.splices: list[Splice] = []

    def offset(self, line: int | None, column: int | None = 0) -> int:
        return sum(map(len, self.lines[: (line or 1) - 1])) + (column or 0)

    def span(self, node: ast.expr | ast.keyword) -> tuple[int, int]:
        start = self.offset(node.lineno, node.col_offset)
        return start, self.offset(node.end_lineno, node.end_col_offset)

    def indent_of(self, statement: ast.stmt) -> str:
        return self.lines[statement.lineno - 1][: statement.col_offset].decode(errors="replace")

    def nodes_around(self, line: int) -> list[Any]:
        """Returns the statements and expressions that span a line, the outer ones first."""
        nodes = (x for x in ast.walk(self.tree) if isinstance(x, ast.stmt | ast.expr))
        return [x for x in nodes if x.lineno <= line <= (x.end_lineno or 0)]

    def with_splices(self, splices: list[Splice]) -> bytes:
        data = self.data
        for start, end, text in reversed(sorted(splices, key=lambda splice: splice[0])):
            data = data[:start] + text.replace("\n", self.newline).encode() + data[end:]
        return data

    def change(self, splices: list[Splice]) -> bool:
        """Keeps the change unless it would leave no valid Python."""
        changed = self.splices + [x for x in splices if x not in self.splices]
        try:
            ast.parse(self.with_splices(changed))
        except SyntaxError:
            return False
        self.splices = changed
        return True

    def diff(self, name: str) -> Iterator[str]:
        """It has no lines of context, as those may hold anything. An insertion names its loop."""
        old, new = (
            [line.decode(errors="replace") for line in data.splitlines(keepends=True)]
            for data in (self.data, self.with_splices(self.splices))
        )
        for line in difflib.unified_diff(old, new, name, name, n=0):
            inserted = re.match(r"@@ -(\d+),0 ", line)
            following = "".join(old[int(inserted[1]) :][:1]).strip() if inserted else ""
            if following.startswith(("for ", "while ")):
                yield f"{line.rstrip()} before: {following}\n"
            else:
                yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"


def value_of(node: ast.expr, frame: FrameType) -> Any:
    """Looks up a name such as `self.model`, and evaluates nothing else."""
    if isinstance(node, ast.Attribute):
        return getattr(value_of(node.value, frame), node.attr, None)
    if isinstance(node, ast.Name):
        return frame.f_locals.get(node.id, frame.f_globals.get(node.id))
    return None


def own_frames() -> list[FrameType]:
    """Returns the frames of the user's own code, the innermost first."""
    return [x for x, _ in traceback.walk_stack(None) if is_users_own(x.f_code.co_filename)]


def names_for(module: Module, frame: FrameType) -> Iterator[str]:
    """Gives the frame's own names for it first, and then those by way of a module that holds it."""
    owners = {name: x for name, x in frame.f_locals.items() if issubclass(type(x), Module)}
    yield from (name for name, owner in owners.items() if owner is module)
    for name, owner in owners.items():
        for path in (path for path, part in owner.named_modules() if path and part is module):
            is_plain = all(part.isidentifier() for part in path.split("."))
            yield f"{name}.{path}" if is_plain else f'{name}.get_submodule("{path}")'


def assigns(loop: ast.stmt, name: str) -> bool:
    targets = (x for x in ast.walk(loop) if isinstance(getattr(x, "ctx", None), ast.Store))
    return any(f"{name}.".startswith(f"{ast.unparse(target)}.") for target in targets)


class Edits:
    """Each method looks at the calls under way. Where they show no line to change, it says what
    to write in words."""

    def __init__(self) -> None:
        self.folder = Path.cwd()
        self.sources: dict[str, Source] = {}
        self.sentences: list[str] = []

    def source_of(self, frame: FrameType) -> Source:
        file = frame.f_code.co_filename
        if file not in self.sources:
            self.sources[file] = Source(file)
        return self.sources[file]

    def say(self, sentence: str) -> None:
        for frame in own_frames()[:1]:
            file = os.path.relpath(frame.f_code.co_filename, self.folder)
            sentence += f" See {file}:{frame.f_lineno}."
        if sentence not in self.sentences:
            self.sentences.append(sentence)

    def find_calls(self, is_wanted: Callable[[Any], bool]) -> list[tuple[FrameType, ast.Call]]:
        """Before Python 3.11 a frame tells only its line, so this gives all such calls in that."""
        calls = []
        for frame in own_frames()[:1]:
            at = getattr(inspect.getframeinfo(frame, 0), "positions", None)
            for node in self.source_of(frame).nodes_around(frame.f_lineno):
                is_it = at is None or at.end_col_offset in (None, node.end_col_offset)
                if isinstance(node, ast.Call) and is_it and is_wanted(value_of(node.func, frame)):
                    calls.append((frame, node))
        return calls

    def set_keyword(self, made: Any, name: str, value: Any, was_given: bool) -> None:
        """`made` is the object whose constructor is running."""
        done = []
        for frame, call in self.find_calls(lambda called: called is type(made)):
            source = self.source_of(frame)
            splices = keyword_splices(source, call, name, value, was_given)
            done.append(bool(splices) and source.change(splices))
        if not done or not all(done):
            self.say(f"Pass {name}={value!r} to {type(made).__name__}.")

    def wrap_call(self, module: Any, context: str, around: tuple[str, str], trains: bool) -> None:
        """Puts the call of the module under a context, whose last argument may be `enabled`."""
        done = []
        for frame, call in self.find_calls(lambda called: called is module):
            source = self.source_of(frame)
            is_shared = trains and may_run_without_gradients(source, call)
            own = f"{context[:-1]}, enabled=torch.is_grad_enabled())" if is_shared else context
            done.append(source.change(wrapping_splices(source, frame, call, own, around)))
        if not done or not all(done):
            self.say(f"Call the {type(module).__name__} under 'with {context}:'.")

    def set_up(self, module: Any, line: str) -> None:
        """Adds a line, in which {0} is the module, as far outside the loops as it can go."""
        calls, frames = self.find_calls(lambda called: called is module), own_frames()
        for frame in reversed(frames):
            names = [ast.unparse(x.func) for _, x in calls if value_of(x.func, frame) is module]
            names += names_for(module, frame)
            source = self.source_of(frame)
            around = [x for x in source.nodes_around(frame.f_lineno) if isinstance(x, ast.stmt)]
            scope = max((i for i, x in enumerate(around) if isinstance(x, SCOPES)), default=-1)
            loops = [x for x in around[scope + 1 :] if isinstance(x, LOOPS)]
            # A function without a loop may itself be called in every step. A main() is not.
            runs_once = frame in frames[-2:] and not (calls and frame is frames[0])
            for anchor in (loops or around[-1:] * runs_once) if names else []:
                indent, top = source.indent_of(anchor), source.offset(anchor.lineno)
                needed = import_for(frame, indent) if "torch." in line else ""
                text = f"{needed}{indent}{line.format(names[0])}\n"
                is_too_early = assigns(anchor, names[0]) or indent.strip()
                if not is_too_early and source.change([(top, top, text)]):
                    return
        self.say(
            f"Before the first step, run {line.format('model')} for the {type(module).__name__}."
        )

    def text(self) -> str:
        diffs = [x.diff(os.path.relpath(file, self.folder)) for file, x in self.sources.items()]
        return "".join([*(f"{x}\n" for x in self.sentences), *(x for diff in diffs for x in diff)])


def import_for(frame: FrameType, indent: str) -> str:
    return (
        "" if "torch" in frame.f_globals or "torch" in frame.f_locals else f"{indent}import torch\n"
    )


def may_run_without_gradients(source: Source, call: ast.Call) -> bool:
    """A script's evaluation may share a function with its training."""
    scopes = [x for x in source.nodes_around(call.lineno) if isinstance(x, SCOPES)]
    code = ast.unparse(scopes[-1] if scopes else source.tree)
    return "set_grad_enabled" in code or ".backward(" not in code


def wrapping_splices(
    source: Source, frame: FrameType, call: ast.Call, context: str, around: tuple[str, str]
) -> list[Splice]:
    """A `with` suits only a statement that does no other work, which it would cover too."""
    statements = [x for x in source.nodes_around(call.lineno) if isinstance(x, ast.stmt)]
    statement, (start, end) = statements[-1], source.span(call)
    indent, top = source.indent_of(statement), source.offset(statement.lineno)
    if getattr(statement, "value", None) is not call or indent.strip():
        name = source.span(call.func)[1]
        top = source.offset(
            statements[0].lineno - len(getattr(statements[0], "decorator_list", ()))
        )
        calling = [(start, start, f"{around[0]}{context}("), (name, name, ")")]
        return [(top, top, import_for(frame, "")), *calling, (end, end, around[1])]
    step = "\t" if "\t" in indent else "    "
    head = f"{import_for(frame, indent)}{indent}with {context}:\n{step}"
    lines = map(source.offset, range(statement.lineno + 1, (statement.end_lineno or 0) + 1))
    splices = [(top, top, head), (start, start, around[0]), (end, end, around[1])]
    return splices + [(offset, offset, step) for offset in lines]


def keyword_splices(
    source: Source, call: ast.Call, name: str, value: Any, was_given: bool
) -> list[Splice]:
    for keyword in call.keywords:
        if keyword.arg == name:
            return [(*source.span(keyword.value), repr(value))]
    unpacked = [source.span(x.value) for x in call.keywords if x.arg is None]
    if was_given and len(unpacked) == 1:
        ((start, end),) = unpacked
        return [(start, start, "dict("), (end, end, f", {name}={value!r})")]
    if was_given or not (call.args or call.keywords):
        return []
    start = max(end for _, end in [*map(source.span, call.args), *map(source.span, call.keywords)])
    tail = source.data[start : source.span(call)[1] - 1]
    end = start + len(tail.partition(b"#")[0].rstrip().removesuffix(b","))
    return [(end, end, f", {name}={value!r}")]
