# For a repository that holds this folder's files, with nvbrick as a submodule in nvbrick/.
name: Link

on: [push, pull_request]

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    env:
      NVBRICK_CACHE: ${{ github.workspace }}/.nvbrick
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: true
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/cache@v4
        with:
          path: .nvbrick
          key: nvbrick-${{ hashFiles('nvbrick/pyproject.toml') }}
      - run: pip install ./nvbrick
      - run: sh check.sh --waves build/waves.vcd
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          path: |
            build/results.xml
            build/waves.vcd
