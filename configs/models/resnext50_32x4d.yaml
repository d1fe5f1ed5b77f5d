name: resnext50_32x4d
description: ResNeXt-50 image classifier, with grouped convolutions
architecture: resnet
parameters: {block: bottleneck, layers: [3, 4, 6, 3], groups: 32, width_per_group: 4}
dims: {image: 224}
inputs:
  - {shape: [batch, 3, image, image], dtype: float32}
batch_size: {eval: 8, train: 8}
train: {loss: cross_entropy, optimizer: {name: adam, lr: 0.001}}
