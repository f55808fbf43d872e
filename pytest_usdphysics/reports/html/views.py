"""A scene's views as SVG. All that is drawn is numbers: an asset's own text stays outside."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...model.parts import WORLD
from ...text import count
from .marks import Arrow, Mark
from .scene import Array, PlacedJoint, Scene, Solid, centre_of, length, size_of

WIDTH, MARGIN = 1000, 105  # SVG units; the margin holds the numbers, the scale and the axes
MOST_NUMBERS = 14  # that the margin has room for
_LOWEST, _TALLEST = 520, 900  # a view's height
_MOST_BODIES, _MOST_SHAPES = 300, 500  # in one picture
_ANGLES = np.linspace(0, 2 * np.pi, 120, endpoint=False) + 0.01
_AROUND = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])


class Camera(NamedTuple):
    title: str
    right: str  # the world's axis that points to the right, such as "X" or "-Z"
    up: str
    axes: Array  # the rows point right, down and towards the viewer


def _camera(title: str, *names: str) -> Camera:
    right, up = (np.eye(3)["XYZ".index(name[-1])] * (-1 if "-" in name else 1) for name in names)
    return Camera(title, names[0], names[1], np.array([right, -up, np.cross(right, up)]))


# Robots face along X where Z is up. Where Y is up, things face along Z.
CAMERAS = {
    "Z": (_camera("Front", "Y", "Z"), _camera("Side", "X", "Z"), _camera("Above", "X", "Y")),
    "Y": (_camera("Front", "X", "Y"), _camera("Side", "-Z", "Y"), _camera("Above", "X", "-Z")),
}


class Content(NamedTuple):
    solids: Sequence[Solid]
    joints: Sequence[PlacedJoint]
    bones: Sequence[Array]  # the two ends of each line from one joint to the next
    bare_bodies: Sequence[Array]  # the positions of those without a shape
    marks: Mapping[int, Mark]  # by their numbers


def draw(scene: Scene, marks: Mapping[int, Mark], notes: list[str]) -> str:
    """Return an <svg> for each view. If something is left out, that is added to `notes`."""
    content = _content(scene, marks, notes)
    return "".join(view.svg(content) for view in _views(scene, content))


def _content(scene: Scene, marks: Mapping[int, Mark], notes: list[str]) -> Content:
    """Choose what to draw. Of a crowded stage, that is what lies nearest to the first fault."""
    bodies, solids = list(scene.poses), scene.solids
    if len(bodies) > _MOST_BODIES or len(solids) > _MOST_SHAPES:
        near = next((mark.target for mark in marks.values()), np.zeros(3))
        bodies = sorted(bodies, key=lambda b: math.dist(scene.poses[b][:3, 3], near))[:_MOST_BODIES]
        kept, solids = {*bodies, WORLD}, scene.solids_of([*bodies, WORLD])
        solids = sorted(solids, key=lambda s: math.dist(centre_of(s.points), near))[:_MOST_SHAPES]

        def cut(mark: Mark) -> Mark:
            own = [(style, solid) for style, solid in mark.solids if solid.shape.body in kept]
            symbols = sorted(mark.symbols, key=lambda symbol: math.dist(symbol[1], near))
            return mark._replace(solids=own[:_MOST_SHAPES], symbols=symbols[:_MOST_BODIES])

        marks = {number: cut(mark) for number, mark in marks.items()}
        notes.append(
            f"Drawn: the {count(len(bodies), 'body', 'bodies')} and {count(len(solids), 'shape')} "
            f"nearest to {'the first mark' if marks else 'the origin'}."
        )
    drawn = set(bodies)
    joints = [p for p in scene.joints.values() if not drawn.isdisjoint(p.joint.bodies)]
    joints = joints[: 2 * _MOST_BODIES]
    bare = [scene.poses[body][:3, 3] for body in bodies if not scene.solids_of([body])]
    return Content(solids, joints, list(_bones(scene, joints)), bare, marks)


def _bones(scene: Scene, joints: Sequence[PlacedJoint]) -> Iterator[Array]:
    """Yield a line to each joint: from the joint that holds its body0, or that body's middle."""
    holders = {placed.joint.end1.body: placed.position for placed in joints}
    for placed in joints:
        body, frame = placed.joint.end0.body, placed.frames[0]
        if body and frame is not None:
            if body not in holders:
                holders[body] = centre_of(scene.points_of([body]))
            yield np.array([holders[body], frame[:3, 3]])


