"""The generated benchmark workloads."""

from pathlib import Path

from pxr import Sdf


class _Writer:
    def __init__(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        self.layer = Sdf.Layer.CreateNew(str(path))
        self.layer.defaultPrim = "World"
        self.world = self.prim(self.layer.pseudoRoot, "World", "Xform")

    @staticmethod
    def prim(parent, name, type_name, api=None):
        spec = Sdf.PrimSpec(parent, name, Sdf.SpecifierDef, type_name)
        if api:
            spec.SetInfo("apiSchemas", Sdf.TokenListOp.Create(prependedItems=[api]))
        return spec

    def robot(self, name, links, meshes, nested, joints):
        """A chain of links, each with a collider and visuals; the first `joints` are hinged."""
        top = self.prim(self.world, name, "Xform")
        scope = self.prim(top, "joints", "Scope")
        chain = []
        for number in range(links):
            holder = chain[-1] if nested and chain else top
            chain.append(self.prim(holder, f"link{number}", "Xform", "PhysicsRigidBodyAPI"))
            self.prim(chain[-1], "collider", "Mesh", "PhysicsCollisionAPI")
            for visual in range(meshes - 1):
                self.prim(chain[-1], f"visual{visual}", "Mesh")
        for number in range(1, joints + 1):
            hinge = self.prim(scope, f"joint{number}", "PhysicsRevoluteJoint")
            for end, link in enumerate(chain[number - 1 : number + 1]):
                relationship = Sdf.RelationshipSpec(hinge, f"physics:body{end}", False)
                relationship.targetPathList.explicitItems = [link.path]


def _stage(path, robots, links, meshes, nested=True, missing_joints=0):
    writer = _Writer(path)
    with Sdf.ChangeBlock():
        for number in range(robots):
            writer.robot(f"robot{number}", links, meshes, nested, links - 1 - missing_joints)
    writer.layer.Save()


def single(folder: Path, scale: float):
    """One robot of 12 links."""
    _stage(folder / "robot.usda", robots=1, links=12, meshes=8)


def library(folder: Path, scale: float):
    """500 robot files, binary and text in turn, a quarter of them nested."""
    for number in range(round(500 * scale)):
        suffix = ("usdc", "usda")[number % 2]
        path = folder / f"group{number // 25}" / f"robot{number}.{suffix}"
        _stage(path, robots=1, links=12, meshes=20, nested=number % 8 < 2)


def factory(folder: Path, scale: float):
    """One stage of 200,000 prims with 100 robots."""
    _stage(folder / "factory.usdc", robots=round(100 * scale), links=11, meshes=180)


def swarm(folder: Path, scale: float):
    """One stage with 10,000 nested pairs, 1,000 of them without a joint."""
    _stage(folder / "swarm.usdc", robots=round(1000 * scale), links=11, meshes=2, missing_joints=1)
