name: dcgan
description: DCGAN; eval is its discriminator
architecture: dcgan
parameters: {width: 64}
inputs:
  - {shape: [batch, 3, 64, 64], dtype: float32}
  - {shape: [batch, 100, 1, 1], dtype: float32}
batch_size: {eval: 256, train: 32}
train: {loss: bce, optimizer: {name: adam, lr: 0.0002, betas: [0.5, 0.999]}}
