name: mobilenet_v2
description: MobileNet V2 image classifier
architecture: mobilenet_v2
parameters:
  width: 32
  channels: [16, 24, 32, 64, 96, 160, 320]
  layers: [1, 2, 3, 4, 3, 3, 1]
  expansions: [1, 6, 6, 6, 6, 6, 6]
  kernels: [3, 3, 3, 3, 3, 3, 3]
  strides: [1, 2, 2, 2, 1, 2, 1]
  hidden: 1280
dims: {image: 224}
inputs:
  - {shape: [batch, 3, image, image], dtype: float32}
batch_size: {eval: 16, train: 96}
train: {loss: cross_entropy, optimizer: {name: adam, lr: 0.001}}
