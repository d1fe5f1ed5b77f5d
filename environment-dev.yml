# What the tests, linters and benchmarks add. It is installed beside environment.yml, not into it,
# so that setting it up cannot disturb a run in progress.
name: userbench-dev
channels:
  - conda-forge
  - nodefaults
dependencies:
  - catch2=3.16.0
  - rapidcheck
  - python=3.12
  - pytorch=2.13.0=cpu_mkl*
  - torchvision=0.28.0=cpu*
  - timm
  - transformers
  - accelerate
  - lightning
  - cloudpickle
  - hyperfine=1.20
  - pytest=9.1.1
  - pytest-xdist=3.8.0
  - jsonschema=4
  - selenium=4
  - geckodriver
  - scipy=1.18.1
  - clang=22.1.0
  - clang-tools=22.1.0
  - mypy=1.20.0
  - ruff=0.16.9
  - shellcheck=0.11.0
  - actionlint=1.7.12
  - rattler-build
  - groff
  - biome=2.4.10
  - typescript=5.9.3
