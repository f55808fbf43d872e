name: assets
on: [push, pull_request]

jobs:
  physics:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          lfs: true
          fetch-depth: 2
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      # Set the repository variable USDPHYSICS_GIT_URL to where you keep pytest-usdphysics.
      - run: pip install "git+$PLUGIN" pytest-github-actions-annotate-failures
        env:
          PLUGIN: ${{ vars.USDPHYSICS_GIT_URL }}
      - uses: actions/cache/restore@v5
        with:
          path: .pytest_cache/d/usdphysics
          key: usdphysics-${{ github.sha }}
          restore-keys: usdphysics-
      - run: pytest --junitxml=junit.xml --usdphysics-summary="$GITHUB_STEP_SUMMARY"
      - run: usdphysics diff --git HEAD^ --summary "$GITHUB_STEP_SUMMARY" || test $? = 1
        if: ${{ !cancelled() && github.event_name == 'pull_request' }}
      - uses: actions/cache/save@v5
        if: ${{ !cancelled() }}
        with:
          path: .pytest_cache/d/usdphysics
          key: usdphysics-${{ github.sha }}
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: junit
          path: junit.xml
