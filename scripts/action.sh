#!/usr/bin/env bash
# The shell steps of action.yml. Results go to stdout as the step's outputs.
set -euo pipefail

action=$(cd "$(dirname "$0")/.." && pwd)
install="$RUNNER_TEMP/argoplan/install"
python="$install/venv/bin/python"

digest() { git hash-object --stdin | cut -c1-20; }

locate() {
  local cache_dir=${CACHE_DIR:-$RUNNER_TEMP/argoplan/cache} sources interpreter
  cd "$action"
  sources=$(find pyproject.toml scripts/action.sh scripts/constraints.txt src -type f ! -name '*.pyc' | LC_ALL=C sort)
  interpreter=$(python3 -I -c 'import sys; print(sys.version, sys.base_prefix)' 2>/dev/null || true)
  local platform="$RUNNER_OS-$RUNNER_ARCH"
  echo "install=$install"
  echo "install-key=argoplan-install-$platform-$({ echo "$sources$interpreter"; git hash-object --stdin-paths <<<"$sources"; } | digest)"
  echo "cache-dir=$cache_dir"
  echo "tools-prefix=argoplan-tools-$platform-$(digest <src/argoplan/tools/pins.py)-"
  echo "renders-prefix=argoplan-renders-$platform-$(digest <<<"${COMMENT_ID:-}")-"
}

install() {
  mkdir -p "$install"
  cd "$install" # Away from the pull request's files, which could configure pip and uv.
  if "$python" -I -m argoplan --version >&2 2>/dev/null; then
    return
  fi
  trap not_installed EXIT
  local uv constraints="$action/scripts/constraints.txt"
  if ! uv=$(command -v uv); then
    uv="$RUNNER_TEMP/argoplan/uv/bin/uv"
    python3 -I -m pip install --quiet --disable-pip-version-check --no-compile --only-binary :all: --upgrade \
      --target "$RUNNER_TEMP/argoplan/uv" "$(grep '^uv==' "$constraints")" >&2
  fi
  UV_PYTHON_INSTALL_DIR="$install/python" "$uv" venv --quiet --clear --no-project --python '>=3.11' venv >&2
  cp "$constraints" . # uv splits this option's value at spaces.
  "$uv" pip install --quiet --python "$python" --constraints constraints.txt --reinstall-package argoplan "$action" >&2
  # Bytecode for what every run imports, so that the cache holds it. For all packages it would take far longer.
  "$python" -I -c 'import compileall, argoplan, github, jinja2, unidiff, yaml
compileall.compile_dir(argoplan.__path__[0], quiet=1)' >&2
  trap - EXIT
  echo "fresh=true"
}

not_installed() {
  local message="argoplan could not be installed, so there is no plan. The runner needs git, python3 with pip (or uv), and a package index."
  echo "::error title=argoplan::$message" >&2
  echo "### $message" >>"$GITHUB_STEP_SUMMARY"
  # The code of a failure, never that of changes.
  if [ "${DETAILED_EXITCODE:-}" = true ]; then exit 1; else exit 2; fi
}

# A saved cache never changes, so its key names what it holds. Nothing is printed if there is nothing new to save.
new_key() {
  local name=$1 folder=$2 prefix=$3 restored=$4 files key
  files=$(cd "$folder" 2>/dev/null && find . -type f | LC_ALL=C sort) || return 0
  key="$prefix$(digest <<<"$files")"
  if [ -n "$files" ] && [ "$key" != "$restored" ]; then
    echo "$name=$key"
  fi
}

keys() {
  new_key tools "$CACHE_DIR/tools" "$TOOLS_PREFIX" "$TOOLS_RESTORED"
  new_key renders "$CACHE_DIR/entries" "$RENDERS_PREFIX" "$RENDERS_RESTORED"
}

case $1 in
  locate | install | keys) "$1" ;;
  *) exit 2 ;;
esac
