# shellcheck shell=bash disable=SC2034
# What the steps share. Each can be set in the workflow's env.
set -euo pipefail

userbench=${USERBENCH:-userbench}
results=${RESULTS:-benchmark-results}
results_branch=${RESULTS_BRANCH:-benchmark-results}
pull_request=${PULL_REQUEST:-}
job_summary=${GITHUB_STEP_SUMMARY:-/dev/stdout}

git_as_userbench() { git -c user.name=userbench -c user.email=userbench@localhost "$@"; }
