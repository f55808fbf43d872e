"""The HTML report. `page` lays it out, with the pictures of each asset.

A picture is the `scene` and the `marks` of its faults, in three or four `views`.
"""
