"""Running assets in physics engines, and judging how they move."""
