"""The rules about one stage: facts and settings in, checks out.

They import neither pytest nor pxr, and read no file. `shared/rule.py` says what a rule is.
"""

# The order of their tests. A rule that is not named here comes after these.
ORDER = (
    "nested-body",
    "joint-frames",
    "joint-limits",
    "articulation",
    "openusd",
    "one-piece",
    "joint-ends",
    "links",
    "mass",
    "colliders",
    "drives",
    "mimic",
    "values",
    "units",
    "default-prim",
    "complete-body",
    "loose-body",
    "start-pose",
    "joint-direction",
    "xform-reset",
    "simready",
)
