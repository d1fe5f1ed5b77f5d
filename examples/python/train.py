"""The script of docs/tutorial.md. Its head is slow on purpose, and the tutorial fixes it."""

import torch
from torch import nn


class Head(nn.Module):
    """Gives the scores, and the probability of each sample's likeliest class."""

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.score = nn.Linear(width, classes)

    def forward(self, x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        scores = self.score(x)
        probabilities = scores.detach().softmax(dim=1)
        return scores, torch.tensor([row.max().item() for row in probabilities])


class Classifier(nn.Module):
    def __init__(self, width: int = 64, classes: int = 16) -> None:
        super().__init__()
        self.body = nn.Sequential(nn.Linear(128, width), nn.ReLU())
        self.head = Head(width, classes)

    def forward(self, x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return self.head(self.body(x))


model = Classifier()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
features = torch.randn(100, 1024, 128)
for step in range(100_000):
    batch = features[step % 100]
    scores, confidence = model(batch)
    loss = nn.functional.cross_entropy(scores, batch[:, :16].argmax(dim=1))
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    if step % 1000 == 0:
        print(f"step {step}: loss {loss:.3f}, confidence {confidence.mean():.3f}")
torch.save(model.state_dict(), "classifier.pt")
