name: nanogpt
description: GPT-2-sized model that generates 32 tokens
architecture: nanogpt
parameters:
  layers: 12
  width: 768
  heads: 12
  hidden: 3072
  vocabulary: 50304
  positions: 1024
  generate: 32
dims: {seq: 64}
inputs:
  - {shape: [batch, seq], dtype: int64, range: [0, 50304]}
batch_size: {eval: 1, train: 1}
train: {loss: cross_entropy, optimizer: {name: adamw, lr: 0.0006, betas: [0.9, 0.95], weight_decay: 0.1}}
