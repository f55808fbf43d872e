"""Opening a file as a stage: its layers, its variants, and what keeps it from composing."""
