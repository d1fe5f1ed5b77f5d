name: alexnet
description: AlexNet image classifier
architecture: alexnet
parameters: {channels: [64, 192, 384, 256, 256], hidden: 4096}
dims: {image: 224}
inputs:
  - {shape: [batch, 3, image, image], dtype: float32}
batch_size: {eval: 128, train: 128}
train: {loss: cross_entropy, optimizer: {name: adam, lr: 0.001}}
