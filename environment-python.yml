# What scripts/userbench installs for a Python model when no interpreter has PyTorch.
# conda-forge has ONNX and this PyTorch together only for Python 3.11.
name: userbench-python
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pytorch=2.13.0=cpu_mkl*
  - torchvision=0.28.0=cpu*
  - timm
  - transformers
  - cloudpickle
  - onnx=1.22
  - onnxruntime=1.24.2=*cpu*
  - gxx_linux-64=15.3.0
  - sysroot_linux-64=2.28
