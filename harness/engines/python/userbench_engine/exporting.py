"""Saves a model in each format that userbench loads, and says what inputs the file takes."""

import json
import re
import sys
import traceback
import warnings
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch.nn.parameter import is_lazy

from userbench_engine import onnx_files
from userbench_engine.arguments import Arguments
from userbench_engine.compiling import VISIBLE_KERNELS
from userbench_engine.errors import Unsupported, UsageError, explain, first_sentence
from userbench_engine.kernel_marks import mark_kernels
from userbench_engine.labels import module_table
from userbench_engine.plain_layers import fold_computed_weights
from userbench_engine.recipe import Recipe
from userbench_engine.trees import is_same_tree, map_tensors, tensors_in

# From a dimension's name to its axis.
Dynamic = dict[str, int]
# This is the first to have LayerNormalization as one operator.
ONNX_OPSET = 17
Made = TypeVar("Made")


class TensorsOnly(torch.nn.Module):
    """Takes and returns plain tensors, which a tracer can follow. Other arguments are fixed."""

    def __init__(self, recipe: Recipe, example: Arguments) -> None:
        super().__init__()
        self.model = recipe.holder()
        if not self.model.training:
            fold_computed_weights(self.model)
        self.recipe = recipe
        self.example = example
        self.training = self.model.training

    def inputs(self) -> tuple[torch.Tensor, ...]:
        return tuple({id(tensor): tensor for tensor in tensors_in(self.example)}.values())

    def input_names(self) -> list[str]:
        keywords = {id(value): key for key, value in self.example.keywords.items()}
        return [keywords.get(id(x), f"input{index}") for index, x in enumerate(self.inputs())]

    def forward(self, *inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
        given = iter(inputs)
        arguments = map_tensors(self.example, lambda _: next(given))
        call: Any = self.model if self.recipe.model is self.recipe.module else self.recipe.model
        outputs = tuple(tensors_in(call(*arguments.positional, **arguments.keywords)))
        if not outputs:
            raise Unsupported("it returns no tensor, so an export would leave out all its work")
        return outputs


def use_loadable_names(flat: TensorsOnly) -> None:
    """TorchScript names a class after its module, and can load only plain ASCII names."""

    def plain(name: str) -> str:
        is_plain = name.isascii() and all(part.isidentifier() for part in name.split("."))
        return name if is_plain else "_" + re.sub(r"\W", "_", name, flags=re.ASCII)

    for kind in {type(module) for module in flat.modules()}:
        place = plain(kind.__module__)
        if kind.__module__ in sys.modules:  # where scripting looks for its source
            sys.modules.setdefault(place, sys.modules[kind.__module__])
        kind.__module__, kind.__name__ = place, plain(kind.__name__)


def by_any_exporter(flat: TensorsOnly, target: str, *exporters: Callable[[], Made]) -> Made:
    """Returns what the first exporter that succeeds makes. The log has each failure."""
    failures = []
    for export in exporters:
        try:
            return export()
        except UsageError:
            raise
        except Exception as error:
            traceback.print_exc()
            failures.append(error)
    with torch.no_grad():
        flat(*flat.inputs())  # a model that fails by itself is to blame
    hint = "try --backend compile, which needs no export"
    if match := re.search(r"must be (bool|int|float), not Tensor", str(failures[0])):
        hint = f"tracing makes a tensor of each size, so write {match[1]}(...) around that value"
    raise UsageError(
        f"the model runs, but its export to {target} fails: {explain(failures[0])}; {hint}"
    ) from failures[0]


def as_plain_graph(flat: TensorsOnly, dynamic: Dynamic) -> torch.nn.Module:
    """torch.export keeps sizes as Python numbers, and leaves only operators for a tracer."""
    graph = exported_program(flat, dynamic).module()
    # It refuses eval(), and checks sizes in ways that a tracer cannot follow.
    del graph.train, graph.eval
    graph._forward_pre_hooks.clear()
    for node in graph.graph.find_nodes(op="call_module"):
        if node.target == "_guards_fn":
            graph.graph.erase_node(node)
    graph.recompile()
    return TensorsOnly(Recipe(graph), Arguments(flat.inputs()))


def traced(flat: TensorsOnly, dynamic: Dynamic) -> Any:
    use_loadable_names(flat)
    # Tracing runs the model, and one that keeps state must be saved as it was before that.
    state = [(buffer, buffer.clone()) for buffer in flat.buffers() if not is_lazy(buffer)]

    def trace(module: torch.nn.Module) -> Any:
        try:
            made = torch.jit.trace(module.eval(), flat.inputs(), check_trace=False)
        finally:
            for buffer, before in state:
                if not is_same_tree(buffer, before):
                    buffer.detach().copy_(before)
        return made

    return by_any_exporter(
        flat, "TorchScript", lambda: trace(flat), lambda: trace(as_plain_graph(flat, dynamic))
    )


def scripted(flat: TensorsOnly, dynamic: Dynamic) -> tuple[Any, Arguments]:
    """Scripting keeps both train and eval behaviour; a trace keeps only eval's."""
    use_loadable_names(flat)
    try:
        return torch.jit.script(flat.model), flat.example
    except Exception as error:
        reason = first_sentence(error)
        print(f"warning: traced in eval mode, as scripting failed: {reason}", file=sys.stderr)
    return traced(flat, dynamic), Arguments(flat.inputs())


def save_script(flat: TensorsOnly, dynamic: Dynamic, path: Path) -> Arguments:
    module, taken = scripted(flat, dynamic)
    is_traced = isinstance(module, torch.jit._trace.TopLevelTracedModule)
    module.save(str(path), _extra_files={"traced_in_eval": "1"} if is_traced else {})
    return taken


def save_trace(flat: TensorsOnly, dynamic: Dynamic, path: Path) -> Arguments:
    with torch.no_grad():
        traced(flat, dynamic).save(str(path))
    return Arguments(flat.inputs())


def save_lite(flat: TensorsOnly, dynamic: Dynamic, path: Path) -> Arguments:
    module, taken = scripted(flat, dynamic)
    module._save_for_lite_interpreter(str(path), _save_mobile_debug_info=True)
    return taken


def exported_program(
    flat: TensorsOnly, dynamic: Dynamic, strict: bool = False
) -> torch.export.ExportedProgram:
    inputs = flat.inputs()
    if 0 in dynamic.values():  # a size of 1 would be taken for a constant
        inputs = tuple(torch.cat([x, x]) if x.shape[:1] == (1,) else x for x in inputs)
    varying = tuple(
        {axis: torch.export.Dim.DYNAMIC for axis in dynamic.values() if axis < x.dim()}
        for x in inputs
    )
    with torch.no_grad():
        return torch.export.export(flat, inputs, dynamic_shapes=(varying,), strict=strict)


def program_to_compile(
    flat: TensorsOnly, dynamic: Dynamic, instrumented: bool
) -> torch.export.ExportedProgram:
    if instrumented:
        mark_kernels(flat.model)
    return by_any_exporter(
        flat,
        "AOTInductor",
        lambda: exported_program(flat, dynamic),
        lambda: exported_program(flat, dynamic, strict=True),
    )


def compile_program(
    program: torch.export.ExportedProgram,
    flat: TensorsOnly,
    path: Path,
    freezes: bool,
    instrumented: bool,
) -> None:
    """Freezing folds the weights and packs them for this CPU, so a file to keep is not frozen."""
    # Without dynamic threads the package would ignore --threads.
    options = {"cpp.dynamic_threads": True, "freezing": freezes}
    if instrumented:
        options |= VISIBLE_KERNELS
    if hasattr(torch._inductor.config.aot_inductor, "check_lowerbound"):
        options["aot_inductor.check_lowerbound"] = False  # which would refuse a batch of 1
    with torch.no_grad():
        torch._inductor.aoti_compile_and_package(
            program, package_path=str(path), inductor_configs=options
        )
    if instrumented:
        with zipfile.ZipFile(path, "a") as package:
            root = package.namelist()[0].partition("/")[0]
            modules = json.dumps(module_table(flat.model))
            package.writestr(f"{root}/extra/userbench_modules.json", modules)


def save_compiled(
    flat: TensorsOnly, dynamic: Dynamic, path: Path, instrumented: bool = False
) -> Arguments:
    compile_program(
        program_to_compile(flat, dynamic, instrumented), flat, path, False, instrumented
    )
    return Arguments(flat.inputs())


def save_onnx(flat: TensorsOnly, dynamic: Dynamic, path: Path) -> Arguments:
    onnx = onnx_files.require("onnx", "exporting to ONNX")
    inputs = dict(zip(flat.input_names(), flat.inputs(), strict=True))
    axes = {
        name: {axis: size for size, axis in dynamic.items() if axis < tensor.dim()}
        for name, tensor in inputs.items()
    }
    torch.backends.mha.set_fastpath_enabled(False)  # ONNX has no operator for that path

    def write(module: torch.nn.Module, **options: Any) -> None:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)
            torch.onnx.export(module, flat.inputs(), str(path), input_names=list(inputs), **options)

    by_tracing = {"dynamic_axes": axes, "opset_version": ONNX_OPSET, "dynamo": False}
    by_any_exporter(
        flat,
        "ONNX",
        lambda: write(flat.eval(), **by_tracing),
        # This one needs the package onnxscript.
        lambda: write(flat, dynamic_axes=axes, dynamo=True, external_data=False),
        lambda: write(as_plain_graph(flat, dynamic), **by_tracing),
    )
    model = onnx.load(path, load_external_data=False)
    model.metadata_props.add(key=onnx_files.MODULES_KEY, value=json.dumps(module_table(flat.model)))
    path.write_bytes(model.SerializeToString())
    # The exporter drops an input that the model never reads.
    return Arguments((), {each.name: inputs[each.name] for each in model.graph.input})


Exporter = Callable[[TensorsOnly, Dynamic, Path], Arguments]
EXPORTERS: dict[str, Exporter] = {
    ".pt": save_script,
    ".ptl": save_lite,
    ".pt2": save_compiled,
    ".onnx": save_onnx,
}
