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
EXPERT_COUNTS = ("num_local_experts", "num_experts", "n_routed_experts")
CHOSEN_EXPERT_COUNTS = ("num_experts_per_tok", "top_k_experts", "moe_topk")


def matrices_of(layer: Any) -> list[Any]:
    """Returns the weight of a plain, GPT-2 or quantized linear layer, or of stacked experts."""
    if type(layer).__name__.endswith("Experts"):
        return [weight for weight in layer.parameters(recurse=False) if weight.dim() == 3]
    if isinstance(layer, torch.nn.Linear) or type(layer).__name__ in ("Linear", "Conv1D"):
        return [layer.weight() if callable(layer.weight) else layer.weight]
    return []


def share_of_experts(config: Any) -> float:
    """Returns the share of a mixture's experts that one token goes through."""

    def first_of(names: tuple[str, ...]) -> int | None:
        return next(filter(None, (getattr(config, name, None) for name in names)), None)

    count, chosen = first_of(EXPERT_COUNTS), first_of(CHOSEN_EXPERT_COUNTS)
    return chosen / count if count and chosen else 1.0


def require_generating(model: Any, length: int) -> None:
    config = getattr(model, "config", None)
    if config is None or not hasattr(model, "generate") or config.is_encoder_decoder:
        raise UsageError(
            f"'run generate' cannot generate with the class {type(model).__name__}; it needs a "
            "causal language model from the transformers library, as AutoModelForCausalLM gives. "
            "To time one forward pass of any other model, use 'run cpu'"
        )
    context = getattr(config.get_text_config(), "max_position_embeddings", length)
    if length > context > 0:
        raise UsageError(
            f"the prompt and the new tokens make {length}, which is past its context of "
            f"{context}; lower --prompt or --tokens"
        )


def make_static_cache(model: Any, length: int) -> Any:
    import transformers

    return transformers.StaticCache(config=model.config, max_cache_len=length)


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
        self.text = self.feed.first_batch
        self.phases = [("generate.prefill", self.prefill), ("generate.decode", self.decode)]
        parameters = inspect.signature(model.forward).parameters
        self.cache_name = next((x for x in CACHE_NAMES if x in parameters), CACHE_NAMES[0])
        self.options = {"use_cache": True} | {x: 1 for x in ["logits_to_keep"] if x in parameters}
        self.cache: Any = None
        # Compiled code needs a cache whose tensors keep their shapes and places.
        self.static_cache = make_static_cache(model, shape[1]) if self.is_compiled else None
        self.takes_positions = self.is_compiled and "cache_position" in parameters
        self.positions = torch.arange(shape[1], device=self.text.device)
        self.times_ms: dict[str, list[float]] = {"prefill_ms": [], "decode_ms": []}
        self.sizes = self.count_sizes(model)

    def count_sizes(self, model: Any) -> dict[str, float]:
        head = model.get_output_embeddings() if "logits_to_keep" in self.options else None
        weights, batch_size = list(model.parameters()), len(self.text)
        routed_share = share_of_experts(model.config.get_text_config())
        products = bytes_read = 0.0
        for path, layer in model.named_modules():
            share = routed_share if "experts" in path.split(".") else 1.0
            for matrix in matrices_of(layer):
                products += share * matrix.numel() * (1 if layer is head else self.prompt)
                # A batch reads an expert if any of its tokens goes through that one.
                bytes_read += (
                    (1 - (1 - share) ** batch_size) * matrix.numel() * matrix.element_size()
                )
                weights += [matrix] if matrix.is_quantized else []
        return {
            "weight_bytes": bytes_held(weights),
            "matrix_bytes": bytes_read,
            "prefill_flops": 2 * products * batch_size,
        }

    def next_logits(self, first: int, count: int, series: str) -> torch.Tensor:
        """The likeliest token is chosen, but the seeded text goes on, so that logits compare."""
        start = time.perf_counter_ns()
        tokens = self.text[:, first : first + count]
        options = self.options | {self.cache_name: self.cache}
        if self.takes_positions:
            options["cache_position"] = self.positions[first : first + count]
        if self.is_compiled:  # a slice's strides and offset would be compiled in
            tokens = tokens.clone(memory_format=torch.contiguous_format)
        output = (self.given.model if first == 0 else self.called)(tokens, **options)  # type: ignore[misc]
        logits: torch.Tensor = output.logits[:, -1]
        logits.argmax(-1)
        if self.gpu is not None:
            self.gpu.wait()
        self.cache = getattr(output, self.cache_name, None)
        self.times_ms[series].append((time.perf_counter_ns() - start) / 1e6)
        return logits

    def prefill(self) -> None:
        self.cache = self.static_cache
        if self.cache is not None:
            self.cache.reset()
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
