name: mnasnet1_0
description: MnasNet-B1 image classifier
architecture: mnasnet
parameters:
  width: 32
  channels: [24, 40, 80, 96, 192, 320]
  layers: [3, 3, 3, 2, 4, 1]
  expansions: [3, 3, 6, 6, 6, 6]
  kernels: [3, 5, 5, 3, 5, 3]
  strides: [2, 2, 2, 1, 2, 1]
  hidden: 1280
dims: {image: 224}
inputs:
  - {shape: [batch, 3, image, image], dtype: float32}
batch_size: {eval: 32, train: 32}
train: {loss: cross_entropy, optimizer: {name: adam, lr: 0.001}}
