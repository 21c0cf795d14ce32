# The action as it is in this commit, on examples/gitops.
name: Examples

on:
  pull_request:
    types: [opened, synchronize, reopened, edited, labeled, unlabeled]
  merge_group:
  push:
    branches: [main]

permissions: {}

concurrency:
  group: examples-${{ github.event.pull_request.number || github.sha }}
  cancel-in-progress: true

jobs:
  argoplan:
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      pull-requests: write
      checks: write
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./ # zizmor: ignore[self-repository] actionlint does not know the newer syntax.
        with:
          roots: examples/gitops/bootstrap
          repo-urls: https://git.example.com/acme/gitops.git
