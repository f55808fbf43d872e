"""An edit to a text layer changes its own bytes alone, and parses to the edit made in memory."""

import random

import pytest
from pxr import Sdf

from pytest_usdphysics.fixes.patching import apply_edits, edited_content
from pytest_usdphysics.model.edits import Assignment, CannotFix, Edit
from pytest_usdphysics.model.paths import Source
from pytest_usdphysics.reports.messages import describe_edits
from pytest_usdphysics.usda import LineFinder

from stages import as_layer

MASS = Assignment("physics:mass", "float", 2.5)


def edit(spec="/A", *assignments, **more):
    return Edit(Source("a.usda", spec), assignments, **more)


def edited(text, *edits):
    return edited_content(text.encode(), edits).decode()


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("before", "change", "after"),
    [
        (
            'def "A" {\n\tfloat  physics:mass=1.0 (doc = "x")  # café\n}',
            edit("/A", MASS),
            'def "A" {\n\tfloat  physics:mass=2.5 (doc = "x")  # café\n}',
        ),
        (
            'def "A" {\n  double physics:mass = 2.50 // kg\n}',
            edit("/A", MASS),
            'def "A" {\n  float physics:mass = 2.5 // kg\n}',
        ),
        (
            'def "A" {\n  int a = 1 # one\n  def "B" {}\n}',
            edit("/A", MASS),
            'def "A" {\n  int a = 1 # one\n  float physics:mass = 2.5\n  def "B" {}\n}',
        ),
        (
            'def "A" { int a = 1; }',
            edit("/A", MASS),
            'def "A" { int a = 1; float physics:mass = 2.5; }',
        ),
        (
            'def "A" {\n  prepend rel r = </X> # first\n  append rel r = </Y>\n}',
            edit("/A", Assignment("r", "rel", "/A")),
            'def "A" {\n  rel r = </A> # first\n}',
        ),
        (
            'def "A" {\n  int a = 1\n  int b = 2 # stays\n}',
            edit(removals=("a", "b")),
            'def "A" {\n   # stays\n}',
        ),
        ('def "A" {}', edit(add_apis=("X",)), 'def "A" (prepend apiSchemas = ["X"]) {}'),
        (
            "def 'A' (apiSchemas = ['X', 'Y', 'Z']) {}",
            edit(remove_apis=("X", "Z"), add_apis=("N",)),
            "def 'A' (apiSchemas = ['Y', \"N\"]) {}",
        ),
        (
            'def "A" (\n  prepend apiSchemas = [\n    "X",\n    "Y" # why\n  ]\n) {}',
            edit(remove_apis=("X",)),
            'def "A" (\n  prepend apiSchemas = [\n    "Y" # why\n  ]\n) {}',
        ),
        (
            'def "A" {\n  # last\n}',
            edit("/A/B", MASS),
            'def "A" {\n  # last\n    over "B"\n    {\n        float physics:mass = 2.5\n    }\n}',
        ),
    ],
)
def test_just_the_edit_changes(before, change, after, line_end):
    before, after = (f"#usda 1.0\n{text}\n".replace("\n", line_end) for text in (before, after))
    assert edited(before, change) == after


STATEMENTS = [
    "float physics:mass = 1",
    "custom uniform token a:class = 'def'",
    'string s = """\n} # def "Ghost" {\n"""',
    "asset f = @a{#b.png@",
    "float3[] points = [(0, 1, nan), # ] {\n (3, 4, -inf)]",
    "double t.timeSamples = {\n 1: 2,\n}",
    "rel r = [</P0>, </P0.x>]",
    "rel empty",
    'reorder properties = ["s", "f"]',
    'int d = 1 (\ncustomData = {\n string apiSchemas = ")"\n}\n)',
]
METADATA = [
    "",
    "()",
    '(kind = "group")',
    '(apiSchemas = ["X"])',
    "(apiSchemas = [])",
    "(apiSchemas = None)",
    '(\n"doc"\nprepend apiSchemas = ["Y", /* a */ "X"]; delete apiSchemas = ["N"]\n)',
    '(\nappend apiSchemas = [\n"X", # b\n"Y",\n"Z"\n] # c\n)',
]


