name: densenet121
description: DenseNet-121 image classifier
architecture: densenet
parameters: {width: 64, growth: 32, layers: [6, 12, 24, 16]}
dims: {image: 224}
inputs:
  - {shape: [batch, 3, image, image], dtype: float32}
batch_size: {eval: 64, train: 256}
train: {loss: cross_entropy, optimizer: {name: adam, lr: 0.001}}
