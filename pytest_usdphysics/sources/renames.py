"""What code that drives a robot would notice: other names, and another order of the joints."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ..model.engines import ENGINES
from .assembly import Assembly
from .blueprint import Body, Joint
from .building import bodies_by_robot
from .joint_order import joint_orders
from .pairing import Pairing


class Reordering(NamedTuple):
    engine: str
    old: list[Joint]
    new: list[Joint]


def renames(pairing: Pairing) -> Iterator[tuple[Body | Joint, Body | Joint]]:
    old, new = pairing.old.blueprint, pairing.new.blueprint
    new_joints = {joint.path: joint for joint in new.joints}
    pairs: list[tuple[Body | Joint, Body | Joint | None]] = [
        *((b, new.bodies.get(pairing.bodies.get(b.path, ""))) for b in old.bodies.values()),
        *((j, new_joints.get(pairing.joints.get(j.path, ""))) for j in old.joints),
    ]
    for one, other in pairs:
        is_named = "MJCF" not in (old.format, new.format) or isinstance(one, Body) or one.moves
        if other and one.name != other.name and is_named:  # in MJCF a weld has no name
            yield one, other


def reorderings(pairing: Pairing) -> Iterator[Reordering]:
    """Only the joints that both have count. Any other is a difference already."""
    if pairing.old.blueprint.format == pairing.new.blueprint.format == "MJCF":
        yield from _within_bodies(pairing)
    new_orders = list(_orders(pairing.new))
    for old_order in _orders(pairing.old):
        for engine in ENGINES:
            olds = old_order[engine.name]
            partners = [pairing.joints.get(joint.path) for joint in olds]
            for news in (order[engine.name] for order in new_orders):
                paths = dict.fromkeys(joint.path for joint in news)
                shared = [path for path in partners if path in paths]
                if shared != list(filter(set(shared).__contains__, paths)):
                    yield Reordering(engine.title, olds, news)


def _within_bodies(pairing: Pairing) -> Iterator[Reordering]:
    """MuJoCo applies the joints of one body in their order."""
    for body, partner in pairing.bodies.items():
        olds, news = pairing.old.tree.joints_above[body], pairing.new.tree.joints_above[partner]
        partners, paths = [pairing.joints.get(j.path, "") for j in olds], [j.path for j in news]
        if partners != paths and sorted(partners) == sorted(paths):
            yield Reordering("MuJoCo", olds, news)


def _orders(assembly: Assembly) -> Iterator[dict[str, list[Joint]]]:
    for bodies in bodies_by_robot(assembly.blueprint, assembly.tree).values():
        yield joint_orders(assembly.blueprint, assembly.tree, bodies)
