name: hf_GPT2
description: GPT-2 causal language model
architecture: gpt2
parameters: {layers: 12, width: 768, heads: 12, hidden: 3072, vocabulary: 50257, positions: 1024}
dims: {seq: {eval: 256, train: 512}}
inputs:
  - {shape: [batch, seq], dtype: int64, range: [0, 50257]}
batch_size: {eval: 1, train: 4}
train: {loss: cross_entropy, optimizer: {name: adam, lr: 0.001}}
