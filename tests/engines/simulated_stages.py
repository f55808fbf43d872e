"""Small stages to simulate, as USDA text without a header."""

from importlib.metadata import version

NEWTON_RELEASE = tuple(map(int, version("newton").split(".")[:2]))


def failed(said):
    """Return the scenarios that failed, given what the fixture `simulate` returned."""
    return sorted(name for name, text in said.items() if not text.startswith(("pass", "skip")))


def box(name, *, at=(0, 0, 0), mass=1, size=0.1, shape_at=(0, 0, 0), shape="Cube", extra=""):
    return f"""
def Xform "{name}" (prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsMassAPI"]) {{
    float physics:mass = {mass}
    double3 xformOp:translate = {at}
    uniform token[] xformOpOrder = ["xformOp:translate"]
    def {shape} "Shape" (prepend apiSchemas = ["PhysicsCollisionAPI"]) {{
        double size = {size}
        double3 xformOp:translate = {shape_at}
        uniform token[] xformOpOrder = ["xformOp:translate"]
    }}
    {extra}
}}
"""


def hinge(name, child, *, drive=None, limits=(-30, 30), schemas=(), extra=""):
    """A hinge about Y, between the base of `arm` and a child that is at the same place."""
    schemas = [*schemas, *["PhysicsDriveAPI:angular"] * bool(drive)]
    gains = [f"float drive:angular:physics:{key} = {value}" for key, value in (drive or {}).items()]
    newline, listed = "\n", ", ".join(f'"{schema}"' for schema in schemas)
    return f"""
def PhysicsRevoluteJoint "{name}" (prepend apiSchemas = [{listed}]) {{
    rel physics:body0 = </Robot/Base>
    rel physics:body1 = </Robot/{child}>
    uniform token physics:axis = "Y"
    float physics:lowerLimit = {limits[0]}
    float physics:upperLimit = {limits[1]}
    {newline.join(gains)}
    {extra}
}}
""".replace("(prepend apiSchemas = [])", "")


def arm(*, extra="", on_hinge="", **hinge_options):
    """A base that is fixed to the world, and an arm of 1 kg at 30 cm from its hinge."""
    return f"""
def Xform "Robot" (prepend apiSchemas = ["PhysicsArticulationRootAPI"]) {{
    {box("Base")}
    def PhysicsFixedJoint "Anchor" {{
        rel physics:body1 = </Robot/Base>
    }}
    {box("Arm", shape_at=(0.3, 0, 0))}
    {hinge("Hinge", "Arm", extra=on_hinge, **hinge_options)}
    {extra}
}}
"""
