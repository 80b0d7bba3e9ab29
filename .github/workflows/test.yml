# The suite on real Linux, macOS and Windows, built from source by each system's own compiler.
name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: test-${{ github.ref }}
  cancel-in-progress: true

jobs:
  suite:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15, macos-26, windows-2025]
        node: [20, 22, 24]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: ${{ matrix.node }}
          cache: npm
      - run: npm ci
      - name: Run the suite as root, which the tests of other users and of hidepid need
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update && sudo apt-get install -y bubblewrap gdb lsof python3-psutil redis-server sqlite3
          sudo --preserve-env env "PATH=$PATH" npm test
      - run: npm test
        if: runner.os != 'Linux'
      - run: npm start
      - name: Throw through the addon that this system's compiler built
        run: node test/package/consumer/addon-exception.cjs
      - name: Run the Windows tests without Wine
        if: runner.os == 'Windows'
        run: |
          gcc test/windows/fixtures/program.c -o test/windows/fixtures/program.exe
          gcc test/windows/fixtures/program.c -o test/windows/fixtures/windowed.exe -mwindows
          node --test --test-concurrency=1 test/windows/*.test.mjs
