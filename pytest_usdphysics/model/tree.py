"""A mechanism as trees that hang from the world or a free base, and how engines number them."""

import functools
from collections.abc import Sequence

from .engines import NEWTON, Engine
from .geometry import MassProperties, combined
from .mechanism import Mechanism, neighbours_by
from .parts import WORLD, Joint

_PHYSX_TYPES = ("fixed", "revolute", "prismatic", "spherical", "distance", "generic")


class DisjointSets:
    """Names that are sorted into groups by joining them two at a time."""

    def __init__(self) -> None:
        self._leaders: dict[str, str] = {}

    def of(self, name: str) -> str:
        """Return the name that stands for this one's group."""
        while name in self._leaders:
            leader = self._leaders[name]
            self._leaders[name] = name = self._leaders.get(leader, leader)
        return name

    def join(self, one: str, other: str) -> bool:
        """Tell whether they were apart."""
        one, other = self.of(one), self.of(other)
        if one != other:
            self._leaders[other] = one
        return one != other


class Tree:
    """All the enabled bodies of a mechanism that is read to the depth PHYSICS.

    Its joints are those that hold something, as engines build them. Each has the body that is
    nearer to the base as its `parent`, and only the axes that are free. A generic joint has the
    `kind` that it amounts to, and keeps its `type_name`.
    """

    def __init__(self, mechanism: Mechanism, bases: Sequence[str] = ()) -> None:
        """A robot that is not anchored hangs from one of `bases`, if it has any of them.

        Otherwise it hangs from the link that a root marks, or else from a kinematic one.
        """
        self.mechanism = mechanism
        rank = {path: index for index, path in enumerate(mechanism.file_order)}
        holding = [
            _as_built(mechanism, j) for j in mechanism.working_joints if _holds(mechanism, j)
        ]
        holding.sort(key=lambda joint: rank.get(joint.path, 0))
        usual_bases = [piece.base for piece in mechanism.pieces]
        spanning, self.loops = _span(holding, set(usual_bases))
        self._neighbours = neighbours_by(spanning)
        self._root_paths = {root.path for root in mechanism.roots}

        self.bodies: list[str] = []  # depth first, with siblings in the file's order of joints
        self.children: dict[str, list[str]] = {}  # also of WORLD
        # None for a free base. Several where a joint of several axes is written as one for each.
        self.joints_above: dict[str, list[Joint]] = {}
        enabled = [path for path, body in mechanism.bodies.items() if body.enabled]
        enabled.sort(key=lambda path: rank.get(path, 0))
        marked = [base for base in usual_bases if base in self._root_paths]
        kinematic = [path for path in enabled if mechanism.bodies[path].kinematic]
        for top in (WORLD, *bases, *marked, *kinematic, *usual_bases, *enabled):
            if top not in self.joints_above:
                self._grow(top)
        self._carried: dict[Engine | None, dict[str, MassProperties]] = {}

    @property
    def joints(self) -> list[Joint]:
        return [*(joint for body in self.bodies for joint in self.joints_above[body]), *self.loops]

    @functools.cached_property
    def robots(self) -> dict[str, list[str]]:
        """The bodies of each group of jointed bodies in the order of `bodies`, by its base."""
        robots: dict[str, list[str]] = {piece.base: [] for piece in self.mechanism.pieces}
        for body in filter(self.mechanism.is_jointed, self.bodies):
            robots[self.mechanism.piece_of(body).base].append(body)
        return robots

    def parent(self, body: str) -> str | None:
        """Return None for a free base, and WORLD for an anchored one."""
        joints = self.joints_above[body]
        return joints[0].parent if joints else None

    def hanging_from(self, body: str) -> list[str]:
        """Return a body and all that hang from it, nearest first."""
        found = [body]
        for each in found:
            found += self.children[each]
        return found

    def is_welded(self, body: str) -> bool:
        """Tell whether a body is fixed to its parent."""
        joints = self.joints_above[body]
        return bool(joints) and not any(joint.moves for joint in joints)

    def carried(self, body: str, engine: Engine | None = None) -> MassProperties:
        """Add up a body and all that hangs from it, in the world. It takes the depth VOLUMES."""
        if engine not in self._carried:
            totals = self._carried[engine] = {}
            for each in map(self.mechanism.bodies.__getitem__, reversed(self.bodies)):
                below = [totals[child] for child in self.children[each.path]]
                totals[each.path] = combined([each.mass_in(engine).placed(each.pose), *below])
        return self._carried[engine][body]

    def load(self, joint: Joint, engine: Engine | None = None) -> float:
        """Return gravity's torque about one of `joints_above`, or on a slider its force."""
        frame = self.mechanism.frames_in_world(joint)[0]
        line = frame.position, frame.axis(joint.direction)
        carried = self.carried(joint.child, engine)
        return carried.load(self.mechanism.gravity, *line, turns=joint.kind != "prismatic")

    def base_in(self, engine: Engine, robot: str) -> str:
        """Return the link that an engine takes as the base of one of `robots`.

        If no root marks a link of a free robot, PhysX takes the one in the middle of its graph.
        """
        bodies = self.robots[robot]
        is_free = not any(self.parent(body) == WORLD for body in bodies)
        if engine == NEWTON or not is_free or not self._root_paths.isdisjoint(bodies):
            return bodies[0]
        return self._middle(bodies)

    def joint_order(self, engine: Engine, robot: str) -> list[Joint]:
        """Return the moving joints of one of `robots`, as an engine numbers them.

        Newton goes depth first and PhysX breadth first. The order of the file counts in neither.
        """
        base = self.base_in(engine, robot)
        tops = [body for body in self.robots[robot] if not self.parent(body)]
        waiting = [(body, WORLD) for body in (tops if base in tops else [base])]
        order: list[Joint] = []
        while waiting:
            body, above = waiting.pop(0)
            joints = self._neighbours.get(body, {})
            # Newton makes one joint of several on one pair, with the sliders first.
            order += sorted(joints.get(above, ()), key=lambda j: (j.kind != "prismatic", j.path))
            below = [other for other in joints if other not in (above, WORLD)]
            below.sort(key=lambda other: _rank_among_siblings(engine, joints[other]))
            at = 0 if engine == NEWTON else len(waiting)
            waiting[at:at] = [(other, body) for other in below]
        return [joint for joint in order if joint.moves and not joint.excluded]

    def _middle(self, bodies: Sequence[str]) -> str:
        """Strip the leaves, until at most two bodies are left."""
        neighbours = {body: self._neighbours.get(body, {}) for body in bodies}
        degrees = {body: len(others) for body, others in neighbours.items()}
        leaves, left = [body for body in bodies if degrees[body] <= 1], len(bodies)
        while left > 2:
            left, stripped, leaves = left - len(leaves), leaves, []
            for body in (body for leaf in stripped for body in neighbours[leaf]):
                degrees[body] -= 1
                leaves += [body] * (degrees[body] == 1)
        return min(leaves or bodies, key=lambda body: (-len(neighbours[body]), body.split("/")))

    def _grow(self, top: str) -> None:
        self.joints_above[top] = []
        stack = [top]
        while stack:
            body = stack.pop()
            self.bodies += [body] if body != WORLD else []
            self.children[body] = []
            for child, joints in self._neighbours.get(body, {}).items():
                if child not in self.joints_above:
                    downwards = [j if j.parent == body else j.reversed() for j in joints]
                    self.joints_above[child] = downwards
                    self.children[body].append(child)
            stack += reversed(self.children[body])


