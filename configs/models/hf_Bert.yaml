name: hf_Bert
description: BERT-base masked language model
architecture: bert
parameters: {layers: 12, width: 768, heads: 12, hidden: 3072, vocabulary: 30522, positions: 512}
dims: {seq: 512}
inputs:
  - {shape: [batch, seq], dtype: int64, range: [0, 30522]}
batch_size: {eval: 1, train: 4}
train: {loss: cross_entropy, optimizer: {name: adam, lr: 0.001}}