def _views(scene: Scene, content: Content) -> list[View]:
    """Return three views at one scale, and a close-up if the first mark is small in them."""
    points = _framed(content)
    cameras = CAMERAS["Z" if scene.mechanism.units.up_axis == "Z" else "Y"]
    spans = np.ptp(points, axis=0) if size_of(points) > 1e-12 else np.ones(3)
    wide, tall = np.max([np.abs(camera.axes[:2]) @ spans for camera in cameras], axis=0)
    scale = float(1 / max(wide / (WIDTH - 2 * MARGIN), tall / (_TALLEST - 2 * MARGIN)))
    height = max(round(tall * scale) + 2 * MARGIN, _LOWEST)
    views = [View(camera, centre_of(points), scale, height) for camera in cameras]
    for mark in list(content.marks.values())[:1]:
        detail = mark.points
        if mark.frames and mark.arrow and math.dist(*mark.arrow[:2]) * scale > 0.1:
            detail = np.array(mark.arrow[:2])
        elif mark.symbols:  # a joint has no size, but its bodies have
            detail = np.vstack([detail, scene.points_of(mark.bodies)])
        if 1e-3 < (size := size_of(detail) * scale) < 45:
            camera = max(cameras, key=lambda c: np.ptp(detail @ c.axes[:2].T, axis=0).sum())
            camera = camera._replace(title=f"{camera.title}, close up")
            views.append(View(camera, centre_of(detail), scale * 130 / size, height))
    return views


def _framed(content: Content) -> Array:
    """Return the points that must be in view: the bodies, the marks, and small static shapes."""
    moving = [solid.points for solid in content.solids if solid.shape.body]
    marked = [mark.points for mark in content.marks.values()]
    points = np.vstack([np.empty((0, 3)), *moving, *content.bare_bodies, *marked])
    static = [solid.points for solid in content.solids if not solid.shape.body]
    if len(points):  # a floor or a far wall would shrink the robot to a dot
        most, corners = 3 * size_of(points), np.array([points.min(0), points.max(0)])
        static = [each for each in static if size_of(np.vstack([each, corners])) <= most]
    return np.vstack([points, *static]) if len(points) or static else np.zeros((1, 3))


