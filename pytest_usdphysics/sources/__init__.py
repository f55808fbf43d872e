"""Robots from USD, URDF or MJCF, and the comparison of two.

A reader for each format makes a `Blueprint`. `building` turns that into the public `Robot`, and
`comparison` tells how two blueprints differ.
"""
