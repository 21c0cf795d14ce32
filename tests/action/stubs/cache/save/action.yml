name: Save to a folder
description: Stands in for actions/cache/save. Saving a key twice is an error.
inputs:
  path: {description: A folder.}
  key: {description: The key.}
runs:
  using: composite
  steps:
    - shell: bash
      run: mkdir "$STORE/cache/$KEY" && cp -al "$FOLDER/." "$STORE/cache/$KEY"
      env: {FOLDER: "${{ inputs.path }}", KEY: "${{ inputs.key }}"}
