name: argoplan
description: What a pull request changes and deletes in Argo CD, as a comment and a check, with no cluster.
branding:
  icon: git-pull-request
  color: orange

# An input that is left empty is not given, so .argoplan.yaml decides.
inputs:
  token:
    description: The token for the API and for fetching this repository.
    default: ${{ github.token }}
  base:
    description: "The revision to compare with; default: as the event says."
  head:
    description: "The revision to plan; default: as the event says."
  pull-request:
    description: The number of a pull request to plan, for a run that was started by hand.
  live:
    description: Compare with the live cluster instead of the base (true or false).
  files:
    description: ApplicationSets from outside the repository, one file a line.
  detailed-exitcode:
    description: Exit with 2 for changes and 1 for a failure (true or false).
  diff-exit-code:
    description: "The exit code for changes; default: 0."
  publish:
    description: Do not plan; post this plan file, which a fork's run made. For a workflow_run job.
  actions-cache:
    description: Keep the install, the tools and the renders in the Actions cache (true or false).
    default: "true"
  upload-artifact:
    description: Upload the plan as HTML, JSON and markdown (true or false).
    default: "true"
  roots:
    description: "A manifest file, a folder, a Kustomize folder, or CHART[:VALUES,...], one a line; default: discover them."
  apps:
    description: Show only Applications whose name matches, one a line.
  selector:
    description: Show only Applications whose labels match, as in env=prod,tier!=db.
  repo-urls:
    description: Another URL by which apps name this repository, one a line.
  target-branch:
    description: The branch that the change merges into.
  follows:
    description: Another revision whose apps follow the change, one a line.
  all:
    description: Render every app, even those whose inputs did not change (true or false).
  strict:
    description: Render every app, and count any that is broken or not evaluated as a failure (true or false).
  closed-world:
    description: The repository lists every cluster, project, namespace and CRD (true or false).
  no-validate:
    description: Do not ask a throwaway API server whether the syncs will succeed (true or false).
  clusters-file:
    description: A file of the repository that holds the cluster inventory.
  parameters-file:
    description: A file of the repository with parameters for generators that need the network.
  kube-version:
    description: The Kubernetes version of clusters that state none.
  argocd-version:
    description: "Argo CD's version, such as 3.1; default: the one that the repository installs."
  argocd-namespace:
    description: "Argo CD's own namespace; default: as the roots show."
  checkouts:
    description: Read another repository from a local clone, as URL=DIR, one a line.
  plugins:
    description: Run config management plugins, which is code from the repository (true or false).
  helm:
    description: A version, a path, or 'pinned', which is the default.
  kustomize:
    description: The same choice, for kustomize.
  helmfile:
    description: The same choice, for helmfile.
  cache-dir:
    description: "Where renders, charts and tools are kept; default: under the runner's temporary folder."
  cache-size:
    description: The bound on cached renders and downloads, in MiB.
  no-cache:
    description: Neither read nor keep renders and downloads (true or false).
  jobs:
    description: "How many tools run at once; default: by the number of cores."
  shard:
    description: Only render part I of N of the changed apps into the cache.
  guard:
    description: "Which deletions block the merge: none, stateful, apps or any; default: stateful."
  max-deleted-apps:
    description: Block a merge that deletes more Applications than this.
  blocking-rules:
    description: More rules whose findings block the merge, one a line; sync-fails does by default.
  names-only:
    description: List the apps that differ, without their resources' diffs (true or false).
  no-fold:
    description: Show the changes that are otherwise folded as noise (true or false).
  title:
    description: The name at the top of each report.
  argocd-url:
    description: Argo CD's UI, or a link pattern with {name} and {namespace}.
  comment-id:
    description: Tells this workflow's comment and check from those of others.
  commit-status:
    description: Set a commit status as well as the check run (true or false).
  no-self-approval:
    description: The approving label does not count from the pull request's author (true or false).
  kube-context:
    description: The kubeconfig context of Argo CD's cluster.
  destination-contexts:
    description: The kubeconfig context of a destination's name or server, as CLUSTER=CONTEXT, one a line.
  diff-strategy:
    description: "Subset: the fields that git sets or used to set; all: every field."

