name: mlp
description: Multilayer perceptron
architecture: mlp
parameters: {hidden: [2048, 2048]}
dims: {features: 1024}
inputs:
  - {shape: [batch, features], dtype: float32}
batch_size: {eval: 256, train: 256}
train: {loss: cross_entropy, optimizer: {name: adam, lr: 0.001}}
