name: Set up proctree
description: Install proctree, which runs a command and ends everything it starts, and put it on PATH
branding: { icon: git-branch, color: green }

inputs:
  version:
    description: >-
      A release, such as v1.2.3, or "latest". The default is the release that
      the action is used at, or else the latest.
  releases-url:
    description: Where the releases are, for a mirror with the same layout
    default: https://github.com/goproctree/go-proctree/releases

runs:
  using: composite
  steps:
    - shell: bash
      run: bash "$GITHUB_ACTION_PATH/packaging/setup"
      env:
        VERSION: ${{ inputs.version }}
        RELEASES_URL: ${{ inputs.releases-url }}
        ACTION_REF: ${{ github.action_ref }}
