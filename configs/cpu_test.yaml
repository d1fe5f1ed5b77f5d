# The suite that TorchBench ships under this name: two models as TorchScript, fused by oneDNN Graph.
model: [resnet50, mobilenet_v2]
test: eval
backend: torchscript
fuser: fuser3
