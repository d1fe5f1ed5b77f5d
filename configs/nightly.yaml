# Every model's two tests, at batches that a CPU gets through in about a second. A profile of each
# lets a comparison of two nights name the operator and the module behind a change.
test: [eval, train]
budget: 12
profile: true
no_trace: true
rows: 0
models:
  alexnet: {batch_size: 16}
  dcgan: {batch_size: 32}
  densenet121: {batch_size: 4}
  dlrm: {batch_size: 512}
  hf_Bert: {batch_size: 1, dim: {seq: 128}}
  hf_DistilBert: {batch_size: 1, dim: {seq: 256}}
  hf_GPT2: {batch_size: 1, dim: {seq: 128}}
  llama_135m: {batch_size: 1}
  mlp: {batch_size: 256}
  mnasnet1_0: {batch_size: 8}
  mobilenet_v2: {batch_size: 8}
  mobilenet_v3_large: {batch_size: 8}
  nanogpt: {batch_size: 1}
  phlippe_resnet: {batch_size: 64}
  pytorch_unet: {batch_size: 1, dim: {height: 160, width: 240}}
  resnet18: {batch_size: 8}
  resnet50: {batch_size: 4}
  resnet152: {batch_size: 2}
  resnext50_32x4d: {batch_size: 4}
  shufflenet_v2_x1_0: {batch_size: 16}
  squeezenet1_1: {batch_size: 16}
  timm_vision_transformer: {batch_size: 4}
  vgg16: {batch_size: 2}