def _holds(mechanism: Mechanism, joint: Joint) -> bool:
    """Leave out a joint with a broken end, and one that only says that a base floats."""
    one, other = joint.ends
    if one.body == other.body or not all(end.is_sound for end in joint.ends):
        return False
    floats = joint.kind == "generic" and joint.lets_drift and (one.is_world or other.is_world)
    return not floats or mechanism.fixes_base(joint)


def _as_built(mechanism: Mechanism, joint: Joint) -> Joint:
    if mechanism.fixes_base(joint):  # engines leave the base where it is, whatever the frames say
        first, second = mechanism.frames_in_world(joint)
        frames = [joint.frames[0], first] if joint.parent else [second, joint.frames[1]]
        return joint._replace(kind="fixed", axes=(), frames=frames)
    if joint.kind == "vendor":
        return joint._replace(kind="generic")
    if joint.kind != "generic":
        return joint
    joint = joint._replace(axes=joint.free_axes)
    if len(joint.axes) == 1:
        (axis,) = joint.axes
        joint = joint._replace(direction=axis.direction)
        return joint._replace(kind="revolute" if axis.turns else "prismatic")
    return joint if joint.axes else joint._replace(kind="fixed")


def _span(joints: Sequence[Joint], bases: set[str]) -> tuple[list[Joint], list[Joint]]:
    """Return the joints that make up the trees, and those at which loops are cut."""

    def readiness_to_cut(joint: Joint) -> tuple[bool, bool, bool]:
        ends = {joint.parent, joint.child}
        return joint.excluded, WORLD in ends, WORLD in ends and ends.isdisjoint(bases)

    groups = DisjointSets()
    pairs: set[frozenset[str]] = set()
    kept: set[str] = set()
    for joint in sorted(joints, key=readiness_to_cut):
        pair = frozenset((joint.parent, joint.child))
        if groups.join(joint.parent, joint.child) or (pair in pairs and not joint.excluded):
            pairs.add(pair)
            kept.add(joint.path)
    loops = [joint for joint in joints if joint.path not in kept]
    return (
        [joint for joint in joints if joint.path in kept],
        [joint.reversed() if joint.child == WORLD else joint for joint in loops],
    )


def _rank_among_siblings(engine: Engine, joints: Sequence[Joint]) -> tuple[int, list[str]]:
    """Both engines take the joints on one link by their path, and PhysX first by their type."""
    first = joints[0]
    written = "generic" if first.type_name == "PhysicsJoint" else first.kind
    by_type = 0 if engine == NEWTON else _PHYSX_TYPES.index(written)
    return by_type, min(joint.path.split("/") for joint in joints)
