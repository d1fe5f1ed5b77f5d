# For `userbench run operators -c operators.yaml`: the operators of a BERT-base layer at 128 tokens.
shape:
  matmul: [128x768x768, 128x768x3072, 128x3072x768]
  attention: 1x12x128x64
  layer_norm: 128x768
  gelu: 128x3072
  add: 128x768
  embedding: 30522x768x128
dtype: [float32, bfloat16]
