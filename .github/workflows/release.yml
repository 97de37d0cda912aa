name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/test.yml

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
      - uses: actions/upload-artifact@v4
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
      packages: write
      id-token: write
    env:
      GH_TOKEN: ${{ github.token }}
      HOME_PAGE: ${{ github.server_url }}/${{ github.repository }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with:
          path: target
          merge-multiple: true
      - uses: actions/setup-node@v5
        with:
          node-version: 24
          registry-url: https://registry.npmjs.org
      - run: packaging/assemble.py --url "$HOME_PAGE/releases/download/$GITHUB_REF_NAME"

      - name: Publish the release
        run: |
          awk '/^## /{sections++; next} sections == 1' CHANGELOG.md >target/notes.md
          gh release create "$GITHUB_REF_NAME" --verify-tag --notes-file target/notes.md target/packages/*

      - uses: docker/setup-buildx-action@v3
      - name: Publish the image
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          image=ghcr.io/${GITHUB_REPOSITORY,,}
          docker buildx build --push --platform linux/amd64,linux/arm64 \
            --tag "$image:${GITHUB_REF_NAME#v}" --tag "$image:latest" target/image

      # Each registry below is used only once the repository's variable for it is "true".
      - if: vars.PUBLISH_PYPI == 'true'
        run: mkdir dist && cp target/packages/*.whl dist/
      - if: vars.PUBLISH_PYPI == 'true'
        uses: pypa/gh-action-pypi-publish@release/v1

      - name: Publish to npm, the platforms' packages first
        if: vars.PUBLISH_NPM == 'true'
        env:
          NODE_AUTH_TOKEN: ${{ secrets.NPM_TOKEN }}
        run: for package in ./target/packages/dobara-[a-z]*.tgz ./target/packages/dobara-[0-9]*.tgz; do npm publish "$package"; done

      - name: Publish to crates.io, with the address that cargo binstall needs
        if: vars.PUBLISH_CRATE == 'true'
        env:
          CARGO_REGISTRY_TOKEN: ${{ secrets.CARGO_REGISTRY_TOKEN }}
        run: |
          rm -rf dist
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
