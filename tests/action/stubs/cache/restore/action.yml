name: Restore from a folder
description: Stands in for actions/cache/restore. The newest entry whose key starts with `key` is taken.
inputs:
  path: {description: A folder.}
  key: {description: The key.}
  restore-keys: {description: Taken to be the key.}
outputs:
  cache-matched-key:
    description: The key that was restored.
    value: ${{ steps.restore.outputs.key }}
runs:
  using: composite
  steps:
    - id: restore
      shell: bash
      run: |
        found=$(ls -t "$STORE/cache" | grep "^$KEY" | head -n 1) || exit 0
        mkdir -p "$FOLDER" && cp -al "$STORE/cache/$found/." "$FOLDER"
        echo "key=$found" >>"$GITHUB_OUTPUT"
      env: {FOLDER: "${{ inputs.path }}", KEY: "${{ inputs.key }}"}
