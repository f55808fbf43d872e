"""Seeded rigid bodies that leave any of their mass properties to their colliders."""

import math
import random

from pxr import Usd

from pytest_usdphysics.model.mechanism import VOLUMES
from pytest_usdphysics.usd.mechanism import read_open_stage

BODY = ["PhysicsRigidBodyAPI", "PhysicsMassAPI"]
COLLIDER = ["PhysicsCollisionAPI", "PhysicsMassAPI"]
_OUTLINE = [(0, 0), (0.4, 0), (0.4, 0.05), (0.05, 0.05), (0.05, 0.4), (0, 0.4)]
_SIDES = [[i, (i + 1) % 6, (i + 1) % 6 + 6, i + 6] for i in range(6)]
_ENDS = [[0, 3, 2, 1], [0, 5, 4, 3], [6, 7, 8, 9], [6, 9, 10, 11]]
L_SHAPE = f"""point3f[] points = {[(x, y, z) for z in (0, 0.05) for x, y in _OUTLINE]}
int[] faceVertexCounts = {[4] * 10}
int[] faceVertexIndices = {[index for face in _SIDES + _ENDS for index in face]}"""


def mechanism_of(path):
    return read_open_stage(Usd.Stage.Open(str(path)), VOLUMES)


def stage_with(bodies):
    return '#usda 1.0\n(\nmetersPerUnit = 1\nupAxis = "Z"\n)\n' + "\n".join(bodies)


def block(kind, name, apis, *lines):
    listed = ", ".join(f'"{api}"' for api in apis)
    return "\n".join([f'def {kind} "{name}" (apiSchemas = [{listed}]) {{', *lines, "}"])


def random_bodies(seed, number):
    rng = random.Random(seed)
    return [_body(rng, index) for index in range(number)]


def _body(rng, index):
    values = [
        *_mass_values(rng),
        f"float3 physics:diagonalInertia = {_numbers(rng, 0.02, 0.035)}\n"
        f"quatf physics:principalAxes = {_rotation(rng)}",
    ]
    shapes = [_collider(rng, f"Shape{n}") for n in range(rng.randint(1, 3))]
    placed = _placed(rng, (3.0 * index, 0, 0), (1, 1, 1))
    return block("Xform", f"Body{index}", BODY, *placed, *_some(rng, values), *shapes)


def _collider(rng, name):
    kind = rng.choice(["Cube", "Sphere", "Capsule", "Cylinder"])
    lines = [f"double {'size' if kind == 'Cube' else 'radius'} = {rng.uniform(0.05, 0.2)}"]
    if kind in ("Capsule", "Cylinder"):
        lines += [f"double height = {rng.uniform(0.1, 0.4)}"]
        lines += [f'uniform token axis = "{rng.choice("XYZ")}"']
    values = _some(rng, _mass_values(rng))
    is_stretched = kind == "Cube" and not values
    scale = _numbers(rng, 0.5, 2) if is_stretched else (1, 1, 1)
    placed = _placed(rng, _numbers(rng, -0.3, 0.3), scale)
    return block(kind, name, COLLIDER, *lines, *placed, *values)


def _mass_values(rng):
    yield f"float physics:mass = {rng.uniform(0.5, 5)}"
    yield f"float physics:density = {rng.uniform(200, 3000)}"
    yield f"point3f physics:centerOfMass = {_numbers(rng, -0.1, 0.1)}"


def _some(rng, values):
    return [value for value in values if rng.random() < 0.3]


def _placed(rng, position, scale):
    yield f"double3 xformOp:translate = {position}"
    yield f"quatf xformOp:orient = {_rotation(rng)}"
    yield f"float3 xformOp:scale = {scale}"
    yield 'uniform token[] xformOpOrder = ["xformOp:translate", "xformOp:orient", "xformOp:scale"]'


def _numbers(rng, low, high):
    return tuple(rng.uniform(low, high) for _ in range(3))


def _rotation(rng):
    numbers = [rng.gauss(0, 1) for _ in range(4)]
    return tuple(number / math.hypot(*numbers) for number in numbers)
