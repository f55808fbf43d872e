- id: usdphysics
  name: USD physics assets
  description: Check the rigid bodies and joints of OpenUSD assets. Give their folders as args.
  language: python
  entry: pytest -q -m usdphysics
  # A changed or deleted layer breaks the assets that use it, so check whole folders, always.
  # The scan cache keeps that quick.
  pass_filenames: false
  always_run: true
  # Otherwise it would run for every hook type that is installed, such as commit-msg.
  stages: [pre-commit]
  minimum_pre_commit_version: "3.2.0"
