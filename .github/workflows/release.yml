# Builds the wheel of a tag, tries it as a user would, and attaches it to that tag's release.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: write

jobs:
  wheel:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - name: Build and try the wheel
        run: scripts/check_wheel
      - uses: actions/upload-artifact@v4
        with:
          name: wheel
          path: .build/dist/*.whl
          include-hidden-files: true
      - name: Attach it to the release
        if: github.ref_type == 'tag'
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" .build/dist/*.whl --verify-tag --notes "See CHANGELOG.md."
