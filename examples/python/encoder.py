"""An encoder that is called by keyword.

userbench run cpu -m examples/python/encoder.py:make --group-by module
userbench run cpu -m examples/python/encoder.py:make -b 1,8 --dim seq=32,128
"""

import torch
from torch import nn
from torch.nn import functional

VOCABULARY = 8000


class Block(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norm1, self.norm2 = nn.LayerNorm(width), nn.LayerNorm(width)
        self.qkv, self.merge = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.mlp = nn.Sequential(
            nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )

    def forward(self, x: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        qkv = self.qkv(self.norm1(x)).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(qkv[0], qkv[1], qkv[2], mask)
        x = x + self.merge(attended.transpose(1, 2).flatten(2))
        x = x + self.mlp(self.norm2(x))
        return x


class Encoder(nn.Module):
    def __init__(self, width: int = 256, layers: int = 2) -> None:
        super().__init__()
        self.embed = nn.Embedding(VOCABULARY, width)
        self.blocks = nn.ModuleList(Block(width, heads=4) for _ in range(layers))

    def forward(
        self, input_ids: torch.Tensor, attention_mask: torch.Tensor, pool: bool = False
    ) -> dict[str, torch.Tensor]:
        x = self.embed(input_ids)
        for block in self.blocks:
            x = block(x, attention_mask[:, None, None, :])
        return {"hidden": x.mean(dim=1) if pool else x}


def make(batch_size: int = 8, seq: int = 64) -> tuple[nn.Module, dict[str, object]]:
    """Returns the model and its keyword arguments. -b and --dim seq=N set these two sizes."""
    ids = torch.randint(VOCABULARY, (batch_size, seq))
    return Encoder(), {"input_ids": ids, "attention_mask": ids >= 0, "pool": True}
