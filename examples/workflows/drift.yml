# Save as .github/workflows/drift.yml. The job fails on drift with exit code 1, and with 2 if it could not compare.
name: drift

on:
  schedule:
    - cron: "17 6 * * *"
  workflow_dispatch:
    inputs:
      diff-strategy:
        description: The fields that git sets, or all of them
        type: choice
        options: [subset, all]

permissions: {}

concurrency:
  group: drift

jobs:
  drift:
    runs-on: ubuntu-latest # It has to reach the clusters.
    environment: drift # It holds the secret. Allow it to the default branch only.
    permissions:
      contents: read
      checks: write
    steps:
      - name: Write the kubeconfig
        run: (umask 077 && printenv CONTENT >"$RUNNER_TEMP/kubeconfig")
        env:
          CONTENT: ${{ secrets.KUBECONFIG }}
      - uses: OWNER/argoplan@v1
        with:
          live: true
          diff-strategy: ${{ inputs.diff-strategy }}
          diff-exit-code: 1
          comment-id: drift
          title: drift
        env:
          KUBECONFIG: ${{ runner.temp }}/kubeconfig
