# Builds the tarball to publish, with every prebuild, and runs each on its real platform. The armv7,
# ppc64le and s390x prebuilds have no runner.
name: release

on:
  push:
    branches: [main]
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    env:
      PROCTABLE_WERROR: "1"
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: 22
      - uses: mamba-org/setup-micromamba@v3
      - name: Allow the tests a PID namespace
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: npm ci --ignore-scripts
      - run: npm run prebuilds
      - run: npm run prepublishOnly
      # Left out: emulated and musl, which need Debian, and hosts, which needs root.
      - run: >-
          npm run test:package -- aliases binaries bundle dependent git loader manifest next release
          runtimes smoke source-build tarball workflows
      - run: npm pack
      - run: npm run aliases
      # Only a tarball keeps the keepers executable inside an artifact.
      - uses: actions/upload-artifact@v7
        with:
          name: tarball
          path: proctable-*.tgz
          if-no-files-found: error
      - uses: actions/upload-artifact@v7
        with:
          name: aliases
          path: aliases/*.tgz
          if-no-files-found: error

  run:
    needs: build
    strategy:
      fail-fast: false
      matrix:
        include:
          - { target: linux-x64, os: ubuntu-24.04 }
          - { target: linux-x64-musl, os: ubuntu-24.04, image: "node:22-alpine" }
          - { target: linux-arm64, os: ubuntu-24.04-arm }
          - { target: linux-arm64-musl, os: ubuntu-24.04-arm, image: "node:22-alpine" }
          - { target: darwin-x64, os: macos-15-intel }
          - { target: darwin-x64, os: macos-26-intel }
          - { target: darwin-arm64, os: macos-15 }
          - { target: darwin-arm64, os: macos-26 }
          - { target: win32-x64, os: windows-2025 }
          - { target: win32-arm64, os: windows-11-arm }
    name: ${{ matrix.target }} on ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 10
    defaults:
      run:
        shell: bash
        working-directory: test/package/consumer
    env:
      IMAGE: ${{ matrix.image }}
      CHECK: >-
        echo {} > package.json && npm install ./proctable-*.tgz &&
        node require.cjs && node import.mjs && node worker.cjs && node spawn-tree.cjs &&
        node zombie-group.cjs && node addon-exception.cjs
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: 22
      - uses: actions/download-artifact@v8
        with:
          name: tarball
          path: test/package/consumer
      - if: ${{ !matrix.image }}
        run: sh -c "$CHECK"
      - if: ${{ matrix.image }}
        run: docker run --rm --init --volume "$PWD:/app" --workdir /app "$IMAGE" sh -c "$CHECK"
