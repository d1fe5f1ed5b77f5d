# Copy this to .github/workflows/. It expects userbench as a submodule at userbench/, and GitHub
# Pages set to deploy from Actions.
name: Nightly benchmarks

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

concurrency: nightly-benchmarks

permissions:
  contents: write
  issues: write
  pages: write
  id-token: write

env:
  USERBENCH: userbench/scripts/userbench

jobs:
  nightly:
    # Hosted runners differ from night to night, and each kind of hardware starts its own series.
    runs-on: [self-hosted, linux, x64]
    timeout-minutes: 120
    environment: github-pages
    steps:
      - uses: actions/checkout@v5
        with:
          submodules: true
          fetch-depth: 0
      - name: Fetch earlier results
        id: fetch
        run: userbench/examples/ci/fetch_results
      - name: Measure
        timeout-minutes: 80
        run: userbench/examples/ci/measure -c nightly.yaml
      - name: Confirm new alerts
        timeout-minutes: 20
        run: userbench/examples/ci/confirm_alerts --branch "$GITHUB_REF_NAME"

      # The rest runs after a failure too: a bad night is when it matters.
      - name: Keep the results
        if: ${{ !cancelled() && steps.fetch.outcome == 'success' }}
        run: userbench/examples/ci/keep_results
      - name: Build the dashboard
        id: dashboard
        if: ${{ !cancelled() }}
        run: userbench/examples/ci/build_dashboard site
      - uses: actions/upload-pages-artifact@v4
        if: ${{ !cancelled() && steps.dashboard.outcome == 'success' }}
        with:
          path: site
      - uses: actions/deploy-pages@v4
        if: ${{ !cancelled() && steps.dashboard.outcome == 'success' }}
      - name: Alert
        if: ${{ !cancelled() }}
        env:
          GH_TOKEN: ${{ github.token }}
        run: userbench/examples/ci/alert --branch "$GITHUB_REF_NAME" --max-age 12h
