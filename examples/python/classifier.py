"""The classifier of docs/tutorial.md. Its head is slow on purpose, and the tutorial fixes it."""

import torch
from torch import nn

FEATURES = 128


class Head(nn.Module):
    """Gives the probability of each sample's likeliest class."""

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.score = nn.Linear(width, classes)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        probabilities = self.score(x).softmax(dim=1)
        return torch.tensor([row.max().item() for row in probabilities])


class Classifier(nn.Module):
    def __init__(self, width: int = 256, classes: int = 16) -> None:
        super().__init__()
        self.body = nn.Sequential(nn.Linear(FEATURES, width), nn.ReLU())
        self.head = Head(width, classes)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        confidence: torch.Tensor = self.head(self.body(x))
        return confidence


def make(batch_size: int = 512) -> tuple[nn.Module, torch.Tensor]:
    """Returns the model and its input. -b sets the batch size."""
    return Classifier(), torch.randn(batch_size, FEATURES)
