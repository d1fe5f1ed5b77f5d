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

packed = onnx.numpy_helper.from_array(torch.ones(4, 1, 16, dtype=torch.uint8).numpy(), "packed")
scales = onnx.numpy_helper.from_array(torch.ones(4).numpy(), "scales")
sizes = {"K": 32, "N": 4, "bits": 4, "block_size": 32}
product = onnx.helper.make_node(
    "MatMulNBits", ["x", "packed", "scales"], ["y"], domain="com.microsoft", **sizes
)
x, y = (onnx.helper.make_tensor_value_info(name, 1, [1, n]) for name, n in (("x", 32), ("y", 4)))
graph = onnx.helper.make_graph([product], "four_bits", [x], [y], [packed, scales])
versions = [onnx.helper.make_opsetid("", 17), onnx.helper.make_opsetid("com.microsoft", 1)]
onnx.save(onnx.helper.make_model(graph, opset_imports=versions, ir_version=9), folder / "four.onnx")
