name: timm_vision_transformer
description: ViT-Small/16 image classifier
architecture: vit
parameters: {layers: 12, width: 384, heads: 6, hidden: 1536, patch: 16}
dims: {image: 224}
inputs:
  - {shape: [batch, 3, image, image], dtype: float32}
batch_size: {eval: 32, train: 32}
train: {loss: cross_entropy, optimizer: {name: sgd, lr: 0.0001, momentum: 0.9, weight_decay: 0.0001}}
