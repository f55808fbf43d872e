"""The rules about one stage: a mechanism and settings in, checks out. `rule.py` says what one is.

What only one rule needs from a stage is read by its `*_reader.py`. Only those import pxr.
"""
