"""The lines that we find in a text layer, against the specs that Sdf finds."""

import itertools
import random
import re

import pytest

from pytest_usdphysics.usda import LayerText

from stages import as_layer, layer

DECOYS = [
    '# def "Ghost" {',
    '// def "Ghost" { \'',
    '/* def "Ghost" {\n " */',
    'string text{n} = "def \\"Ghost\\" {{"',
    "string text{n} = 'a \" }} # '",
    'string text{n} = """\ndef "Ghost" {{\n"""',
    "string text{n} = '''\n}} \" '''",
    'asset file{n} = @a"b#{{.png@',
    'asset file{n} = @@@a@"}}.png@@@',
    "rel link{n} = [</A>, </B.c>]",
    'string moving{n}.timeSamples = {{\n 1: "a",\n 2: "b",\n}}',
    'float x{n} = 1 (\ncustomData = {{\n dictionary "d" = {{\n string s = "}}"\n}}\n}}\n)',
    'token[] words{n} = ["{{", "]"]',
    "float3[] points{n} = [(0, 1, 2), # ] {{\n (3, 4, 5)]",
    'token a{n}:class = "Ghost"',
    'token a{n}:variantSet = "Ghost"',
]


def random_specs(rng, numbers, depth):
    for _ in range(rng.randint(1, 4)):
        number, choice = next(numbers), rng.random()
        if depth and choice < 0.5:
            decoy = rng.choice(DECOYS)
            yield decoy.format(n=number) if "{n}" in decoy else decoy
        elif depth < 4:
            inside = "\n".join(random_specs(rng, numbers, depth + 1))
            quote, gap = rng.choice("\"'"), rng.choice([" ", "\n", ' (\n"doc {"\n)\n', " # }\n"])
            spec = f"{quote}N{number}{quote}{gap}{{\n{inside}\n}}"
            if depth and choice < 0.65:
                yield f'variantSet "set{number}" = {{\n{spec}\n}}'
            else:
                yield f"{rng.choice(['def', 'over', 'class', 'def Xform'])} {spec}"


@pytest.mark.parametrize("seed", range(5))
def test_every_prim_and_variant_is_found_on_its_line(seed):
    rng = random.Random(seed)
    for _ in range(60):
        text = layer(*random_specs(rng, itertools.count(), 0))
        paths, expected = [], {}
        as_layer(text).Traverse("/", paths.append)
        for path in paths:
            if name := re.search(r"(N\d+)}?$", str(path)):
                start = re.search(f"{name[1]}[\"']", text).start()
                expected[str(path)] = text.count("\n", 0, start) + 1
        found = LayerText(text)
        assert {path: found.line(path) for path in expected} == expected
        assert [path for path in expected if found.line(f"{path}/Ghost")] == []


def test_a_property_is_found_on_its_line():
    text = '#usda 1.0\ndef "A" {\n  # physics:mass\n  def "B" {}\n  float physics:mass = 1\n}\n'
    line = LayerText(text).line
    assert [line("/A"), line("/A/B"), line("/A", "physics:mass"), line("/A", "x")] == [2, 4, 5, 2]