def random_block(rng, path, paths, depth=0):
    paths.append(path)
    inside = [
        statement + rng.choice(["\n", "; ", " # note\n", " /* note */\n", "\n\n\t"])
        for statement in rng.sample(STATEMENTS, rng.randint(0, 4))
    ]
    for number in range(rng.randint(0, 2) if depth < 2 else 0):
        if rng.random() < 0.3:
            variant = random_block(rng, f"{path}{{v{number}=a}}", paths, depth + 1)
            inside.append(f'variantSet "v{number}" = {{\n"a" {variant}\n}}\n')
        else:
            child = f"{path}/P{number}".replace("}/", "}")
            inside.append(f'def Xform "P{number}" {random_block(rng, child, paths, depth + 1)}\n')
    rng.shuffle(inside)
    gap, start = rng.choice([" ", "\n"]), rng.choice([" ", "\n", " # note\n"])
    return f"{rng.choice(METADATA)}{gap}{{{start}{''.join(inside)}}}"


def random_edits(rng, paths):
    for number, path in enumerate(rng.choices(paths, k=4)):
        yield rng.choice(
            [
                edit(path, MASS, Assignment("r", "rel", "/P0"), Assignment("empty", "rel", "/P0")),
                edit(path, removals=("s", "t", "d")),
                edit(path, add_apis=("N", "M")),
                edit(path, remove_apis=("X",), is_override=rng.random() < 0.5),
                edit(path, remove_apis=("Y", "Z"), add_apis=("N",)),
                edit(path, MASS, new_name=f"New{number}", new_type="Xform", add_apis=("X",)),
                edit(f"{path}/Over/O{number}".replace("}/", "}"), MASS),
                edit(f"/Top/O{number}", MASS),
            ]
        )


@pytest.mark.parametrize("seed", range(2))
def test_any_layout_takes_any_edit_and_keeps_its_comments(seed):
    rng = random.Random(seed)
    for _ in range(60):
        paths = []
        text = f'#usda 1.0\ndef "P0" {random_block(rng, "/P0", paths)}' + rng.choice(["", "\n"])
        edits = list(random_edits(rng, paths))
        in_memory = as_layer(text)
        apply_edits(in_memory, edits)
        result = edited(text, *edits)
        assert as_layer(result).ExportToString() == in_memory.ExportToString()
        assert result.count("note") == text.count("note")


def test_text_that_would_parse_to_another_layer_is_refused():
    twice = '#usda 1.0\ndef "A" (\nprepend apiSchemas = ["X"]\nprepend apiSchemas = ["Y"]\n) {}\n'
    with pytest.raises(CannotFix, match="can't edit in place"):
        edited(twice, edit(remove_apis=("Y",)))


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_comments_inside_what_goes_are_kept(line_end):
    schemas = 'prepend apiSchemas = [\n"One", # first\n// second\n"Two" /* third */\n]'
    text = f'#usda 1.0\ndef "A" (\n{schemas}\n) {{\ndouble /* kg */ physics:mass = 1\n}}\n'
    result = edited(text.replace("\n", line_end), edit("/A", MASS, remove_apis=("One", "Two")))
    assert "One" not in result
    for comment in (f"# first{line_end}", f"// second{line_end}", "/* third */", "/* kg */"):
        assert result.count(comment) == 1


def test_comments_inside_a_value_that_is_replaced_are_kept():
    text = '#usda 1.0\ndef "A" {\n  rel r = [\n    </Old>, # was </Older>\n  ]\n}\n'
    wanted = '#usda 1.0\ndef "A" {\n  # was </Older>\n  rel r = </A>\n}\n'
    assert edited(text, edit("/A", Assignment("r", "rel", "/A"))) == wanted


@pytest.mark.parametrize(
    ("type_name", "value"),
    [
        ("float", None),
        ("bool", False),
        ("int", 2_000_000_001),
        ("string", 'a "b"\n'),
        ("float3", (1e-10, 2e-10, 0.0)),
        ("double[]", (1e-10, 2.5)),
        ("double[]", None),
        ("token[]", ("a", "b")),
        ("asset", Sdf.AssetPath("a.png")),
        ("rel", ()),
    ],
)
def test_a_change_to_make_by_hand_is_the_one_that_a_fix_would_make(type_name, value):
    change = edit("/A", Assignment("x", type_name, value))
    _, text = describe_edits([change], LineFinder("."))
    fixed = as_layer('#usda 1.0\ndef "A" {}\n')
    apply_edits(fixed, [change])
    by_hand = as_layer(f'#usda 1.0\ndef "A" {{\n{text}\n}}\n')
    assert by_hand.ExportToString() == fixed.ExportToString()
