"""Has Inductor's generated code say which of the user's modules each kernel does the work of.

Before each kernel the code leaves a label "userbench.kernel#3,4", whose numbers are positions in
the model's named_modules(). The first is the module that the kernel's time counts under.
"""

import collections
import hashlib
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch

from userbench_engine.labels import module_table

# Dynamo spells a path as code, such as "getattr(L['self']._modules['layer1'], '0').conv1".
NOT_PART_OF_A_PATH = re.compile(r"getattr\(|\b[LG]\['\w+'\]|\._modules|\.slice\([^)]*\)")
# This key of a node's metadata lists the modules of the nodes that were merged into it.
MERGED_MODULES = "userbench_modules"


class ModuleFinder:
    def __init__(self, model: torch.nn.Module) -> None:
        self.table = module_table(model)
        self.positions = {path: position for position, (path, _) in enumerate(self.table)}
        self.known: dict[tuple[str, str], int | None] = {}

    def search(self, spelling: str, kind: str) -> int | None:
        """A graph's paths may start above the model, or after a graph break somewhere inside it."""
        names = re.findall(r"\w+", NOT_PART_OF_A_PATH.sub("", spelling))
        alike = [path for path, own in self.table if own == kind]
        for skipped in range(len(names) + 1):
            ending = ".".join(names[skipped:])
            if ending in alike:
                return self.positions[ending]
            if found := [x.split(".") for x in alike if f".{x}".endswith(f".{ending}")]:
                return self.positions.get(".".join(os.path.commonprefix(found)))
        return None

    def module_of(self, node: torch.fx.Node) -> int | None:
        stack = node.meta.get("nn_module_stack") or node.meta.get("fwd_nn_module_stack") or {}
        for spelling, kind in reversed(stack.values()):
            key = spelling, getattr(kind, "__name__", str(kind)).rpartition(".")[2]
            if key not in self.known:
                self.known[key] = self.search(*key)
            if self.known[key] is not None:
                return self.known[key]
        return None

    def modules_of(self, node: torch.fx.Node) -> list[int | None]:
        return list(node.meta.get(MERGED_MODULES, [self.module_of(node)]))

    def label(self, scheduled: Iterable[Any]) -> str:
        """A call of a library belongs to the node that made it, and a loop to most of its nodes."""
        votes: collections.Counter[int | None] = collections.Counter()
        for operation in (part.node for node in scheduled for part in node.get_nodes()):
            origins = sorted(getattr(operation, "origins", ()))
            if hasattr(operation, "op_overload") and origins:
                votes.update(
                    dict.fromkeys(self.modules_of(operation.origin_node or origins[-1]), 1)
                )
            else:
                votes.update(module for node in origins for module in self.modules_of(node))
        covered = [module for module, _ in votes.most_common() if module is not None]
        return "userbench.kernel#" + ",".join(map(str, covered or [0]))


def write_label(label: str) -> None:
    from torch._inductor.virtualized import V

    wrapper = V.graph.wrapper_code
    if not V.graph.cpp_wrapper:
        wrapper.writeline(f"with torch._C._profiler._RecordFunctionFast({label!r}): pass")
    elif hasattr(wrapper, "write_kernel_context_guard"):  # older packages cannot record a label
        wrapper.writeline(f'{{ RAIIAtenRecordFunctionHandle mark("{label}", nullptr); }}')


def mark_kernels(model: torch.nn.Module) -> None:
    """This holds for all that the process compiles from now on."""
    from torch._inductor.codegen.cpp import KernelGroup
    from torch._inductor.codegen.triton import TritonKernel
    from torch._inductor.pattern_matcher import LoweringPatternEntry
    from torch._inductor.scheduler import Scheduler

    finder = ModuleFinder(model)
    call_library = Scheduler.codegen_extern_call
    call_loop: Any = KernelGroup.call_kernel
    call_triton: Any = TritonKernel.call_kernel
    merge = LoweringPatternEntry.apply

    def noted_merge(pattern: Any, match: Any, graph: Any, node: Any) -> None:
        """The merged node gets the metadata of its last part, such as an activation."""
        modules = [module for part in sorted(match.nodes) for module in finder.modules_of(part)]
        following = node.next
        merge(pattern, match, graph, node)
        following.prev.meta[MERGED_MODULES] = modules

    def marked_library_call(scheduler: Any, node: Any) -> Any:
        write_label(finder.label([node]))
        return call_library(scheduler, node)

    def marked_loop(group: Any, *arguments: Any) -> Any:
        write_label(finder.label(group.scheduled_nodes))
        return call_loop(group, *arguments)

    def marked_triton(kernel: Any, *arguments: Any, **keywords: Any) -> Any:
        write_label(finder.label(kernel.features.scheduler_nodes()))
        return call_triton(kernel, *arguments, **keywords)

    for owner, name, replacement in (
        (LoweringPatternEntry, "apply", noted_merge),
        (Scheduler, "codegen_extern_call", marked_library_call),
        (KernelGroup, "call_kernel", marked_loop),
        (TritonKernel, "call_kernel", marked_triton),
    ):
        setattr(owner, name, replacement)
    # Inductor's cache would take two models that differ only in their names for the same.
    if hasattr(getattr(torch.compiler, "config", None), "cache_key_tag"):
        marks = repr(finder.table).encode() + Path(__file__).read_bytes()
        torch.compiler.config.cache_key_tag += hashlib.sha256(marks).hexdigest()
    else:
        torch._inductor.config.fx_graph_cache = False
