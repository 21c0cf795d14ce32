# For changes that touch thousands of apps: four machines render, and the last job plans from their caches.
# Give both jobs the same settings, or keep them in .argoplan.yaml.
name: argoplan

on:
  pull_request:
    types: [opened, synchronize, reopened, edited, labeled, unlabeled]
  merge_group:
  push:
    branches: [main]

permissions: {}

concurrency:
  group: argoplan-${{ github.event.pull_request.number || github.run_id }}
  cancel-in-progress: ${{ github.event.action == 'synchronize' }} # Only a new push outdates a plan.

jobs:
  render:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: read
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: OWNER/argoplan@v1
        with:
          shard: ${{ matrix.shard }}/${{ strategy.job-total }}
          cache-dir: ${{ runner.temp }}/argoplan-cache
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: renders-${{ matrix.shard }}
          path: ${{ runner.temp }}/argoplan-cache/entries
          if-no-files-found: ignore
          retention-days: 1
          overwrite: true

  argoplan:
    needs: render
    if: always() # A skipped job would pass as a required check. What a shard left out is rendered here.
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
      checks: write
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        continue-on-error: true
        with:
          pattern: renders-*
          merge-multiple: true
          path: ${{ runner.temp }}/argoplan-cache/entries
      - uses: OWNER/argoplan@v1
        with:
          cache-dir: ${{ runner.temp }}/argoplan-cache
