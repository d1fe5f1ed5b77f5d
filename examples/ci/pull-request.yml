# Copy this to .github/workflows/. It expects userbench as a submodule at userbench/, and a suite
# file that names your models.
name: Benchmark the change

# A pull request can use only a cache that its base branch saved, so a push to main fills it.
on:
  pull_request:
  push:
    branches: [main]

concurrency:
  group: benchmark-${{ github.ref }}
  cancel-in-progress: true

permissions:
  contents: read
  pull-requests: write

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
          # Only the toolchain and its builds: the rest is made of your own files.
          path: |
            ~/.cache/userbench/*
            !~/.cache/userbench/exports
            !~/.cache/userbench/extensions
            !~/.cache/userbench/marks
            !~/.cache/userbench/revisions
          key: userbench-${{ hashFiles('userbench/environment*.yml', 'userbench/**/*.?pp') }}
          restore-keys: userbench-
      - name: Set up and build
        run: userbench/scripts/userbench --version
      # What is checked out is the merge, and its first parent is the base branch.
      - name: Compare with the base
        if: github.event_name == 'pull_request'
        env:
          GH_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.pull_request.number }}
        run: userbench/examples/ci/compare_with_base HEAD^1 benchmarks/suite.yaml --total-budget 900
