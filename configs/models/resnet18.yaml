name: resnet18
description: ResNet-18 image classifier
architecture: resnet
parameters: {block: basic, layers: [2, 2, 2, 2]}
inputs:
  - {shape: [batch, 3, 224, 224], dtype: float32}
batch_size: {eval: 8, train: 16}
train: {loss: cross_entropy, optimizer: {name: adam, lr: 0.001}}
