"""The one pipeline from an asset to its report, with the settings and the known failures."""
