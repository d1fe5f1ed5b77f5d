"""A training job with its own DataLoader, loss and optimizer.

userbench run cpu -m examples/python/training_job.py:make -t train --profile-memory
"""

import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset


class FlippedImages(Dataset[tuple[torch.Tensor, int]]):
    """Stands for a dataset that decodes and augments each image as it is read."""

    def __init__(self, count: int) -> None:
        self.pixels = torch.randint(256, (count, 3, 32, 32), dtype=torch.uint8)

    def __len__(self) -> int:
        return len(self.pixels)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        image = self.pixels[index].float() / 255
        return image.flip(-1) if index % 2 else image, index % 10


def make() -> dict[str, object]:
    model = nn.Sequential(
        nn.Conv2d(3, 32, 3, padding=1),
        nn.BatchNorm2d(32),
        nn.ReLU(),
        nn.Conv2d(32, 64, 3, stride=2),
        nn.ReLU(),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(64, 10),
    )
    return {
        "model": model,
        "data": DataLoader(FlippedImages(512), batch_size=32, shuffle=True),
        "loss": nn.CrossEntropyLoss(),
        "optimizer": torch.optim.AdamW(model.parameters(), lr=1e-3),
    }
