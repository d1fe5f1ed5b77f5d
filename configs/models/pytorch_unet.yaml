name: pytorch_unet
description: U-Net image segmenter
architecture: unet
parameters: {channels: [64, 128, 256, 512, 512], classes: 2}
dims: {height: 640, width: 959}
inputs:
  - {shape: [batch, 3, height, width], dtype: float32, range: [0, 1]}
batch_size: {eval: 1, train: 1}
train: {loss: cross_entropy, optimizer: {name: rmsprop, lr: 0.00001, momentum: 0.9, weight_decay: 1.0e-8}}
