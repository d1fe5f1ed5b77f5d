#!/usr/bin/env python3
"""The timing loop that a user would write by hand, as a worker, so that `ab` can give it turns."""

import json
import os
import runpy
import time
from collections.abc import Callable
from typing import Any

import torch


def load(source: str, test: str) -> Callable[[], float]:
    file, _, name = source.rpartition(":")
    torch.manual_seed(0)
    made = runpy.run_path(file)[name]()
    model, inputs = made["model"].train(test == "train"), made["inputs"]
    torch.set_grad_enabled(test == "train")

    def evaluate() -> float:
        start = time.perf_counter()
        model(**inputs)
        return time.perf_counter() - start

    def train() -> float:
        start = time.perf_counter()
        made["optimizer"].zero_grad()
        made["loss"](model(**inputs)).backward()
        made["optimizer"].step()
        return time.perf_counter() - start

    return train if test == "train" else evaluate


def serve() -> None:
    with os.fdopen(3) as requests, os.fdopen(4, "w", buffering=1) as replies:
        for request in map(json.loads, requests):
            reply: dict[str, Any] = {"error": "it only times steps", "unsupported": True}
            if request["op"] == "quit":
                return
            if request["op"] == "describe":
                reply = {"protocol": 1, "pid": os.getpid()}
            elif request["op"] == "load":
                torch.set_num_threads(request["settings"]["threads"])
                step = load(request["definition"]["source"], request["settings"]["test"])
                reply = {"load_ms": 0}
            elif request["op"] == "step" and not request.get("record"):
                reply = {"steps_ms": [step() * 1e3 for _ in range(request["count"])]}
            replies.write(json.dumps(reply) + "\n")


if __name__ == "__main__":
    serve()
