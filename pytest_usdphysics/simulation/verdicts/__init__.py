"""One module for each scenario. A verdict is a function from recorded motion to its findings."""
