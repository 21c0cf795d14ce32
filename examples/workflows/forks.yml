# A fork's run may not comment. This workflow posts the plan that the run uploaded, and runs nothing of the fork's.
name: argoplan for forks

on: # zizmor: ignore[dangerous-triggers] Nothing is checked out, and the artifact is read only as data.
  workflow_run:
    workflows: [argoplan]
    types: [completed]

permissions: {}

concurrency:
  group: argoplan-fork-${{ github.event.workflow_run.head_repository.id }}-${{ github.event.workflow_run.head_branch }}

jobs:
  publish:
    if: >-
      github.event.workflow_run.event == 'pull_request'
      && github.event.workflow_run.head_repository.id != github.event.workflow_run.repository.id
      && github.event.workflow_run.conclusion != 'cancelled'
    runs-on: ubuntu-latest
    permissions:
      actions: read
      pull-requests: write
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        continue-on-error: true # Without a plan, the comment says that there is none.
        with:
          name: argoplan
          path: ${{ runner.temp }}/fork-plan
          run-id: ${{ github.event.workflow_run.id }}
          github-token: ${{ github.token }}
      - uses: OWNER/argoplan@v1
        with:
          publish: ${{ runner.temp }}/fork-plan/plan.json
