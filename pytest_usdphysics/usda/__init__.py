"""The text of a .usda layer: where its prims and values stand, and how to write them."""
