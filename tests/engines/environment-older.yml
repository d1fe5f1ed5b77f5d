# The oldest Python and an older PyTorch, on which the tests also run the Python engine.
name: userbench-older
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.10
  - pytorch=2.6.0=cpu_mkl*
  - numpy
