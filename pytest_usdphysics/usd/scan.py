"""Scanning one file: the facts of its authored variant selection, then those of the others."""

from collections.abc import Iterable
from typing import Any

from pxr import Ar, Tf, Usd

from ..files import relative
from ..model.request import Inputs, Request, ScanOptions
from ..model.stage import Problem, Scan, Stage, unreadable
from ..text import option
from .loading import lost_physics, variants
from .loading.composition import composition_problems, left_out, unportable_paths
from .loading.cosmetic_variants import CosmeticVariants
from .loading.damage import RESTORE, brief, usd_says
from .loading.layers import Layers, PartRules, Parts, file_of
from .loading.opening import Refused, caught_diagnostics, open_stage, with_prototypes
from .loading.variants import Selection, SelectionQueue, TooManySelections
from .mechanism import read_stage
from .shapes import Shapes
from .view import StageView
from .walking import TooMany


def scan_file(
    path: str, options: ScanOptions, request: Request, part_rules: PartRules
) -> tuple[Scan, Inputs | None]:
    """Return the facts, and what they depend on if that can be tracked."""
    layers = Layers(path, options)
    parts = Parts(layers, part_rules)
    with caught_diagnostics() as diagnostics:
        try:
            stage, problems = open_stage(path, options, layers.hints_of(path))
            reader = _StageReader(stage, layers, options, request, diagnostics, parts)
            scan = reader.read_all(problems)
        except Refused as refusal:
            scan = unreadable(*refusal.args)
        except (Tf.ErrorException, UnicodeDecodeError) as error:
            return unreadable(_late_problem(error, relative(path, options.root), options)), None
    tracker = layers.inputs
    scan = scan._replace(input_files=sorted(relative(f, options.root) for f in tracker.files))
    inputs = Inputs(
        tracker.files, ownership=parts.owners_consulted, relocatable=tracker.is_relocatable
    )
    return scan, inputs if tracker.is_complete else None


def _late_problem(error: Exception, file: str, options: ScanOptions) -> Problem:
    """Binary layers are read lazily, so damage can show at any time."""
    said = f"(USD says: {brief(usd_says(error), options.root)})"
    if isinstance(error, UnicodeDecodeError) or "crate" in ascii(error.args).lower():
        return Problem(file, f"or a file that it uses is damaged {said}", RESTORE)
    return Problem(file, f"has something that USD can't read {said}", "Correct what USD names.")


def _with_true_causes(damage: Iterable[Problem], errors: Iterable[Problem]) -> list[Problem]:
    """Report damage in place of its symptoms: USD may read a damaged layer as an empty one."""
    damaged, others = {problem.file: problem for problem in damage}, []
    for error in errors:
        if cause := damaged.get(error.file):
            damaged[error.file] = cause._replace(prims=[*cause.prims, *error.prims])
        else:
            others.append(error)
    return [*damaged.values(), *others]


