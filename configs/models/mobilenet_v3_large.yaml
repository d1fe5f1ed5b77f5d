name: mobilenet_v3_large
description: MobileNet V3 image classifier
architecture: mobilenet_v3
parameters:
  width: 16
  channels: [16, 24, 24, 40, 40, 40, 80, 80, 80, 80, 112, 112, 160, 160, 160]
  expanded: [16, 64, 72, 72, 120, 120, 240, 200, 184, 184, 480, 672, 672, 960, 960]
  squeezed: [0, 0, 0, 24, 32, 32, 0, 0, 0, 0, 120, 168, 168, 240, 240]
  kernels: [3, 3, 3, 5, 5, 5, 3, 3, 3, 3, 3, 3, 5, 5, 5]
  strides: [1, 2, 1, 2, 1, 1, 2, 1, 1, 1, 1, 1, 2, 1, 1]
  relu_blocks: 6
  hidden: 1280
dims: {image: 224}
inputs:
  - {shape: [batch, 3, image, image], dtype: float32}
batch_size: {eval: 32, train: 32}
train: {loss: cross_entropy, optimizer: {name: adam, lr: 0.001}}
