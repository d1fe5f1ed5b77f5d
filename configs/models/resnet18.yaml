name: resnet18
description: ResNet-18 image classifier
architecture: resnet
parameters: {block: basic, layers: [2, 2, 2, 2]}
dims: {image: 224}
inputs:
  - {shape: [batch, 3, image, image], dtype: float32}
batch_size: {eval: 8, train: 16}
train: {loss: cross_entropy, optimizer: {name: adam, lr: 0.001}}
