# Merges Renovate's routine bumps. Add it beside argoplan.yml, which still makes the comment and is the required check.
name: merge routine bumps

on:
  pull_request:
    types: [opened, synchronize]
    branches: [main]

permissions: {}

concurrency:
  group: merge-routine-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  risk:
    # The bot's own pull request, in this repository, with one commit, which the bot pushed.
    if: >-
      github.event.pull_request.user.login == 'renovate[bot]'
      && github.event.pull_request.head.repo.id == github.event.repository.id
      && github.event.pull_request.commits == 1
      && github.event.sender.id == github.event.pull_request.user.id
    runs-on: ubuntu-latest
    permissions: # Read-only, so that it posts nothing.
      contents: read
      pull-requests: read
    outputs:
      risk: ${{ steps.plan.outputs.risk }}
    steps:
      - id: plan
        uses: OWNER/argoplan@v1
        with:
          upload-artifact: false

  merge:
    needs: risk
    if: needs.risk.outputs.risk == 'routine'
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: write
      pull-requests: write
      actions: read
      checks: read
      statuses: read
    steps:
      # Not `--auto`, which would stay on for a commit that someone pushes later.
      - name: Wait for the required checks, and merge the commit that was planned
        run: |
          gh pr checks "$PULL_REQUEST" --required --watch --fail-fast
          gh pr merge "$PULL_REQUEST" --squash --match-head-commit "$PLANNED"
        env:
          GH_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.pull_request.html_url }}
          PLANNED: ${{ github.event.pull_request.head.sha }}