class View(NamedTuple):
    camera: Camera
    centre: Array
    scale: float  # SVG units to a metre
    height: int

    def svg(self, content: Content) -> str:
        marks = content.marks.values()

        def marked(style: str) -> Iterable[Solid]:
            """Two faults may mark one solid."""
            return {id(s): s for mark in marks for each, s in mark.solids if each == style}.values()

        grid, labels = self._grid_and_labels()
        parts = [
            grid,
            *(self._solids(_style_of(solid), [solid]) for solid in self._far_first(content.solids)),
            _path("bone", "".join(_line(self._at(ends)) for ends in content.bones)),
            *(_symbol("bare", self._at(position)) for position in content.bare_bodies),
            self._solids("missed", marked("missed")),
            *(self._solids("fault", [solid]) for solid in self._far_first(marked("fault"))),
            self._solids("rim", marked("missed")),  # a collider may have covered it all
            self._solids("ghost", marked("ghost")),
            *(part for placed in content.joints for part in self._joint(placed)),
            *(part for mark in marks for part in self._symbols(mark)),
            labels,
            *self._numbers(content.marks),
        ]
        label = f'role="img" aria-label="{self.camera.title} view"'
        return f'<svg viewBox="0 0 {WIDTH} {self.height}" {label}>{"".join(parts)}</svg>'

    def _far_first(self, solids: Iterable[Solid]) -> list[Solid]:
        return sorted(solids, key=lambda solid: (solid.points @ self.camera.axes[2]).mean())

    def _at(self, points: Array) -> Array:
        flat = (points - self.centre) @ self.camera.axes[:2].T * self.scale
        # Browsers draw huge coordinates wrongly, and are slow to dash a very long line.
        placed: Array = np.clip(flat + np.array([WIDTH, self.height]) / 2, -20_000, 20_000)
        return placed

    def _solids(self, style: str, solids: Iterable[Solid]) -> str:
        pieces = (self._at(piece) for solid in solids for piece in solid.pieces)
        return _path(style, "".join(_silhouette(p) for p in pieces if self._shows(p)))

    def _shows(self, points: Array) -> bool:
        return bool((points.max(0) > 0).all() and (points.min(0) < (WIDTH, self.height)).all())

    def _joint(self, placed: PlacedJoint) -> Iterator[str]:
        at, kind = self._at(placed.position), placed.joint.kind
        if self._shows(at[None]):
            if placed.axis is not None:
                half = self.camera.axes[:2] @ placed.axis * 24
                yield _path("axis", _line(np.array([at - half, at + half])))
            yield _symbol({"fixed": "weld", "prismatic": "slider"}.get(kind, "joint"), at)

    def _symbols(self, mark: Mark) -> Iterator[str]:
        yield from (_symbol(name, self._at(position)) for name, position in mark.symbols)
        if mark.arrow:
            yield from self._arrow(mark.arrow)
        for frame in mark.frames:
            at = self._at(frame[:3, 3])
            tips = at + frame[:3, :3].T @ self.camera.axes[:2].T * 48
            lines = "".join(_line(np.array([at, tip])) for tip in tips)
            yield _path("halo", lines) + _path("frame", lines) + _symbol("origin", at)

    def _arrow(self, arrow: Arrow) -> Iterator[str]:
        start, end = self._at(arrow.start), self._at(arrow.end)
        if (span := math.dist(start, end)) < 45:  # it points at the viewer, or is tiny
            return
        along = (end - start) / span
        across, tip = np.array([along[1], -along[0]]), end - along * 16
        head = np.array([tip - along * 26 + across * 14, tip, tip - along * 26 - across * 14])
        shaft = _line(np.array([start, tip]))
        yield _path("halo", shaft + _line(head)) + _path("arrow", _line(head))
        yield _path("arrow shortened" if arrow.is_shortened else "arrow", shaft)
        x, y = (start + end) / 2 + across * np.sign(-across[1] or 1) * (110, 46)
        yield _text("length", np.clip(x, MARGIN, WIDTH - MARGIN), y, arrow.label)

    def _numbers(self, marks: Mapping[int, Mark]) -> Iterator[str]:
        """Put each number in the nearest free place of the margin, with a line to its mark."""
        places = [(x, 52) for x in range(280, WIDTH - 100, 80)]
        places += itertools.product((52, WIDTH - 52), range(130, self.height - 110, 80))
        numbers = []
        for number, mark in list(marks.items())[:MOST_NUMBERS]:
            if self._shows((target := self._at(mark.target))[None]):
                # A slanted line is not taken for a part of the robot.
                place = min(
                    places, key=lambda place: math.dist(place, target + np.array([70, -50]))
                )
                places.remove(place)
                yield _path("leader", _line(np.array([place, target])))
                numbers += [_symbol("badge", np.array(place)), _text("number", *place, str(number))]
        yield from numbers

    def _grid_and_labels(self) -> tuple[str, str]:
        """Draw a grid whose squares have a round length, a bar of that length, and the axes."""
        most = 200 / self.scale
        power = 10.0 ** math.floor(math.log10(most))
        step = max(n * power for n in (0.5, 1, 2, 5) if n * power <= most)
        side, low = step * self.scale, self.height - 30
        grid = [f"M{x:.0f} 0V{self.height}" for x in np.arange(30, WIDTH, side)]
        grid += [f"M0 {y:.0f}H{WIDTH}" for y in np.arange(low, 0, -side)]
        corner = WIDTH - 90
        return _path("grid", "".join(grid)), "".join(
            [
                _path("bar", f"M30 {low - 14}v14h{side:.0f}v-14M{corner} {low - 36}v36h36"),
                _text("scale", 44 + side, low - 6, length(step)),
                _text("letter", corner + 62, low, self.camera.right),
                _text("letter", corner, low - 60, self.camera.up),
                _text("title", 28, 46, self.camera.title),
            ]
        )


def _style_of(solid: Solid) -> str:
    if not solid.shape.body:
        return "static"
    return "solid" if solid.shape.role == "collider" else "visual"


def _silhouette(points: Array) -> str:
    """The outermost points in each direction, taken in turn, are a convex shape's outline."""
    squared = (points - points.min(axis=0)) / (np.ptp(points, axis=0) + 1)  # for thin shapes
    corners = points[list(dict.fromkeys((_AROUND @ squared.T).argmax(axis=1).tolist()))]
    return _line(corners) + "z"


def _line(points: Array) -> str:
    distinct = (point for point, _ in itertools.groupby(points.round().astype(int).tolist()))
    return "M" + " ".join(f"{x} {y}" for x, y in distinct)


def _path(style: str, steps: str) -> str:
    return f'<path class="{style}" d="{steps}"/>' if steps else ""


def _symbol(name: str, at: Array) -> str:
    """The page defines the symbols once, for all its pictures."""
    return f'<use href="#{name}" x="{at[0]:.0f}" y="{at[1]:.0f}"/>'


def _text(style: str, x: float, y: float, text: str) -> str:
    return f'<text class="{style}" x="{x:.0f}" y="{y:.0f}">{text}</text>'
