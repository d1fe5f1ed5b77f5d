name: userbench
description: Fail a pull request that makes a PyTorch model slower, and say which layer did it

inputs:
  flags:
    description: The flags of 'userbench ab' that say what to measure, such as '-m net.py:make'
    required: true
  base:
    description: The revision to compare with (default is the pull request's base, or else the parent commit)
    default: ""
  comment:
    description: Whether to keep one comment on the pull request up to date, which needs the permission 'pull-requests write'
    default: "false"
  token:
    description: The token that writes the comment
    default: ${{ github.token }}
  wheel:
    description: A wheel of userbench to use, in place of one that is built from this action's sources
    default: ""

runs:
  using: composite
  steps:
    - id: sources
      if: inputs.wheel == ''
      shell: bash
      run: '"$GITHUB_ACTION_PATH/packaging/action" key >>"$GITHUB_OUTPUT"'
    - id: cache
      if: inputs.wheel == ''
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/userbench-wheel
        key: ${{ steps.sources.outputs.key }}
    - if: inputs.wheel == '' && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/build_wheel" "$RUNNER_TEMP/userbench-wheel"'
    # A regression fails the job, and the cache would then not be saved at its end.
    - if: inputs.wheel == '' && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/userbench-wheel
        key: ${{ steps.sources.outputs.key }}
    - shell: bash
      env:
        FLAGS: ${{ inputs.flags }}
        BASE: ${{ inputs.base }}
        COMMENT: ${{ inputs.comment }}
        GH_TOKEN: ${{ inputs.token }}
        WHEEL: ${{ inputs.wheel }}
        PULL_REQUEST: ${{ github.event.pull_request.number }}
        PULL_REQUEST_BASE: ${{ github.event.pull_request.base.sha }}
        PULL_REQUEST_HEAD: ${{ github.event.pull_request.head.sha }}
      run: '"$GITHUB_ACTION_PATH/packaging/action" gate'
