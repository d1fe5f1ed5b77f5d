# The oldest Python and an older PyTorch, on which the tests also run the Python engine. It has GNU
# OpenMP, as pip's PyTorch does.
name: userbench-older
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.10
  - pytorch=2.6.0=cpu_generic*
  - _openmp_mutex=*=*_gnu
  - numpy
