"""Holds the vendors' table against the files in which USD's schemas are defined."""

import pytest
from pxr import Sdf

_INSTANCE = "__INSTANCE_NAME__"


def assert_agrees(schemas, file, more_tokens=()):
    layer = Sdf.Layer.FindOrOpen(str(file))
    for schema in schemas:
        for row in schema.attributes:
            spec = layer.GetPrimAtPath(f"/{schema.name}").properties[row.named(_INSTANCE)]
            if row.type_name == "rel":
                assert isinstance(spec, Sdf.RelationshipSpec), row
                continue
            assert str(spec.typeName) == row.type_name, row
            assert set(spec.allowedTokens) == set(row.tokens) - set(more_tokens), row
            if spec.default is None:
                assert not row.default, row
            else:
                assert _plain(spec.default) == pytest.approx(row.default), row


def _plain(value):
    if hasattr(value, "imaginary"):
        return (value.real, *value.imaginary)
    return value if isinstance(value, int | float | str) else tuple(value)