outputs:
  outcome:
    description: unchanged, changes, blocked or failure. Empty where no plan is made, as for a shard.
    value: ${{ steps.plan.outputs.outcome || (steps.plan.outcome != 'success' && 'failure' || '') }}
  risk:
    description: none, routine (only versions move) or review. Always review for a fork's pull request.
    value: ${{ steps.plan.outputs.risk }}
  added-apps:
    description: How many Applications are added.
    value: ${{ steps.plan.outputs.added-apps }}
  changed-apps:
    description: How many Applications change.
    value: ${{ steps.plan.outputs.changed-apps }}
  removed-apps:
    description: How many Applications leave git.
    value: ${{ steps.plan.outputs.removed-apps }}
  deletions:
    description: How many things Argo CD will delete, on merge or later.
    value: ${{ steps.plan.outputs.deletions }}
  findings:
    description: How many findings there are.
    value: ${{ steps.plan.outputs.findings }}
  errors:
    description: How many errors there are.
    value: ${{ steps.plan.outputs.errors }}
  not-evaluated:
    description: How many apps, sets and roots could not be evaluated.
    value: ${{ steps.plan.outputs.not-evaluated }}
  json-file:
    description: The path of the plan as JSON.
    value: ${{ steps.plan.outputs.json-file }}
  html-file:
    description: The path of the plan as one HTML page.
    value: ${{ steps.plan.outputs.html-file }}
  markdown-file:
    description: The path of the plan as markdown.
    value: ${{ steps.plan.outputs.markdown-file }}
  artifact-name:
    description: The name of the artifact that holds those three files.
    value: ${{ steps.plan.outputs.artifact-name }}
  comment-url:
    description: The address of the comment, if one was written.
    value: ${{ steps.plan.outputs.comment-url }}

