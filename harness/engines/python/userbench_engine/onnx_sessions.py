"""Runs and profiles an ONNX file with ONNX Runtime's Python package, in place of the C++ worker."""

import collections
import math
import os
import tempfile
import time
from pathlib import Path
from typing import Any

import torch

from userbench_engine import Message
from userbench_engine.cpus import unbound_thread
from userbench_engine.errors import Unsupported
from userbench_engine.model_files import ModelFile
from userbench_engine.onnx_files import (
    MODULES_KEY,
    external_files_of,
    quantization_of_graph,
    require,
)
from userbench_engine.onnx_inputs import GraphInputs

PURPOSE = "running an ONNX file"
# These are ONNX's numbers for the types of elements.
PRECISIONS = {1: "fp32", 10: "fp16", 11: "fp64", 16: "bf16"}


def read_without_weights(file: Path | str) -> Any:
    return require("onnx", PURPOSE).load(file, load_external_data=False)


def metadata(part: Any, key: str) -> str:
    return next((x.value for x in getattr(part, "metadata_props", []) if x.key == key), "")


def graph_of(file: Path | str) -> Message:
    model = read_without_weights(file)
    nodes = [
        {
            "name": node.name,
            "op_type": node.op_type,
            "inputs": list(node.input),
            "outputs": list(node.output),
            "scopes": metadata(node, "pkg.torch.onnx.name_scopes"),
            "classes": metadata(node, "pkg.torch.onnx.class_hierarchy"),
        }
        for node in model.graph.node
    ]
    return {"nodes": nodes, "module_table": metadata(model, MODULES_KEY)}


def facts_of(file: Path) -> Message:
    model = read_without_weights(file)
    counts: collections.Counter[str] = collections.Counter({"fp32": 0})
    for weight in model.graph.initializer:
        counts[PRECISIONS.get(weight.data_type, "")] += math.prod(weight.dims)
    precision = max(filter(None, counts), key=counts.__getitem__)
    return {
        "parameters": counts.total(),
        "settings": {"precision": quantization_of_graph(model) or precision},
        "sources": list(map(str, external_files_of(model, file))),
    }


class OnnxModel:
    def __init__(self, definition: Message, threads: int) -> None:
        self.runtime = require("onnxruntime", PURPOSE)
        self.file, self.plugins = definition["file"], definition.get("plugins", [])
        self.threads = threads
        self.idle = [self.open(self.runtime.SessionOptions())]

    def open(self, options: Any) -> Any:
        options.intra_op_num_threads = self.threads
        for plugin in self.plugins:
            options.register_custom_ops_library(plugin)
        with unbound_thread():  # the session's threads inherit this one's cores
            return self.runtime.InferenceSession(self.file, options, ["CPUExecutionProvider"])

    def allow_callers(self, count: int) -> None:
        """A session has one pool of threads, so each caller at a time needs its own."""
        while len(self.idle) < count:
            self.idle.append(self.open(self.runtime.SessionOptions()))

    def __call__(self, /, **inputs: torch.Tensor) -> list[torch.Tensor]:
        session = self.idle.pop()
        try:
            outputs = session.run(None, {name: x.numpy() for name, x in inputs.items()})
        finally:
            self.idle.append(session)
        return [torch.from_numpy(x) for x in outputs if getattr(x, "dtype", "O") != "O"]


def open_onnx(definition: Message, settings: Message) -> tuple[ModelFile, dict[str, torch.Tensor]]:
    if settings["test"] == "train":
        raise Unsupported("an ONNX file cannot train")
    facts = facts_of(Path(definition["file"]))
    model = OnnxModel(definition, settings["threads"])
    inputs = GraphInputs(model.idle[0].get_inputs(), definition, settings.get("batch_size"))
    facts["settings"] |= inputs.settings
    return ModelFile(model, facts), inputs.tensors


class OnnxRecorder:
    """A session's profiler cannot be started again, so recorded steps have their own session."""

    def __init__(self, model: OnnxModel, inputs: dict[str, torch.Tensor]) -> None:
        self.inputs = {name: tensor.numpy() for name, tensor in inputs.items()}
        self.folder = tempfile.TemporaryDirectory()
        options = model.runtime.SessionOptions()
        options.enable_profiling = True
        options.profile_file_prefix = f"{self.folder.name}/profile"
        with tempfile.TemporaryDirectory() as large_files:
            options.optimized_model_filepath = optimized = f"{large_files}/optimized.onnx"
            options.add_session_config_entry(
                "session.optimized_model_external_initializers_file_name", "weights"
            )
            self.session = model.open(options)
            self.graphs = {"graph": graph_of(model.file), "optimized": graph_of(optimized)}
        self.steps: list[Message] = []
        # A session plans its memory in its first run, and has allocated it after its second.
        for _ in range(2):
            self.session.run(None, self.inputs)

    def record(self, index: int) -> float:
        start_ns = time.monotonic_ns()
        self.session.run(None, self.inputs)
        self.steps.append({"index": index, "start_ns": start_ns})
        return (time.monotonic_ns() - start_ns) / 1e6

    def hand_over(self) -> list[Message]:
        """The events of all steps come at the end."""
        return []

    def conclude(self) -> Message:
        with self.folder:
            self.events = Path(self.session.end_profiling()).open("rb")  # noqa: SIM115
        del self.session
        file = f"/proc/{os.getpid()}/fd/{self.events.fileno()}"
        return {"rows": [], "onnx": {"file": file, "steps": self.steps} | self.graphs}
