"""Tensors go between engines as safetensors. The user's environment may lack that package."""

import json
import struct
from pathlib import Path

import torch

from userbench_engine.errors import Unsupported
from userbench_engine.trees import raw_bytes

HEADER_SIZE = struct.Struct("<Q")
DTYPES = {
    "BOOL": torch.bool,
    "F8_E4M3": torch.float8_e4m3fn,
    "F8_E5M2": torch.float8_e5m2,
    "BF16": torch.bfloat16,
    **{f"F{bits}": getattr(torch, f"float{bits}") for bits in (16, 32, 64)},
    **{f"I{bits}": getattr(torch, f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"U{bits}": getattr(torch, f"uint{bits}") for bits in (8, 16, 32, 64)},
}


def save_safetensors(tensors: dict[str, torch.Tensor], file: Path) -> None:
    names = {dtype: name for name, dtype in DTYPES.items()}
    header, data = {}, bytearray()
    for name, tensor in tensors.items():
        if tensor.dtype not in names:
            raise Unsupported(f"another engine cannot be given an input of {tensor.dtype}")
        start = len(data)
        data += raw_bytes(tensor)
        entry = {"dtype": names[tensor.dtype], "shape": list(tensor.shape)}
        header[name] = entry | {"data_offsets": [start, len(data)]}
    text = json.dumps(header).encode()
    file.write_bytes(HEADER_SIZE.pack(len(text)) + text + data)


def load_safetensors(file: Path) -> dict[str, torch.Tensor]:
    tensors = {}
    with file.open("rb") as opened:
        (size,) = HEADER_SIZE.unpack(opened.read(HEADER_SIZE.size))
        header = json.loads(opened.read(size))
        header.pop("__metadata__", None)
        for name, entry in header.items():
            start, end = entry["data_offsets"]
            opened.seek(HEADER_SIZE.size + size + start)
            values = torch.frombuffer(bytearray(opened.read(end - start)), dtype=torch.uint8)
            tensors[name] = values.view(DTYPES[entry["dtype"]]).reshape(entry["shape"])
    return tensors


def shards_in(folder: Path) -> list[Path]:
    """Returns the files of a Hugging Face folder, which may also hold those of other variants."""
    index = folder / "model.safetensors.index.json"
    if not index.exists():
        return [folder / "model.safetensors"]
    names = json.loads(index.read_bytes())["weight_map"].values()
    return sorted({folder / Path(name).name for name in names})
