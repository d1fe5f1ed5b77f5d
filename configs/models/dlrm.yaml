name: dlrm
description: Recommender with 2 GB of embeddings
architecture: dlrm
parameters: {rows: 1000000, bottom: [512, 64], top: [1024, 1024, 1024, 1]}
dims: {ids: 50}
inputs:
  - {shape: [batch, 512], dtype: float32, range: [0, 1]}
  - {shape: [8, batch, ids], dtype: int64, range: [0, 1000000]}
batch_size: {eval: 2048, train: 2048}
train: {loss: mse, optimizer: {name: sgd, lr: 0.01}}
