name: llama_135m
description: Llama causal language model of 135 million parameters
architecture: llama
parameters: {layers: 30, width: 576, heads: 9, kv_heads: 3, hidden: 1536, vocabulary: 49152, positions: 2048}
dims: {seq: 128}
inputs:
  - {shape: [batch, seq], dtype: int64, range: [0, 49152]}
batch_size: {eval: 1, train: 1}
train: {loss: cross_entropy, optimizer: {name: adam, lr: 0.001}}