def scan_stage(stage: Usd.Stage, options: ScanOptions, request: Request) -> tuple[str, Scan]:
    """Read a stage of the user's, without editing it. Also return the name of its root layer."""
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
        """`parts` is None for a stage of the user's, which is read as it is and never edited."""
        self._stage, self._layers, self._parts = stage, layers, parts
        self._options, self._request, self._diagnostics = options, request, diagnostics
        self._may_edit = parts is not None
        self._shapes = Shapes()
        self._file = layers.name(stage.GetRootLayer())

    def read_all(self, opening_problems: list[Problem]) -> Scan:
        authored, sets = self._read(is_authored=True)
        problems = [p for p in opening_problems if p not in authored.problems]
        problems += authored.problems
        queue = SelectionQueue(self._request, self._options.max_variants)
        try:
            tried = self._read_variants(queue, authored, sets)
        except TooManySelections:
            cause = f"has more than {self._options.max_variants:,} variant selections to try"
            keys = "max_variants", "skip_variants", "variants"
            most, skip, mode = (option(self._options.front_end, key) for key in keys)
            cure = f"Raise {most}, or try fewer with {skip} or {mode}."
            return Scan(authored._replace(problems=[*problems, Problem(self._file, cause, cure)]))
        if self._request.only_pairs:
            authored, *tried = (stage.only_counted_if_flat() for stage in (authored, *tried))
        return Scan(
            authored=authored._replace(problems=problems),
            variants=sorted(tried, key=lambda stage: "+".join(stage.selection)),
            skipped_choices=sorted(queue.skipped),
            layers=sorted(self._layers.composed),
            unsaved_layers=sorted(self._layers.unsaved),
            parts=sorted(self._parts.composed) if self._parts else (),
        )

    def _read_variants(
        self, queue: SelectionQueue, authored: Stage, sets: list[variants.VariantSet]
    ) -> list[Stage]:
        previous = Selection()
        queue.add_successors(previous, sets)
        if not sets:
            return []
        joints = authored.mechanism.joints.values()
        joint_targets = {end.target for joint in joints for end in joint.ends}
        is_cosmetic = CosmeticVariants(self._stage, joint_targets).is_cosmetic
        stages = [
            Stage(selection.choices, is_combination=selection.is_combination, is_cosmetic=True)
            for selection in queue.take_cosmetic(is_cosmetic, sets)
        ]
        for selection in queue:
            choices, is_combination = selection.choices, selection.is_combination
            variants.select(self._stage, previous.choices, choices)
            previous = selection
            if is_combination and not variants.are_in_effect(self._stage, choices):
                continue
            facts, sets = self._read()
            stages.append(facts._replace(choices=choices, is_combination=is_combination))
            queue.add_successors(selection, sets)
        return stages

    def _read(self, *, is_authored: bool = False) -> tuple[Stage, list[variants.VariantSet]]:
        """Read the stage with the variants that are selected now."""
        stage, layers, limit = self._stage, self._layers, self._options.max_objects
        damage = layers.update(stage, may_edit=self._may_edit)
        with Ar.ResolverContextBinder(stage.GetPathResolverContext()):
            problems = _with_true_causes(damage, composition_problems(stage, layers))
            problems += unportable_paths(stage, layers) if self._may_edit else ()
        if layers.hints.may_have_instancers:
            stage = with_prototypes(stage)
        try:
            view = StageView(
                stage, layers, self._shapes, self._diagnostics, limit, may_edit=self._may_edit
            )
            facts = read_stage(view, self._request.facts)
        except TooMany as error:
            cause = f"has {error.number:,} {error.what}, more than the limit of {limit:,}"
            cure = f"Raise {option(self._options.front_end, 'max_objects')}."
            problems.append(Problem(self._file, cause, cure))
            return Stage(readable=False, problems=problems), []
        sets, prims_with_sets = self._find_sets(stage)
        is_whole = all(problem.only_warns for problem in problems)
        if is_authored and not facts.mechanism.bodies:
            problems += lost_physics.dead_default_prim(stage, layers, is_whole)
        problems += lost_physics.unknown_selections(prims_with_sets, layers, problems[:])
        if layers.hints.may_misspell_schemas:
            problems += lost_physics.misspelt_schemas(stage, layers)
        unknown = (
            j.path
            for j in facts.mechanism.joints.values()
            if j.kind == "unknown" and j.state == "enabled"
        )
        problems += lost_physics.misspelt_joints(map(stage.GetPrimAtPath, unknown), layers)
        problems += lost_physics.schemas_as_types(view)
        if self._parts:
            self._parts.update(stage)
        self._diagnostics.TakeUncoalescedDiagnostics()  # empties the list, which would only grow
        return facts._replace(problems=problems), sets

    def _find_sets(self, stage: Usd.Stage) -> tuple[list[variants.VariantSet], list[Usd.Prim]]:
        if not self._layers.hints.may_have_variants:
            return [], []
        stack, parts = set(stage.GetLayerStack()), self._parts
        # Stop at twice the limit: up to half of the sets found may have been tried already.
        enough = 0 if self._request.variants == "none" else 2 * self._options.max_variants + 1
        return variants.find_sets(
            stage, lambda layer: layer in stack or bool(parts and parts.is_own(layer)), enough
        )
