"""A worker that holds nothing but a generation loop of transformers, to measure ours against."""

import json
import os
import time
from typing import Any

import torch
import transformers


def generate(model: Any, text: torch.Tensor, prompt: int) -> list[float]:
    """Returns the time of each call."""
    cache, times_ms = None, []
    for tokens in [text[:, :prompt], *text[:, prompt:].split(1, 1)]:
        start = time.perf_counter()
        output = model(tokens, past_key_values=cache, use_cache=True, logits_to_keep=1)
        output.logits[:, -1].argmax(-1)
        cache = output.past_key_values
        times_ms.append((time.perf_counter() - start) * 1e3)
    return times_ms


def main() -> None:
    torch.set_grad_enabled(False)
    replies = os.fdopen(4, "w", buffering=1)
    for request in map(json.loads, os.fdopen(3)):
        reply: dict[str, Any] = {"error": "it only takes steps", "unsupported": True}
        if request["op"] == "quit":
            return
        if request["op"] == "describe":
            reply = {"protocol": 1, "pid": os.getpid()}
        elif request["op"] == "load":
            settings = request["settings"]
            torch.set_num_threads(settings["threads"])
            config = transformers.AutoConfig.from_pretrained("llama")
            model = transformers.AutoModelForCausalLM.from_config(config).eval()
            text = torch.randint(
                config.vocab_size, (1, settings["prompt"] + settings["tokens"] - 1)
            )
            reply = {"load_ms": 0}
        elif request["op"] == "step":
            runs = [generate(model, text, settings["prompt"]) for _ in range(request["count"])]
            series = {
                "prefill_ms": [run[0] for run in runs],
                "decode_ms": [ms for run in runs for ms in run[1:]],
                "weight_bytes": [sum(x.nbytes for x in model.parameters())],
                "cache_bytes": [1],
            }
            listed = [{"name": name, "samples": samples} for name, samples in series.items()]
            reply = {"steps_ms": list(map(sum, runs)), "series": listed}
        replies.write(json.dumps(reply) + "\n")


main()
