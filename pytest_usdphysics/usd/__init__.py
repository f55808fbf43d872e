"""Opening a stage or saying why not, and reading it into the model."""
