name: squeezenet1_1
description: SqueezeNet 1.1 image classifier
architecture: squeezenet
parameters:
  width: 64
  squeeze: [16, 16, 32, 32, 48, 48, 64, 64]
  expand: [64, 64, 128, 128, 192, 192, 256, 256]
dims: {image: 224}
inputs:
  - {shape: [batch, 3, image, image], dtype: float32}
batch_size: {eval: 16, train: 32}
train: {loss: cross_entropy, optimizer: {name: adam, lr: 0.001}}
