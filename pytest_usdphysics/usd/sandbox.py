"""The stage that users' own tests share. Edits reach neither the next test nor the disk."""

from collections.abc import Sequence
from typing import Any

from pxr import Ar, Sdf, Tf, Usd

from ..model.request import ScanOptions
from ..model.stage import Choice
from .loading import variants
from .loading.opening import caught_diagnostics, in_folder_of, open_sound_stage


class Sandbox:
    def __init__(self, path: str, options: ScanOptions) -> None:
        self.path = path
        # These may be out of date, if an earlier run in this process has left them open.
        already_open = set(Sdf.Layer.GetLoadedLayers())
        with in_folder_of(path), caught_diagnostics():
            self.stage = open_sound_stage(path, options)
            for layer in already_open.intersection(self.stage.GetUsedLayers()):
                if layer and not layer.anonymous:
                    # By force, since on Windows USD misses a change within the same second.
                    layer.Reload(True)
        self._could_save: dict[Sdf.Layer, bool] = {}
        self._protect()
        # A variant or a reference that a test adds brings in further layers.
        self._listener = Tf.Notice.Register(
            Usd.Notice.StageContentsChanged, self._protect, self.stage
        )
        self.reset()

    def select(self, choices: Sequence[Choice]) -> None:
        """Choose variants, until the next reset."""
        if choices:
            with in_folder_of(self.path), caught_diagnostics():
                variants.select(self.stage, (), choices)

    def reset(self) -> None:
        """Undo whatever a test did to the stage."""
        stage, session = self.stage, self.stage.GetSessionLayer()
        with in_folder_of(self.path), caught_diagnostics():
            if not session.empty or session.pseudoRoot.ListInfoKeys():
                session.Clear()
            for layer in list(self._could_save):
                layer.SetPermissionToEdit(True)
                if layer.dirty:
                    layer.Reload(True)
            stage.MuteAndUnmuteLayers([], stage.GetMutedLayers())
            if stage.GetPopulationMask() != Usd.StagePopulationMask.All():
                stage.SetPopulationMask(Usd.StagePopulationMask.All())
            if stage.GetLoadRules() != Usd.StageLoadRules.LoadAll():
                stage.SetLoadRules(Usd.StageLoadRules.LoadAll())
            stage.SetInterpolationType(Usd.InterpolationTypeLinear)
            stage.SetEditTarget(session)

    def close(self) -> None:
        """Layers are shared by the whole process, so hand them back as they were."""
        self._listener.Revoke()
        for layer, could_save in self._could_save.items():
            layer.SetPermissionToSave(could_save)

    def _protect(self, *_notice: Any) -> None:
        for layer in self.stage.GetUsedLayers():
            if not layer.anonymous and layer not in self._could_save:
                # Open it again to keep it alive: the stage's handle expires if the stage drops it.
                with Ar.ResolverContextBinder(self.stage.GetPathResolverContext()):
                    owned = Sdf.Layer.FindOrOpen(layer.identifier)
                self._could_save[owned] = layer.permissionToSave
                layer.SetPermissionToSave(False)
