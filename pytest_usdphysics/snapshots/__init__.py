"""The description of all that is authored in a stage, and the rule `snapshot`, which stores it."""
