# Builds and tests each platform's binary. A tag such as v1.2.3 also publishes, with provenance.
name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-node@v6
        with: { node-version: 20 }
      - run: sudo apt-get update && sudo apt-get install -y redis-server
      - run: .ci/run
      - run: npm run test:release
        if: startsWith(github.ref, 'refs/tags/v')
        env: { CHROMIUM: /usr/bin/google-chrome }

  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { name: linux-x64-gnu, os: ubuntu-24.04, rust: x86_64-unknown-linux-gnu, image: "node:20-buster" }
          - { name: linux-arm64-gnu, os: ubuntu-24.04-arm, rust: aarch64-unknown-linux-gnu, image: "node:20-buster" }
          - { name: linux-x64-musl, os: ubuntu-24.04, rust: x86_64-unknown-linux-musl, image: "node:20-alpine" }
          - { name: linux-arm64-musl, os: ubuntu-24.04-arm, rust: aarch64-unknown-linux-musl, image: "node:20-alpine" }
          - { name: darwin-x64, os: macos-15-intel, rust: x86_64-apple-darwin }
          - { name: darwin-arm64, os: macos-15, rust: aarch64-apple-darwin }
          - { name: win32-x64-msvc, os: windows-2022, rust: x86_64-pc-windows-msvc }
    name: ${{ matrix.name }}
    runs-on: ${{ matrix.os }}
    defaults:
      run: { shell: bash }
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-node@v6
        with: { node-version: 20 }
      - run: rustup target add ${{ matrix.rust }} && npm ci --ignore-scripts

      - name: Build with zig, and test on glibc 2.28 or musl
        if: runner.os == 'Linux'
        run: |
          python3 -m venv "$RUNNER_TEMP/zig" && "$RUNNER_TEMP/zig/bin/pip" install cargo-zigbuild ziglang
          PATH="$RUNNER_TEMP/zig/bin:$PATH" node scripts/cross-build.mjs ${{ matrix.name }}
          docker run --detach --network host redis:7 --bind 127.0.0.1 --port 6390
          docker run --rm --network host --env REDIS_URL=redis://127.0.0.1:6390 --volume "$PWD:/package" --workdir /package \
            ${{ matrix.image }} sh -c 'node scripts/matrix/app/main.mjs && node scripts/matrix/app/workers.cjs'

      - name: Build, and run the suite
        if: runner.os == 'macOS'
        run: brew install redis && npm test

      - name: Build, and test in memory, since Redis has no Windows build
        if: runner.os == 'Windows'
        env:
          RUSTFLAGS: -C target-feature=+crt-static
        run: npm run build && node scripts/matrix/app/main.mjs && node scripts/matrix/app/workers.cjs

      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.name }}
          path: adjudicate-runtime.${{ matrix.name }}.node
          if-no-files-found: error

  publish:
    if: startsWith(github.ref, 'refs/tags/v')
    needs: [check, build]
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-node@v6
        with: { node-version: 24 }
      - uses: actions/download-artifact@v7
        with: { merge-multiple: true }
      # Each package names this workflow as its trusted publisher on npm, so there is no token.
      # That cannot make a package's first release: see "Releasing" in CONTRIBUTING.md.
      - name: Publish the platform packages, then those that depend on them
        run: |
          test "$GITHUB_REF_NAME" = "v$(node -p 'require("./package.json").version')"
          npm run stage -- --repository "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
          for folder in dist/{linux,darwin,win32}-* dist/runtime dist/isplay-adapter-runtime; do
            npm publish "./$folder" --provenance --access public
          done
