"""Changes the precision of an ONNX file, with ONNX Runtime's own tools."""

import collections
import importlib
import logging
import re
import sys
from pathlib import Path
from typing import Any

from userbench_engine import Message
from userbench_engine.errors import Unsupported
from userbench_engine.precisions import NO_FP32_FORM, kept_paths

# This key of a file's metadata lists the modules of a model that was exported inside a wrapper.
MODULES_KEY = "userbench.modules"
# A larger file cannot be one protocol buffer, so its weights go in a file beside it.
LARGEST_WHOLE_FILE = 1_900_000_000
QUANTIZED_OPERATORS = re.compile("Quantize|Integer|QLinear|NBits")


def require(package: str, purpose: str) -> Any:
    try:
        return importlib.import_module(package)
    except ModuleNotFoundError as error:
        raise Unsupported(
            f"{purpose} needs the package '{error.name}'; install it for {sys.executable}, or "
            "choose another interpreter with --python"
        ) from error


def module_of(node: Any, is_wrapped: bool) -> str:
    """Reads a name such as "/layer1/layer1.0/conv1/Conv" as the ONNX Runtime engine does."""
    if scopes := [x.value for x in node.metadata_props if x.key == "pkg.torch.onnx.name_scopes"]:
        return str(["", *re.findall("'([^']*)'", scopes[0])[:-1]][-1])
    names: list[str] = []
    for scope in node.name.split("/")[1:-1]:
        if names and scope.startswith(f"{names[-1]}."):
            names.pop()
        names.append(scope)
    path = ".".join(names)
    return path.partition(".")[2] if is_wrapped else path


def quantization_of_graph(model: Any) -> str | None:
    nodes = model.graph.node
    widths = [x.i for node in nodes for x in node.attribute if x.name == "bits"]
    if any(QUANTIZED_OPERATORS.search(node.op_type) for node in nodes):
        return f"int{min(widths, default=8)}"
    return None


def kept_nodes(model: Any, settings: Message) -> list[str]:
    is_wrapped = any(entry.key == MODULES_KEY for entry in model.metadata_props)
    modules = {node.name: module_of(node, is_wrapped) for node in model.graph.node}
    kept = kept_paths(settings, set(modules.values()))
    return [name for name, module in modules.items() if module in kept]


def external_files(file: Path, precision: str) -> list[Path]:
    onnx = require("onnx", f"converting a file to {precision}")
    return external_files_of(onnx.load(file, load_external_data=False), file)


def external_files_of(model: Any, file: Path) -> list[Path]:
    """Returns the files beside it that hold its weights."""
    entries = (entry for weight in model.graph.initializer for entry in weight.external_data)
    return sorted({file.parent / entry.value for entry in entries if entry.key == "location"})


def unshare_transposed_weights(model: Any) -> None:
    """The quantizer transposes a Gemm's weight in place, which spoils it for any other node."""
    weights = {weight.name: weight for weight in model.graph.initializer}
    uses = collections.Counter(name for node in model.graph.node for name in node.input)
    for node in model.graph.node:
        if node.op_type == "Gemm" and (name := node.input[1]) in weights and uses[name] > 1:
            uses[name] -= 1
            own = model.graph.initializer.add()
            own.CopyFrom(weights[name])
            own.name = node.input[1] = f"{name}_copy{uses[name]}"


def convert(source: Path, target: Path, settings: Message) -> list[str]:
    """Writes the file in the precision of the settings, and returns notes for the user."""
    precision = settings["precision"]
    onnx = require("onnx", f"converting a file to {precision}")
    require("onnxruntime", f"converting a file to {precision}")
    from onnxruntime import quantization
    from onnxruntime.transformers import float16

    logging.disable(logging.WARNING)
    model = onnx.load(source)
    is_large = sum(len(x.raw_data) for x in model.graph.initializer) > LARGEST_WHOLE_FILE
    was_quantized = quantization_of_graph(model)
    if was_quantized and precision != was_quantized:
        raise Unsupported(NO_FP32_FORM)
    kept = kept_nodes(model, settings)
    if precision == "fp16":
        # Inferring shapes would write the model as one protocol buffer.
        model = float16.convert_float_to_float16(
            model, keep_io_types=True, disable_shape_infer=is_large, node_block_list=kept
        )
        onnx.save(model, target, save_as_external_data=is_large)
        return []
    unshare_transposed_weights(model)
    # The quantizer first turns each Gemm into a MatMul, under a longer name.
    quantization.quantize_dynamic(
        model,
        target,
        op_types_to_quantize=["MatMul", "LSTM"],
        per_channel=True,
        reduce_range=not has_exact_int8_sums(),
        nodes_to_exclude=[*kept, *(f"{name}_MatMul" for name in kept)],
        use_external_data_format=is_large,
    )
    nodes = onnx.load(target, load_external_data=False).graph.node
    count = sum(node.op_type in ("MatMulInteger", "DynamicQuantizeLSTM") for node in nodes)
    if count == 0 and not was_quantized:
        raise Unsupported("int8 is for matrix products with weights, and none is left to quantize")
    return (
        [] if was_quantized else [f"int8 covers {count} of its matrix products, and nothing else."]
    )


def has_exact_int8_sums() -> bool:
    """Without VNNI, x86 adds pairs of products in 16 bits, which 8-bit weights would overflow."""
    return "vnni" in Path("/proc/cpuinfo").read_text()
