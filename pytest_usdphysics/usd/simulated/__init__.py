"""The stage that an engine is given, and what is read from it to measure the motion."""
