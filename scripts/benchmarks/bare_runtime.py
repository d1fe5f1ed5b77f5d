"""What a user would write by hand for each runtime, as a worker, so that `ab` can give it turns.

It does its own exports, into the current folder, and shares no code with the engines.
"""

import json
import os
import runpy
import shutil
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

# Importing PyTorch binds this thread to the first of them.
CPUS = sorted(os.sched_getaffinity(0))

import torch  # noqa: E402

ABILITIES = {
    "loads": ["names"],
    "varies": {
        "backend": ["torchscript", "compile", "aoti", "onnxruntime"],
        "precision": ["int8"],
    },
}


def onnx_step(model: Any, ids: Any, is_int8: bool, threads: int) -> Callable[[], Any]:
    import onnxruntime

    file = "bare_int8.onnx" if is_int8 else "bare.onnx"
    if not Path(file).exists():
        from onnxruntime.quantization import quantize_dynamic

        torch.onnx.export(
            model, ids, "bare.onnx", input_names=["x"], opset_version=17, dynamo=False
        )
        quantize_dynamic("bare.onnx", "bare_int8.onnx", ["MatMul"], per_channel=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    places = ";".join(str(cpu + 1) for cpu in CPUS[1:threads])
    options.add_session_config_entry("session.intra_op_thread_affinities", places)
    session, feed = onnxruntime.InferenceSession(file, options), {"x": ids.numpy()}
    return lambda: session.run(None, feed)


def load(source: str, settings: dict[str, Any]) -> Callable[[], Any]:
    file, _, name = source.rpartition(":")
    torch.manual_seed(0)
    torch.set_num_threads(settings["threads"])
    torch.set_grad_enabled(False)
    model, ids = runpy.run_path(file)[name]()
    backend, is_int8 = settings.get("backend"), settings.get("precision") == "int8"
    if backend == "onnxruntime":
        return onnx_step(model.eval(), ids, is_int8, settings["threads"])
    if is_int8:
        quantization = torch.ao.quantization
        layers = {torch.nn.Linear: quantization.per_channel_dynamic_qconfig}
        model = quantization.quantize_dynamic(model, layers)
    model.eval()
    if backend == "torchscript":
        model = torch.jit.optimize_for_inference(torch.jit.trace(model, ids))
    elif backend == "compile":
        model = torch.compile(model)
    elif backend == "aoti":
        if not Path("bare.pt2").exists():
            program = torch.export.export(model, (ids,))
            torch._inductor.aoti_compile_and_package(
                program, package_path="bare.pt2", inductor_configs={"freezing": True}
            )
        # The loader unpacks a package to a folder that it leaves behind when it is killed.
        shutil.unpack_archive("bare.pt2", "bare_package", "zip")
        loader = torch._C._aoti.AOTIModelPackageLoader("bare_package/bare", "model", False, 1, -1)
        return lambda: loader.run([ids])
    return lambda: model(ids)


def time_step(step: Callable[[], Any]) -> float:
    start = time.perf_counter()
    step()
    return (time.perf_counter() - start) * 1e3


def serve() -> None:
    with os.fdopen(3) as requests, os.fdopen(4, "w", buffering=1) as replies:
        for request in map(json.loads, requests):
            reply: dict[str, Any] = {"error": "it only times steps", "unsupported": True}
            if request["op"] == "quit":
                return
            if request["op"] == "describe":
                reply = {"protocol": 1, "pid": os.getpid(), "abilities": ABILITIES}
            elif request["op"] == "load":
                step = load(request["definition"]["source"], request["settings"])
                reply = {"load_ms": 0}
            elif request["op"] == "step" and not request.get("record"):
                reply = {"steps_ms": [time_step(step) for _ in range(request["count"])]}
            replies.write(json.dumps(reply) + "\n")


if __name__ == "__main__":
    serve()
