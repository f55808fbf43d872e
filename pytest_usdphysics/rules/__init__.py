"""The rules about one stage: a mechanism and settings in, checks out.

They import neither pytest nor pxr. What only one rule needs from a stage is read in `readers/`.
`shared/rule.py` says what a rule is.
"""
