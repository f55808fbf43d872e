"""One file to one Scan: the authored selection, then the variants."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from pxr import Ar, Tf, Usd

from ..files import relative
from ..model.facts import Problem, Scan, Stage, unreadable
from ..model.request import Inputs, Request, ScanOptions
from .facts import read_stage
from .facts.search import TooMany
from .facts.shapes import Shapes
from .facts.view import StageView
from .loading import variants
from .loading.composition import composition_problems, left_out
from .loading.damage import RESTORE
from .loading.layers import Layers, file_of
from .loading.looks import Looks
from .loading.misspellings import misspelt_bodies
from .loading.opening import Refused, caught_diagnostics, open_stage
from .loading.parts import PartRules, Parts
from .loading.portability import unportable_paths
from .loading.trials import TooManySelections, Trial, Trials
from .loading.usd_errors import brief, usd_says


def scan_file(
    path: str, options: ScanOptions, request: Request, part_rules: PartRules
) -> tuple[Scan, Inputs | None]:
    """Return the facts, and what they depend on if that can be tracked."""
    layers = Layers(path, options)
    parts = Parts(layers, part_rules)
    with caught_diagnostics() as diagnostics:
        try:
            stage, problems = open_stage(path, options, layers.survey(path))
            reader = _StageReader(stage, layers, options, request, diagnostics, parts)
            scan = reader.read_all(problems)
        except Refused as refusal:
            scan = unreadable(*refusal.args)
        except (Tf.ErrorException, UnicodeDecodeError) as error:
            return unreadable(_late_problem(error, relative(path, options.root), options)), None
    tracker = layers.inputs
    scan = scan._replace(input_files=sorted(relative(f, options.root) for f in tracker.files))
    inputs = Inputs(tracker.files, ownership=parts.asked_about, relocatable=tracker.is_relocatable)
    return scan, inputs if tracker.is_complete else None


def _late_problem(error: Exception, file: str, options: ScanOptions) -> Problem:
    """Binary layers are read lazily, so damage can show at any time."""
    said = f"(USD says: {brief(usd_says(error), options.root)})"
    if isinstance(error, UnicodeDecodeError) or "crate" in ascii(error.args).lower():
        return Problem(file, f"or a file that it uses is damaged {said}", RESTORE)
    return Problem(file, f"has something that USD can't read {said}", "Correct what USD names.")


def _with_true_causes(damage: Iterable[Problem], errors: Iterable[Problem]) -> list[Problem]:
    """USD may read a damaged layer as empty, and then complain only of what it lacks."""
    damaged, others = {problem.file: problem for problem in damage}, []
    for error in errors:
        if cause := damaged.get(error.file):
            damaged[error.file] = cause._replace(prims=[*cause.prims, *error.prims])
        else:
            others.append(error)
    return [*damaged.values(), *others]


def scan_stage(stage: Usd.Stage, options: ScanOptions, request: Request) -> tuple[str, Scan]:
    """Read somebody else's stage as it is. Also return the name of its root layer."""
    if not isinstance(stage, Usd.Stage):
        raise TypeError(f"expected a path or a Usd.Stage, got {stage!r}")
    layers = Layers(file_of(stage.GetRootLayer()), options)
    name, request = layers.name(stage.GetRootLayer()), request._replace(variants="none")
    with caught_diagnostics() as diagnostics:
        reader = _StageReader(stage, layers, options, request, diagnostics, parts=None)
        return name, reader.read_all(list(left_out(stage, name)))


class _StageReader:
    def __init__(
        self,
        stage: Usd.Stage,
        layers: Layers,
        options: ScanOptions,
        request: Request,
        diagnostics: Any,
        parts: Parts | None,
    ) -> None:
        """Without `parts`, the stage is somebody else's: it is read as it is, and not edited."""
        self._stage, self._layers, self._parts = stage, layers, parts
        self._options, self._request, self._diagnostics = options, request, diagnostics
        self._shapes = Shapes()
        self._file = layers.name(stage.GetRootLayer())

    def read_all(self, opening_problems: list[Problem]) -> Scan:
        authored, sets = self._read()
        problems = [p for p in opening_problems if p not in authored.problems]
        problems += authored.problems
        trials = Trials(self._request, self._options.max_variants)
        try:
            tried = self._try_variants(trials, authored, sets)
        except TooManySelections:
            cause = f"has more than {self._options.max_variants:,} variant selections to try"
            cure = (
                "Raise usdphysics_max_variants, or try fewer with usdphysics_skip_variants or "
                "usdphysics_variants."
            )
            return Scan(authored._replace(problems=[*problems, Problem(self._file, cause, cure)]))
        return Scan(
            authored=authored._replace(problems=problems),
            variants=sorted(tried, key=lambda stage: "+".join(stage.selection)),
            skipped_choices=sorted(trials.skipped),
            layers=sorted(self._layers.composed),
            unsaved_layers=sorted(self._layers.unsaved),
            parts=sorted(self._parts.composed) if self._parts else (),
        )

    def _try_variants(
        self, trials: Trials, authored: Stage, sets: list[variants.VariantSet]
    ) -> list[Stage]:
        current, tried = Trial(), []
        trials.follow_up(current, sets)
        looks = Looks(self._stage, {end.target for joint in authored.joints for end in joint.ends})
        for trial in trials.take(looks.is_only_a_look, sets):
            tried.append(Stage(trial.choices, is_combination=trial.is_combination, is_look=True))
        while trials.waiting:
            previous, current = current, trials.waiting.popleft()
            variants.select(self._stage, previous.choices, current.choices)
            if current.is_combination and not variants.are_in_effect(self._stage, current.choices):
                continue
            facts, sets = self._read()
            tried.append(
                facts._replace(choices=current.choices, is_combination=current.is_combination)
            )
            trials.follow_up(current, sets)
        return tried

    def _read(self) -> tuple[Stage, list[variants.VariantSet]]:
        """Read the stage with the variants that are selected now."""
        stage, layers, limit = self._stage, self._layers, self._options.max_objects
        damage = layers.follow(stage, may_edit=bool(self._parts))
        with Ar.ResolverContextBinder(stage.GetPathResolverContext()):
            problems = _with_true_causes(damage, composition_problems(stage, layers))
            problems += unportable_paths(stage, layers) if self._parts else ()
        try:
            view = StageView(
                stage, layers, self._shapes, self._diagnostics, limit, may_edit=bool(self._parts)
            )
            facts = read_stage(view, self._request.facts)
        except TooMany as error:
            cause = f"has {error.number:,} {error.what}, more than the limit of {limit:,}"
            problems.append(Problem(self._file, cause, "Raise usdphysics_max_objects."))
            return Stage(readable=False, problems=problems), []
        sets, warnings = self._find_sets() if layers.in_use.has_variants else ([], [])
        if layers.in_use.has_misspelling:
            warnings += misspelt_bodies(stage)
        if self._parts:
            self._parts.note(stage)
        self._diagnostics.TakeUncoalescedDiagnostics()  # or they pile up, selection by selection
        return facts._replace(problems=problems, warnings=warnings), sets

    def _find_sets(self) -> tuple[list[variants.VariantSet], list[str]]:
        stack, parts = set(self._stage.GetLayerStack()), self._parts
        # A selection may show as many sets as the limit allows, and reveal as many more.
        enough = 0 if self._request.variants == "none" else 2 * self._options.max_variants + 1
        return variants.find_sets(
            self._stage, lambda layer: layer in stack or bool(parts and parts.is_own(layer)), enough
        )
