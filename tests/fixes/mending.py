"""Small robots with a fault, and ways to look at what a fix has made of them."""

from pxr import Usd, UsdPhysics

from stages import HINGE, ROOT_API, body, joint, layer, pose, prim

BASE, ARM, HINGE_PATH = "/Robot/Base", "/Robot/Arm", "/Robot/Hinge"
TETRAHEDRON = """point3f[] points = [(0, 0, 0), (0.1, 0, 0), (0, 0.1, 0), (0, 0, 0.1)]
int[] faceVertexCounts = [3, 3, 3, 3]
int[] faceVertexIndices = [0, 2, 1, 0, 1, 3, 0, 3, 2, 1, 2, 3]"""


def at(x):
    return pose((x, 0, 0))


def mesh(name="Mesh", *inside, **options):
    return prim(name, TETRAHEDRON, *inside, kind="Mesh", **options)


def heavy(name, mass, *inside, **options):
    return body(name, f"float physics:mass = {mass}", *inside, apis=["PhysicsMassAPI"], **options)


def over(name, *inside, **options):
    return prim(name, *inside, specifier="over", kind="", **options)


def hinge(x, *inside, ends=(BASE, ARM), name="Hinge", **options):
    frame = f"point3f physics:localPos0 = ({x}, 0, 0)"
    return joint(*ends, frame, *inside, name=name, kind=HINGE, **options)


def arm(*inside, **options):
    """Two flat links, 0.3 apart."""
    links = body("Base"), body("Arm", at(0.3))
    return layer(prim("Robot", *links, *inside, apis=[ROOT_API], **options))


def scene(file, *inside, meta=""):
    return layer(prim("Robot", *inside, meta=f"references = @{file}@\n{meta}"))


def fix(repo, names, *arguments):
    """Run the fixes, and return what the summary says of them, on one line."""
    result = repo.run(f"--usdphysics-fix={names}", *arguments)
    assert result.code == 1
    return " ".join(result.text.rpartition("- usdphysics -")[2].split())


def contents(repo):
    return {path.name: path.read_bytes() for path in repo.path.rglob("*.usd?")}


def refusal(repo, text, name, *arguments):
    repo.write("robot.usda", text)
    before = contents(repo)
    said = fix(repo, name, *arguments)
    assert contents(repo) == before
    return said.partition(f"Refused {name}")[2]


def opened(repo, name):
    stage = Usd.Stage.Open(str(repo.path / name))
    stage.Reload()
    return stage


def value(repo, name, attribute):
    stage = opened(repo, name)
    found = stage.GetPropertyAtPath(attribute)
    return list(map(str, found.GetTargets())) if hasattr(found, "GetTargets") else found.Get()


def paths_with(repo, name, schema):
    stage = opened(repo, name)
    prims = stage.Traverse(Usd.TraverseInstanceProxies())
    is_a = (lambda p: p.IsA(schema)) if schema is UsdPhysics.Joint else (lambda p: p.HasAPI(schema))
    return sorted(str(each.GetPath()) for each in prims if is_a(each))
