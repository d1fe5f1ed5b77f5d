# What scripts/userbench installs for a Python model when no interpreter has PyTorch.
name: userbench-python
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pytorch=2.13.0=cpu_mkl*
  - torchvision=0.28.0=cpu*
  - timm
  - transformers
  - gxx_linux-64=15.3.0
  - sysroot_linux-64=2.28
