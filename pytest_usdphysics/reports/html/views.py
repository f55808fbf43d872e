"""One view of a scene as SVG. All that is drawn is numbers: an asset's own text stays outside."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from .marks import Arrow, Mark
from .scene import Array, PlacedJoint, Solid, length

WIDTH, MARGIN = 1000, 105  # SVG units; the margin holds the numbers, the scale and the axes
MOST_NUMBERS = 14  # that the margin has room for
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
