"""What only one rule needs from a stage. These run where the stage is open, and import pxr."""
