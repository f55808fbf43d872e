name: assets
on: [push, pull_request]

jobs:
  physics:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          lfs: true
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      # Set the repository variable USDPHYSICS_GIT_URL to where you keep pytest-usdphysics.
      - run: pip install "git+$PLUGIN" pytest-github-actions-annotate-failures
        env:
          PLUGIN: ${{ vars.USDPHYSICS_GIT_URL }}
      - uses: actions/cache/restore@v4
        with:
          path: .pytest_cache/d/usdphysics
          key: usdphysics-${{ github.sha }}
          restore-keys: usdphysics-
      - run: pytest --junitxml=junit.xml --usdphysics-summary="$GITHUB_STEP_SUMMARY"
      - uses: actions/cache/save@v4
        if: ${{ !cancelled() }}
        with:
          path: .pytest_cache/d/usdphysics
          key: usdphysics-${{ github.sha }}
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: junit
          path: junit.xml
