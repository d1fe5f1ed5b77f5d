name: resnet152
description: ResNet-152 image classifier
architecture: resnet
parameters: {block: bottleneck, layers: [3, 8, 36, 3]}
dims: {image: 224}
inputs:
  - {shape: [batch, 3, image, image], dtype: float32}
batch_size: {eval: 32, train: 32}
train: {loss: cross_entropy, optimizer: {name: adam, lr: 0.001}}
