- id: usdphysics
  name: USD physics assets
  description: Check the rigid bodies and joints of OpenUSD assets. Give their folders as args.
  language: python
  entry: pytest -q -m usdphysics
  # A changed or deleted layer breaks the assets that use it, so check whole folders, always.
  # The scan cache keeps that quick.
  pass_filenames: false
  always_run: true
