"""An asset from the front, the side and above, with its faults marked and numbered."""

import itertools
import math
from collections.abc import Container, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...model.checks import AssetReport, Check
from ...model.mechanism import SHAPES
from ...model.parts import WORLD
from ...text import count, printable
from ..faults import Fault, failure_of, faults_of
from . import badge, escaped
from .marks import Mark, Marker
from .scene import PIECES, Array, PlacedJoint, Scene, centre_of, size_of
from .views import CAMERAS, MARGIN, MOST_NUMBERS, WIDTH, Content, View

FACTS = (*SHAPES, PIECES.name)
DRAW_ALL_UP_TO = 20  # assets in a run; a larger run draws only those that fail
MOST_ASSETS = 200  # that are drawn in one run
_MOST_PICTURES = 4  # of one asset
_MOST_BODIES, _MOST_SHAPES = 300, 500  # in one picture
_LOWEST, _TALLEST = 520, 900  # a view's height, in SVG units


class Picture(NamedTuple):
    """Plain values, which xdist can carry from a worker."""

    html: str  # a <figure>, which needs the page's styles and symbols
    numbers: Mapping[str, int]  # of its marks, by test. They run on through an asset's pictures.


class _Plan(NamedTuple):
    """What one picture shows."""

    scene: Scene
    marked: Sequence[tuple[Fault, Mark]]
    unmarked: int = 0  # faults that lie in no one place


@np.errstate(all="ignore")  # what turns out not to be finite is left out
def pictures_of(report: AssetReport, unmarked: Container[str] = ()) -> list[Picture]:
    """Draw the authored selection, and each other one that fails.

    `unmarked` names the failed checks that the page won't show as failures, such as known ones.
    """
    plans = list(itertools.islice(_plans(report, unmarked), _MOST_PICTURES + 1))
    pictures: list[Picture] = []
    for plan in plans[:_MOST_PICTURES]:
        is_cut_off = len(pictures) + 1 == _MOST_PICTURES < len(plans)
        notes = ["Further pictures of this asset are left out."] if is_cut_off else []
        last_number = max((n for each in pictures for n in each.numbers.values()), default=0)
        pictures.append(_picture(plan, last_number + 1, notes))
    return pictures


def _plans(report: AssetReport, unmarked: Container[str]) -> Iterator[_Plan]:
    for selection in report.selections:
        failed: dict[str, Check] = {
            printable(check.id.name): check
            for check in (selection.load, *selection.checks_to_test)
            if check.verdict == "fail" and check.id.name not in unmarked
        }
        stage = selection.stage
        if not stage.readable or (stage.selection and not failed):
            continue
        scene = Scene(stage)
        if not (scene.poses or scene.solids):
            continue
        marker = Marker(scene)
        faults = faults_of(failure_of(report.asset, c, report.locator, "") for c in failed.values())
        marks = [marker.mark([failed[each.test] for each in fault.failures]) for fault in faults]
        marked = [(fault, mark) for fault, mark in zip(faults, marks, strict=True) if mark]
        # Two end poses in one picture could not be told apart, so each gets its own.
        still = [(fault, mark) for fault, mark in marked if not mark.is_end_pose]
        if still or not marked:
            yield _Plan(scene, still, len(faults) - len(marked))
        yield from (_Plan(scene, [(fault, mark)]) for fault, mark in marked if mark.is_end_pose)


def _picture(plan: _Plan, first_number: int, notes: list[str]) -> Picture:
    scene, marked = plan.scene, dict(enumerate(plan.marked, start=first_number))
    numbered = dict(list(marked.items())[:MOST_NUMBERS])
    if more := len(marked) - len(numbered):
        notes.append(f"{count(more, 'more fault is', 'more faults are')} marked without a number.")
    if plan.unmarked:
        notes.append(f"{count(plan.unmarked, 'fault has', 'faults have')} no place to mark.")
    content = _content(scene, {number: mark for number, (_, mark) in marked.items()}, notes)
    views = _views(scene, content)
    if scene.is_partial:
        notes.append("The stage is too large to draw whole, so some of its shapes are left out.")
    if scene.has_unplaced:
        notes.append("Left out: bodies or joint frames whose place is not a finite number.")
    tag = scene.tag
    heading = f'<p class="variant">With the variants <code>{escaped(tag)}</code></p>' if tag else ""
    legend = "".join(_legend_entry(number, *pair) for number, pair in numbered.items())
    moving = sum(placed.joint.kind != "fixed" for placed in scene.joints.values())
    totals = f"{count(len(scene.poses), 'body', 'bodies')}, {count(moving, 'moving joint')}."
    html = (
        f'<figure>{heading}<div class="views">{"".join(v.svg(content) for v in views)}</div>'
        f'<figcaption><ul class="legend">{legend}</ul>'
        f'<p class="note">{" ".join([totals, *notes])}</p></figcaption></figure>'
    )
    return Picture(html, {f.test: n for n, (fault, _) in numbered.items() for f in fault.failures})


def _legend_entry(number: int, fault: Fault, mark: Mark) -> str:
    words = mark.words
    if mark.arrow and mark.arrow.is_shortened:
        words += " The dotted arrow is shortened to fit."
    return (
        f"<li>{badge(number)}<p><code>{escaped(fault.first.rule)}</code> {escaped(words)}</p></li>"
    )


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
