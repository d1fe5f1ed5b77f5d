name: shufflenet_v2_x1_0
description: ShuffleNet V2 image classifier
architecture: shufflenet
parameters: {width: 24, channels: [116, 232, 464], layers: [4, 8, 4], hidden: 1024}
dims: {image: 224}
inputs:
  - {shape: [batch, 3, image, image], dtype: float32}
batch_size: {eval: 64, train: 128}
train: {loss: cross_entropy, optimizer: {name: adam, lr: 0.001}}
