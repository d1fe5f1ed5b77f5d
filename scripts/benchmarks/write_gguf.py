"""Writes a model of llama_135m's shape, with random weights, in the format of llama.cpp."""

import struct
import sys
from pathlib import Path

import torch

LAYERS, WIDTH, HEADS, SHARED_HEADS, HIDDEN, VOCABULARY = 30, 576, 9, 3, 1536, 49152
ALIGNMENT = 32
FACTS: dict[str, int | float | str] = {
    "general.architecture": "llama",
    "tokenizer.ggml.model": "no_vocab",
    "llama.vocab_size": VOCABULARY,
    "llama.context_length": 2048,
    "llama.block_count": LAYERS,
    "llama.embedding_length": WIDTH,
    "llama.feed_forward_length": HIDDEN,
    "llama.attention.head_count": HEADS,
    "llama.attention.head_count_kv": SHARED_HEADS,
    "llama.attention.layer_norm_rms_epsilon": 1e-5,
}


def text(value: str) -> bytes:
    return struct.pack("<Q", len(value)) + value.encode()


def typed(value: int | float | str) -> bytes:
    if isinstance(value, str):
        return struct.pack("<I", 8) + text(value)
    return struct.pack("<II", 4, value) if isinstance(value, int) else struct.pack("<If", 6, value)


def shapes() -> dict[str, tuple[int, ...]]:
    """Each has its innermost size first."""
    shared = WIDTH // HEADS * SHARED_HEADS
    block: dict[str, tuple[int, ...]] = {"attn_norm": (WIDTH,), "ffn_norm": (WIDTH,)}
    block |= {"attn_q": (WIDTH, WIDTH), "attn_output": (WIDTH, WIDTH)}
    block |= {"attn_k": (WIDTH, shared), "attn_v": (WIDTH, shared)}
    block |= {"ffn_gate": (WIDTH, HIDDEN), "ffn_up": (WIDTH, HIDDEN), "ffn_down": (HIDDEN, WIDTH)}
    layers = {f"blk.{n}.{name}": shape for n in range(LAYERS) for name, shape in block.items()}
    return {"token_embd": (WIDTH, VOCABULARY), "output_norm": (WIDTH,), **layers}


def main() -> None:
    header = b"GGUF" + struct.pack("<IQQ", 3, len(shapes()), len(FACTS))
    header += b"".join(text(key) + typed(value) for key, value in FACTS.items())
    data = bytearray()
    for name, shape in shapes().items():
        layout = struct.pack(f"<I{len(shape)}QIQ", len(shape), *shape, 0, len(data))
        header += text(f"{name}.weight") + layout
        data += (
            (0.02 * torch.randn(shape) if len(shape) > 1 else torch.ones(shape)).numpy().tobytes()
        )
    Path(sys.argv[1]).write_bytes(header + bytes(-len(header) % ALIGNMENT) + data)


main()
