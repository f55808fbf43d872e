"""URDF and MJCF files, and the comparison of two robots.

`reading` makes a Mechanism of such a file, and `comparison` tells how two mechanisms differ.
`source_rule` words that for the rule `source`, and `changes` for the command `diff`.
"""
