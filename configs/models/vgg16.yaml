name: vgg16
description: VGG-16 image classifier
architecture: vgg
parameters: {channels: [64, 128, 256, 512, 512], layers: [2, 2, 3, 3, 3], hidden: 4096}
dims: {image: 224}
inputs:
  - {shape: [batch, 3, image, image], dtype: float32}
batch_size: {eval: 4, train: 64}
train: {loss: cross_entropy, optimizer: {name: adam, lr: 0.001}}
