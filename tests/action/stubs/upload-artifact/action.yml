name: Upload to a folder
description: Stands in for actions/upload-artifact.
inputs:
  name: {description: The artifact's name.}
  path: {description: "Files, one a line."}
  overwrite: {description: Taken to be true.}
runs:
  using: composite
  steps:
    - shell: bash
      run: |
        mkdir -p "$STORE/artifacts/$NAME"
        while read -r file; do [ -z "$file" ] || cp "$file" "$STORE/artifacts/$NAME"; done <<<"$FILES"
      env: {NAME: "${{ inputs.name }}", FILES: "${{ inputs.path }}"}
