name: lzcres

on:
  push:
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
@@defaults@@    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      # lzcres is not on PyPI. Set the repository variable LZCRES_SOURCE (Settings > Secrets and
      # variables > Actions) to a source that pip can install: a wheel's URL or path, or a `git+` URL.
      - name: Install lzcres
        env:
          LZCRES_SOURCE: ${{ vars.LZCRES_SOURCE }}
        run: pipx install --python python "${LZCRES_SOURCE:?Set the repository variable LZCRES_SOURCE}"
@@steps@@
