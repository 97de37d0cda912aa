name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  HOME_PAGE: ${{ github.server_url }}/${{ github.repository }}

jobs:
  test:
    uses: ./.github/workflows/test.yml
    with:
      sections: '["", "matrix"]'

  build:
    strategy:
      matrix:
        include:
          - { os: ubuntu-latest, target: x86_64-unknown-linux-musl }
          - { os: ubuntu-latest, target: aarch64-unknown-linux-musl }
          - { os: ubuntu-latest, target: x86_64-pc-windows-gnu }
          - { os: macos-latest, target: x86_64-apple-darwin }
          - { os: macos-latest, target: aarch64-apple-darwin }
    runs-on: ${{ matrix.os }}
    env:
      TARGET: ${{ matrix.target }}
      RUSTUP_TOOLCHAIN: "1.95"
    steps:
      - uses: actions/checkout@v5
      - name: Check that the tag is the version
        run: grep -qxF "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target "$TARGET"
      - if: contains(matrix.target, 'windows')
        run: sudo apt-get update && sudo apt-get install -y gcc-mingw-w64-x86-64
      - run: packaging/build "$TARGET"
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.target }}
          path: |
            target/binaries
            target/packages

  publish:
    needs: [test, build]
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v8
        with:
          pattern: "*-*-*"
          path: target
          merge-multiple: true
      - run: packaging/assemble.py --url "$HOME_PAGE/releases/download/$GITHUB_REF_NAME"
      # An artifact keeps no file modes, so the image's files travel in an archive.
      - run: tar -cf target/image.tar -C target image
      - uses: actions/upload-artifact@v7
        with:
          name: assembled
          overwrite: true
          path: |
            target/image.tar
            target/packages
      - name: Publish the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          awk '/^## /{sections++; next} sections == 1' CHANGELOG.md >target/notes.md
          gh release create "$GITHUB_REF_NAME" --verify-tag --notes-file target/notes.md target/packages/*

  # Each registry has a job of its own, so that one's failure skips no other, and can be run again alone.
  image:
    needs: publish
    runs-on: ubuntu-latest
    permissions:
      packages: write
    steps:
      - uses: actions/download-artifact@v8
        with: { name: assembled }
      - uses: docker/setup-buildx-action@v4
      - env:
          GH_TOKEN: ${{ github.token }}
        run: |
          tar -xf image.tar
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          image=ghcr.io/${GITHUB_REPOSITORY,,}
          docker buildx build --push --platform linux/amd64,linux/arm64 \
            --tag "$image:${GITHUB_REF_NAME#v}" --tag "$image:latest" image

  pypi:
    needs: publish
    if: vars.PUBLISH_PYPI == 'true'
    runs-on: ubuntu-latest
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v8
        with: { name: assembled }
      - run: mkdir dist && cp packages/*.whl dist/
      - uses: pypa/gh-action-pypi-publish@release/v1
        with: { skip-existing: true }

  npm:
    needs: publish
    if: vars.PUBLISH_NPM == 'true'
    runs-on: ubuntu-latest
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v8
        with: { name: assembled }
      # Trusted publishing needs npm 11.5.1 or later, which Node.js 24 brings.
      - uses: actions/setup-node@v5
        with:
          node-version: 24
          registry-url: https://registry.npmjs.org
      - name: Publish each package that is not there yet, the platforms' first
        run: |
          version=${GITHUB_REF_NAME#v}
          for package in ./packages/dobara-[a-z]*.tgz "./packages/dobara-$version.tgz"; do
            name=$(basename "$package" "-$version.tgz")
            [[ $(npm view "$name@$version" version 2>/dev/null) == "$version" ]] || npm publish "$package"
          done

  crate:
    needs: publish
    if: vars.PUBLISH_CRATE == 'true'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - name: Publish with the address that cargo binstall needs
        env:
          CARGO_REGISTRY_TOKEN: ${{ secrets.CARGO_REGISTRY_TOKEN }}
        run: |
          sed -i "/^license = /a repository = \"$HOME_PAGE\"" Cargo.toml
          rustup toolchain install 1.95 --profile minimal
          cargo +1.95 publish --locked --allow-dirty

  # The action downloads the release, so it can be tried only now.
  action:
    needs: publish
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
      - id: retry
        uses: ./
        with:
          download_url: ${{ github.server_url }}/${{ github.repository }}/releases/download/${{ github.ref_name }}
          command: exit 3
          new_command_on_retry: dobara --version
          timeout_minutes: 1
          retry_wait_seconds: 1
      - if: steps.retry.outputs.total_attempts != '2'
        run: exit 1
