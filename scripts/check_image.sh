#!/usr/bin/env bash
# Build the Dockerfile with buildah, and plan the demo with the image: as a command line, and as a Docker action.
#
# Needs root, buildah and debootstrap, and the `python` of the tests. It needs no image registry: the base is
# a minimal Debian with Python, made here. ROOTFS names such a tree that is there already.
set -euo pipefail

cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export BUILDAH_ISOLATION=chroot
buildah=(buildah --root "$work/storage" --runroot "$work/run" --storage-driver vfs)

rootfs=${ROOTFS:-$work/rootfs}
if [ -z "${ROOTFS:-}" ]; then
  debootstrap --variant=minbase --include=python3,python3-venv,ca-certificates bookworm "$rootfs" >/dev/null
fi
base=$("${buildah[@]}" from scratch)
"${buildah[@]}" add --quiet "$base" "$rootfs" /
# The build trusts whom this machine trusts, as it must behind a proxy.
"${buildah[@]}" copy --quiet "$base" "${SSL_CERT_FILE:-/etc/ssl/certs/ca-certificates.crt}" /host-ca.crt
"${buildah[@]}" config --env SSL_CERT_FILE=/host-ca.crt --env PIP_CERT=/host-ca.crt \
  --env REQUESTS_CA_BUNDLE=/host-ca.crt --env PATH=/usr/sbin:/usr/bin:/sbin:/bin "$base"
"${buildah[@]}" commit --quiet --rm "$base" localhost/base
"${buildah[@]}" bud --pull-never --build-arg BASE=localhost/base --tag localhost/argoplan .

container=$("${buildah[@]}" from --pull-never localhost/argoplan)
# `buildah run` ignores ENTRYPOINT and CMD, so they are read from the image.
configured() { "${buildah[@]}" inspect --format "{{range .OCIv1.Config.$1}}{{.}} {{end}}" "$container"; }
read -ra entrypoint <<<"$(configured Entrypoint)"
read -ra default_arguments <<<"$(configured Cmd)"

python scripts/demo.py --build "$work/demo"
git -C "$work/demo" checkout --quiet main
head=$(git -C "$work/demo" rev-parse pr)
chown -R 1001 "$work/demo" # On GitHub the workspace belongs to another user.
mkdir "$work/temp"
run=("${buildah[@]}" run --volume "$work/demo:/github/workspace" --volume "$work/temp:/github/runner_temp"
  --workingdir /github/workspace)

echo "As a command line:"
code=0
# A code of our choice, since buildah's own failures also end with 1.
"${run[@]}" "$container" -- "${entrypoint[@]}" diff --base main --head pr --diff-exit-code 42 \
  --cache-dir /github/runner_temp/cache || code=$?
[ "$code" = 42 ] || { echo "exit code $code is not that of changes"; exit 1; }

echo "As a Docker action, with no token:"
code=0
echo '{"repository": {"default_branch": "main"}}' >"$work/temp/event.json"
"${run[@]}" --env GITHUB_EVENT_NAME=workflow_dispatch --env GITHUB_EVENT_PATH=/github/runner_temp/event.json \
  --env GITHUB_REPOSITORY=acme/gitops --env GITHUB_SERVER_URL=https://git.example.com --env "GITHUB_SHA=$head" \
  --env GITHUB_OUTPUT=/github/runner_temp/output --env RUNNER_TEMP=/github/runner_temp \
  --env RUNNER_WORKSPACE=/runner/gitops \
  --env INPUT_CACHE-DIR=/github/runner_temp/cache --env INPUT_BASE=main --env INPUT_GUARD=none \
  "$container" -- "${entrypoint[@]}" "${default_arguments[@]}" || code=$?
[ "$code" = 3 ] || { echo "exit code $code: the image's API server did not refuse the demo's sync"; exit 1; }
grep --after-context=1 '^outcome<<' "$work/temp/output" | grep --line-regexp blocked
test -s "$work/temp/argoplan/reports/argoplan/plan.html"
grep --line-regexp /runner/_temp/argoplan/reports/argoplan/plan.html "$work/temp/output"

echo "As a Docker action, on a pull request that it fetches and comments on:"
PYTHONPATH=tests python -m support.github.docker_action "$work/temp" \
  "${run[@]}" --env INPUT_CACHE-DIR=/github/runner_temp/cache -- \
  "$container" -- "${entrypoint[@]}" "${default_arguments[@]}"

if find "$work/temp/cache" -path '*/tools/*' -type f -perm -u+x | grep .; then
  echo "a tool was downloaded, though the image should hold it"
  exit 1
fi
echo "The image works."
