"""Writes ONNX files as a user would, each with the same model as TorchScript beside it."""

import sys
import warnings
from pathlib import Path

import onnx
import torch
from torch import nn

warnings.simplefilter("ignore")
folder = Path(sys.argv[1])


class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(100, 32)
        self.layers = nn.Sequential(nn.Linear(32, 256), nn.ReLU(), nn.Linear(256, 5))

    def forward(self, ids, scale):
        return self.layers(self.embed(ids)) * scale


def write(name, model, inputs, **options):
    torch.jit.script(model.eval()).save(folder / f"{name}.pt")
    torch.onnx.export(model, inputs, folder / f"{name}.onnx", dynamo=False, **options)


torch.manual_seed(0)
stem = nn.Sequential(nn.Conv2d(3, 16, 3), nn.ReLU())
write("fixed", nn.Sequential(stem, nn.Flatten(), nn.Linear(400, 4)), torch.ones(2, 3, 7, 7))
write(
    "tagger",
    Tagger(),
    (torch.ones(1, 3, dtype=torch.int64), torch.ones(5)),
    input_names=["ids", "scale"],
    dynamic_axes={"ids": {0: "N", 1: "Seq-Length"}},
)

# The newer exporter numbers its nodes, and keeps their modules in their metadata.
model = onnx.load(folder / "fixed.onnx")
for index, node in enumerate(model.graph.node):
    node.name = f"node_{index}"
    node.metadata_props.add(key="pkg.torch.onnx.name_scopes", value=str(["", f"part{index}", "op"]))
    classes = str(["net.Net", f"torch.nn.{node.op_type}", "aten.op"])
    node.metadata_props.add(key="pkg.torch.onnx.class_hierarchy", value=classes)
onnx.save(model, folder / "newer.onnx")
