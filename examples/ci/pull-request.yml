# Copy this to .github/workflows/. It expects userbench as a submodule at userbench/, and a suite
# file that names your models.
name: Benchmark the change

on: pull_request

concurrency:
  group: benchmark-${{ github.ref }}
  cancel-in-progress: true

permissions:
  contents: read

env:
  USERBENCH: userbench/scripts/userbench

jobs:
  ab:
    # Both sides take turns on one machine, so a hosted runner will do.
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          submodules: true
          fetch-depth: 2
      - uses: actions/cache@v4
        with:
          path: ~/.cache/userbench
          key: userbench-${{ hashFiles('userbench/environment.yml') }}
      # What is checked out is the merge, and its first parent is the base branch.
      - name: Compare with the base
        run: userbench/examples/ci/compare_with_base HEAD^1 benchmarks/suite.yaml --total-budget 900
