# A tag such as v1.2.3 releases the wheel and the image, and moves the action's tag v1.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions: {}

concurrency:
  group: release

jobs:
  wheel:
    runs-on: ubuntu-24.04
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: .ci/run
      - name: Build the wheel, whose version must be the tag's
        run: |
          pipx run --spec "$(grep '^uv==' scripts/constraints.txt)" uv build --out-dir dist
          test -f "dist/argoplan-${GITHUB_REF_NAME#v}-py3-none-any.whl"
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: dist
          path: dist/argoplan-*
          if-no-files-found: error

  image:
    needs: wheel
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Build and push the image
        run: |
          image="ghcr.io/${GITHUB_REPOSITORY,,}" version="${GITHUB_REF_NAME#v}"
          docker build --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" \
            --tag "$image:$version" --tag "$image:${version%%.*}" .
          docker run --rm "$image:$version" --version
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          docker push --all-tags "$image"
        env:
          TOKEN: ${{ github.token }}

  release:
    needs: [wheel, image]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: dist
          path: dist
      - name: Publish the release, and move the major tag
        run: |
          gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --generate-notes
          refs="repos/$GH_REPO/git/refs" major="${GITHUB_REF_NAME%%.*}"
          gh api --method PATCH "$refs/tags/$major" --raw-field sha="$GITHUB_SHA" --field force=true ||
            gh api "$refs" --raw-field ref="refs/tags/$major" --raw-field sha="$GITHUB_SHA"
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
