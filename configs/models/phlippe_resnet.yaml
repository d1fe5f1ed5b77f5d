name: phlippe_resnet
description: Small ResNet for CIFAR-10
architecture: cifar_resnet
parameters: {channels: [16, 32, 64], layers: [3, 3, 3], classes: 10}
dims: {image: 32}
inputs:
  - {shape: [batch, 3, image, image], dtype: float32}
batch_size: {eval: 128, train: 128}
train: {loss: cross_entropy, optimizer: {name: sgd, lr: 0.1, momentum: 0.9, weight_decay: 0.0001}}
