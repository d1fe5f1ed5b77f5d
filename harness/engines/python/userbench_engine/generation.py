"""A step that is one whole generation by a causal language model of transformers."""

import inspect
import time
from typing import Any

import torch

from userbench_engine import Message
from userbench_engine.errors import UsageError
from userbench_engine.job import Job
from userbench_engine.loading import Loaded
from userbench_engine.recipe import SEED, Recipe
from userbench_engine.trees import bytes_held

# Recurrent models such as Mamba have the second.
CACHE_NAMES = ("past_key_values", "cache_params")


def matrix_of(layer: Any) -> Any:
    """Returns the weight of a linear layer, be it plain, GPT-2's or quantized."""
    if type(layer).__name__ not in ("Linear", "Conv1D"):
        return None
    return layer.weight() if callable(layer.weight) else layer.weight


def require_generating(model: Any, length: int) -> None:
    config = getattr(model, "config", None)
    if config is None or not hasattr(model, "generate") or config.is_encoder_decoder:
        raise UsageError(
            f"a {type(model).__name__} cannot generate here; give a causal language model of "
            "transformers, such as AutoModelForCausalLM makes"
        )
    context = getattr(config.get_text_config(), "max_position_embeddings", length)
    if length > context > 0:
        raise UsageError(
            f"the prompt and the new tokens make {length}, which is past its context of "
            f"{context}; lower --prompt or --tokens"
        )


class Generation(Job):
    def __init__(self, loaded: Loaded, settings: Message, notes: list[str]) -> None:
        self.prompt, tokens = settings["prompt"], settings["tokens"]
        model: Any = loaded.recipe.module
        require_generating(model or loaded.recipe.model, self.prompt + tokens)
        torch.manual_seed(SEED + 1)
        shape = (settings["batch_size"], self.prompt + tokens - 1)
        self.text = torch.randint(model.config.get_text_config().vocab_size, shape)
        loaded.recipe = Recipe(model, self.text)
        super().__init__(loaded, {}, settings, notes)
        self.phases = [("generate.prefill", self.prefill), ("generate.decode", self.decode)]
        parameters = inspect.signature(model.forward).parameters
        self.cache_name = next((x for x in CACHE_NAMES if x in parameters), CACHE_NAMES[0])
        self.options = {"use_cache": True} | {x: 1 for x in ["logits_to_keep"] if x in parameters}
        self.cache: Any = None
        self.times_ms: dict[str, list[float]] = {"prefill_ms": [], "decode_ms": []}
        self.sizes = self.count_sizes(model)

    def count_sizes(self, model: Any) -> dict[str, int]:
        matrices = {x: matrix for x in model.modules() if (matrix := matrix_of(x)) is not None}
        head = model.get_output_embeddings() if "logits_to_keep" in self.options else None
        products = sum(m.numel() * (1 if x is head else self.prompt) for x, m in matrices.items())
        quantized = [matrix for matrix in matrices.values() if matrix.is_quantized]
        return {
            "weight_bytes": bytes_held([*model.parameters(), *quantized]),
            "matrix_bytes": sum(x.numel() * x.element_size() for x in matrices.values()),
            "prefill_flops": 2 * products * len(self.text),
        }

    def next_logits(self, first: int, count: int, series: str) -> torch.Tensor:
        """The likeliest token is chosen, but the seeded text goes on, so that logits compare."""
        start = time.perf_counter_ns()
        tokens = self.text[:, first : first + count]
        output = self.called(tokens, **{self.cache_name: self.cache}, **self.options)
        logits: torch.Tensor = output.logits[:, -1]
        logits.argmax(-1)
        self.cache = getattr(output, self.cache_name, None)
        self.times_ms[series].append((time.perf_counter_ns() - start) / 1e6)
        return logits

    def prefill(self) -> None:
        self.cache = None
        self.output = [self.next_logits(0, self.prompt, "prefill_ms"), None]
        if self.cache is None:
            raise UsageError("it returns no cache, so it cannot generate a token at a time")

    def decode(self) -> None:
        for position in range(self.prompt, self.text.size(1)):
            self.output[1] = self.next_logits(position, 1, "decode_ms")

    def take_series(self) -> list[Message]:
        sizes = self.sizes | {"cache_bytes": bytes_held(self.cache)}
        samples = self.times_ms | {name: [float(size)] for name, size in sizes.items()}
        self.times_ms = {name: [] for name in self.times_ms}
        return [{"name": name, "samples": values} for name, values in samples.items()]
