"""From a scan to its tests: the settings, the rules on each selection, and known failures."""
