name: Checks

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

env:
  UV_PYTHON: "3.11"

jobs:
  everything:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: astral-sh/setup-uv@v6
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run

  system:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-latest, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
      - uses: astral-sh/setup-uv@v6
      - name: Install the system's libraries
        if: runner.os == 'Linux'
        run: .ci/run lint
      - name: Build the bundle
        run: uv run --group bundle pyinstaller packaging/ebbing.spec
      - name: Start the bundle
        run: uv run --group bundle pytest -n 0 -m bundle tests/test_install.py
        env:
          EBBING_TEST_BUNDLE: ${{ github.workspace }}/dist/ebbing
      - name: Pack it for Linux
        if: runner.os == 'Linux'
        run: tar -C dist -czf dist/Ebbing-linux.tar.gz ebbing
      - name: Pack it for macOS
        if: runner.os == 'macOS'
        run: ditto -c -k --keepParent dist/Ebbing.app dist/Ebbing-macos.zip
      - name: Pack it for Windows
        if: runner.os == 'Windows'
        shell: pwsh
        run: |
          choco install innosetup --no-progress -y
          & "${env:ProgramFiles(x86)}\Inno Setup 6\ISCC.exe" "/DVersion=$(uv version --short)" packaging\windows\ebbing.iss
      - uses: actions/upload-artifact@v4
        with:
          name: ebbing-${{ runner.os }}
          path: dist/Ebbing-*
          if-no-files-found: error
      - name: Run the tests
        if: ${{ !cancelled() }}
        run: uv run pytest
