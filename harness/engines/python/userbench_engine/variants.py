"""How a model is run, as opposed to what it computes: its precision, layout and backend."""

import collections
import contextlib
from collections.abc import Callable
from typing import Any

import torch

from userbench_engine import Message
from userbench_engine.device import Gpu
from userbench_engine.errors import Unsupported
from userbench_engine.precisions import (
    DTYPES,
    NO_FP32_FORM,
    describe_unusual_linears,
    is_quantized,
    kept_paths,
    quantization_of,
    quantized,
    shield,
)
from userbench_engine.recipe import Recipe, values_used_by
from userbench_engine.trees import map_tensors, tensors_in


def commonest_dtype(tree: Any) -> torch.dtype | None:
    counts: collections.Counter[torch.dtype] = collections.Counter()
    for tensor in tensors_in(tree):
        if tensor.dtype in DTYPES.values() and not torch.nn.parameter.is_lazy(tensor):
            counts[tensor.dtype] += tensor.numel()
    return counts.most_common(1)[0][0] if counts else None


def own_dtype(module: torch.nn.Module | None) -> torch.dtype | None:
    return None if module is None else commonest_dtype(list(module.parameters()))


def own_precision(module: torch.nn.Module | None, batch: Any) -> str:
    if quantization := quantization_of(module):
        return quantization
    dtype = own_dtype(module) or commonest_dtype(batch) or torch.float32
    return next(name for name, known in DTYPES.items() if known == dtype)


def holds_rotary_frequencies(layer: torch.nn.Module) -> bool:
    """from_pretrained leaves them in float32, as rounding them would spoil later positions."""
    if not type(layer).__module__.startswith("transformers.") or layer._parameters:
        return False
    return any(name.endswith("inv_freq") for name in layer._buffers)


class Style:
    """Converts a model as it is made, and then each batch to match."""

    def __init__(self, settings: Message, recipe: Recipe) -> None:
        precision = settings.get("precision", "")
        self.uses_autocast = precision.startswith("amp")
        self.device = settings.get("device")
        if precision == "tf32":
            torch.set_float32_matmul_precision("high")
        self.channels_last = settings.get("channels_last", False)
        self.old_dtype = own_dtype(recipe.module) or torch.float32
        self.dtype = DTYPES.get(precision, self.old_dtype)
        # What the user should know of the conversion.
        self.notes: list[str] = []
        if is_quantized(recipe.module) and precision not in ("", quantization_of(recipe.module)):
            raise Unsupported(NO_FP32_FORM)
        quantizes = precision == "int8" and not is_quantized(recipe.module)
        if quantizes:
            self.dtype = torch.float32
        self.converts = self.channels_last or self.dtype != self.old_dtype
        if self.device is not None:
            self.place(recipe)
        if not self.converts and not quantizes:
            return
        if recipe.module is None:
            raise Unsupported(
                "only a torch.nn.Module can be converted; return the module as 'model'"
            )
        kept = kept_paths(settings, dict(recipe.module.named_modules()))
        self.convert_layers(recipe.module, set() if quantizes else kept)
        if isinstance(recipe.loss, torch.nn.Module):
            recipe.loss._apply(self.convert_tensor)
        if quantizes:
            self.quantize(recipe, kept, settings["test"])

    def place(self, recipe: Recipe) -> None:
        for part in (recipe.holder(), recipe.loss, *values_used_by(recipe.step)):
            if isinstance(part, torch.nn.Module):
                part.to(self.device)

    def convert_layers(self, module: torch.nn.Module, kept: set[str]) -> None:
        layers = dict(module.named_modules())
        shielded = {path for path in kept if not layers[path]._modules}
        for path in shielded:
            shield(layers[path].float(), self.dtype)
        for path, layer in layers.items():
            if path not in shielded and not holds_rotary_frequencies(layer):
                layer._apply(self.convert_tensor, recurse=False)

    def quantize(self, recipe: Recipe, kept: set[str], test: str) -> None:
        if test == "train":
            raise Unsupported("int8 is for eval only")
        assert recipe.module is not None
        module, count = quantized(recipe.module, kept)
        if recipe.model is recipe.module:
            recipe.model = module
        skipped = describe_unusual_linears(module, kept)
        self.notes.append(
            f"int8 covers {count} of its Linear, LSTM and GRU layers, and nothing else{skipped}."
        )

    def convert_tensor(self, tensor: torch.Tensor) -> torch.Tensor:
        if self.dtype != self.old_dtype and tensor.dtype in (self.old_dtype, torch.float32):
            tensor = tensor.to(self.dtype)
        if self.channels_last and tensor.dim() == 4:
            tensor = tensor.to(memory_format=torch.channels_last)
        return tensor

    def convert_batch(self, batch: Any) -> Any:
        # Whoever has put some of it on a GPU may have reason to keep the rest, such as lengths.
        is_placed = self.device is None or any(x.is_cuda for x in tensors_in(batch))

        def convert(tensor: torch.Tensor) -> torch.Tensor:
            placed = tensor.detach().to(None if is_placed else self.device, non_blocking=True)
            return self.convert_tensor(placed).requires_grad_(tensor.requires_grad)

        return map_tensors(batch, convert) if self.converts or not is_placed else batch

    def with_autocast(self, work: Callable[[], None]) -> Callable[[], None]:
        if self.uses_autocast:
            kind = "cuda" if self.device or Gpu.in_use() else "cpu"
            work = torch.autocast(kind, torch.bfloat16)(work)
        return work


def gradient_mode(settings: Message, recipe: Recipe) -> contextlib.AbstractContextManager[Any]:
    """The user's own step decides for itself whether it needs gradients."""
    if settings.get("inference_mode"):
        if settings["test"] == "train":
            raise Unsupported("--inference-mode is for eval only")
        return torch.inference_mode()
    if settings["test"] == "train" or recipe.step is not None:
        return contextlib.nullcontext()
    return torch.no_grad()
