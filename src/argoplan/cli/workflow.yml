name: argoplan

on:
  pull_request:
    types: [opened, synchronize, reopened, edited, labeled, unlabeled]
  merge_group:
  push:
    branches: [main] # Warms the cache for every pull request.
  workflow_dispatch:
    inputs:
      pull-request:
        description: The number of a pull request to plan
      base:
        description: Or a revision to compare with
      head:
        description: And the revision to plan

permissions: {}

concurrency:
  group: argoplan-${{ github.event.pull_request.number || github.run_id }}
  cancel-in-progress: ${{ github.event.action == 'synchronize' }} # Only a new push outdates a plan.

jobs:
  argoplan:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
      checks: write
    steps:
      - uses: OWNER/argoplan@v1