runs:
  using: composite
  steps:
    - id: paths
      name: Name the folders and the caches
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/scripts/action.sh" locate >>"$GITHUB_OUTPUT"
      env:
        CACHE_DIR: ${{ inputs.cache-dir }}
        COMMENT_ID: ${{ inputs.comment-id }}

    - name: Restore the install
      if: inputs.actions-cache == 'true'
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.paths.outputs.install }}
        key: ${{ steps.paths.outputs.install-key }}

    - id: install
      name: Install argoplan
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/scripts/action.sh" install >>"$GITHUB_OUTPUT"
      env:
        DETAILED_EXITCODE: ${{ inputs.detailed-exitcode }}

    # Now, before anything of the repository has been read or run.
    - name: Save the install
      if: inputs.actions-cache == 'true' && steps.install.outputs.fresh == 'true'
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.paths.outputs.install }}
        key: ${{ steps.paths.outputs.install-key }}

    - id: tools
      name: Restore the tools
      if: inputs.actions-cache == 'true' && inputs.publish == ''
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.paths.outputs.cache-dir }}/tools
        key: ${{ steps.paths.outputs.tools-prefix }}
        restore-keys: ${{ steps.paths.outputs.tools-prefix }}

    - id: renders
      name: Restore the renders
      if: inputs.actions-cache == 'true' && inputs.publish == '' && inputs.no-cache != 'true'
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.paths.outputs.cache-dir }}/entries
        key: ${{ steps.paths.outputs.renders-prefix }}
        restore-keys: ${{ steps.paths.outputs.renders-prefix }}

    # -I keeps the workspace, which holds the pull request's files, off Python's import path.
    - id: plan
      name: Plan
      shell: bash
      run: |
        if [ -n "$INPUT_PUBLISH" ]; then set -- publish -- "$INPUT_PUBLISH"; else set -- github; fi
        exec "$INSTALL/venv/bin/python" -I -m argoplan "$@"
      env:
        INSTALL: ${{ steps.paths.outputs.install }}
        GITHUB_TOKEN: ${{ inputs.token }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_HEAD: ${{ inputs.head }}
        INPUT_PULL_REQUEST: ${{ inputs.pull-request }}
        INPUT_LIVE: ${{ inputs.live }}
        INPUT_FILES: ${{ inputs.files }}
        INPUT_DETAILED_EXITCODE: ${{ inputs.detailed-exitcode }}
        INPUT_DIFF_EXIT_CODE: ${{ inputs.diff-exit-code }}
        INPUT_PUBLISH: ${{ inputs.publish }}
        INPUT_ROOTS: ${{ inputs.roots }}
        INPUT_APPS: ${{ inputs.apps }}
        INPUT_SELECTOR: ${{ inputs.selector }}
        INPUT_REPO_URLS: ${{ inputs.repo-urls }}
        INPUT_TARGET_BRANCH: ${{ inputs.target-branch }}
        INPUT_FOLLOWS: ${{ inputs.follows }}
        INPUT_ALL: ${{ inputs.all }}
        INPUT_STRICT: ${{ inputs.strict }}
        INPUT_CLOSED_WORLD: ${{ inputs.closed-world }}
        INPUT_NO_VALIDATE: ${{ inputs.no-validate }}
        INPUT_CLUSTERS_FILE: ${{ inputs.clusters-file }}
        INPUT_PARAMETERS_FILE: ${{ inputs.parameters-file }}
        INPUT_KUBE_VERSION: ${{ inputs.kube-version }}
        INPUT_ARGOCD_VERSION: ${{ inputs.argocd-version }}
        INPUT_ARGOCD_NAMESPACE: ${{ inputs.argocd-namespace }}
        INPUT_CHECKOUTS: ${{ inputs.checkouts }}
        INPUT_PLUGINS: ${{ inputs.plugins }}
        INPUT_HELM: ${{ inputs.helm }}
        INPUT_KUSTOMIZE: ${{ inputs.kustomize }}
        INPUT_HELMFILE: ${{ inputs.helmfile }}
        INPUT_CACHE_DIR: ${{ steps.paths.outputs.cache-dir }}
        INPUT_CACHE_SIZE: ${{ inputs.cache-size }}
        INPUT_NO_CACHE: ${{ inputs.no-cache }}
        INPUT_JOBS: ${{ inputs.jobs }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_GUARD: ${{ inputs.guard }}
        INPUT_MAX_DELETED_APPS: ${{ inputs.max-deleted-apps }}
        INPUT_BLOCKING_RULES: ${{ inputs.blocking-rules }}
        INPUT_NAMES_ONLY: ${{ inputs.names-only }}
        INPUT_NO_FOLD: ${{ inputs.no-fold }}
        INPUT_TITLE: ${{ inputs.title }}
        INPUT_ARGOCD_URL: ${{ inputs.argocd-url }}
        INPUT_COMMENT_ID: ${{ inputs.comment-id }}
        INPUT_COMMIT_STATUS: ${{ inputs.commit-status }}
        INPUT_NO_SELF_APPROVAL: ${{ inputs.no-self-approval }}
        INPUT_KUBE_CONTEXT: ${{ inputs.kube-context }}
        INPUT_DESTINATION_CONTEXTS: ${{ inputs.destination-contexts }}
        INPUT_DIFF_STRATEGY: ${{ inputs.diff-strategy }}

    - name: Upload the plan
      if: ${{ !cancelled() && inputs.upload-artifact == 'true' && steps.plan.outputs.json-file != '' }}
      continue-on-error: true # Enterprise Server refuses it, and the verdict does not depend on it.
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        name: ${{ steps.plan.outputs.artifact-name }}
        path: |
          ${{ steps.plan.outputs.html-file }}
          ${{ steps.plan.outputs.json-file }}
          ${{ steps.plan.outputs.markdown-file }}
        overwrite: true

    # Under other events a pull request's content could reach the default branch's cache, which every run reads.
    - id: keys
      name: Look for anything new to save
      if: >-
        ${{ !cancelled() && inputs.actions-cache == 'true' && steps.plan.outputs.outcome != ''
        && contains(fromJSON('["pull_request", "push", "schedule"]'), github.event_name) }}
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/scripts/action.sh" keys >>"$GITHUB_OUTPUT"
      env:
        CACHE_DIR: ${{ steps.paths.outputs.cache-dir }}
        TOOLS_PREFIX: ${{ steps.paths.outputs.tools-prefix }}
        TOOLS_RESTORED: ${{ steps.tools.outputs.cache-matched-key }}
        RENDERS_PREFIX: ${{ steps.paths.outputs.renders-prefix }}
        RENDERS_RESTORED: ${{ steps.renders.outputs.cache-matched-key }}

    - name: Save the tools
      if: ${{ !cancelled() && steps.keys.outputs.tools != '' }}
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.paths.outputs.cache-dir }}/tools
        key: ${{ steps.keys.outputs.tools }}

    # These inputs can bring values from outside the repository into a render, and a fork can read what is saved.
    - name: Save the renders
      if: >-
        ${{ !cancelled() && steps.keys.outputs.renders != '' && inputs.live != 'true' && inputs.files == ''
        && inputs.clusters-file == '' && inputs.parameters-file == '' }}
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.paths.outputs.cache-dir }}/entries
        key: ${{ steps.keys.outputs.renders }}
