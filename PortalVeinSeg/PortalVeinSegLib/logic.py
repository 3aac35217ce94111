"""From a volume node to result nodes, by way of the worker. It needs no Qt and opens no dialog."""

import time
from typing import Any

import numpy as np
import slicer

from livervessels.ct.settings import PortalSettings
from livervessels.scene.inputs import roi_from_node, volume_from_node
from livervessels.scene.outputs import SceneResult, add_result
from livervessels.scene.views import centre_views
from livervessels.values.errors import InputError, WorkerError
from livervessels.worker.client import PortalJob
from livervessels.worker.requirements import REQUIREMENTS, missing_modules


class PortalRun:
    """A run in progress. The scene changes only in the `poll` that returns the result."""

    def __init__(
        self,
        volume: "slicer.vtkMRMLScalarVolumeNode",
        roi: "slicer.vtkMRMLMarkupsROINode | None",
        settings: PortalSettings,
    ) -> None:
        ct = volume_from_node(volume)
        self._volume, self._grid, self._voxels = volume, ct.grid, _voxel_stamp(volume)
        self._job = PortalJob(ct, settings, None if roi is None else roi_from_node(roi, volume))

    @property
    def progress(self) -> tuple[str, float]:
        """The stage's name, and the share of the stages that are done."""
        return self._job.stage, self._job.share

    def poll(self) -> SceneResult | None:
        """The result once it is ready, else None. Raises `InputError` or `WorkerError`."""
        if not self._is_volume_unchanged():
            self.cancel()
            raise InputError("The volume was changed or removed during the run.")
        result = self._job.poll()
        if result is None:
            return None
        nodes = add_result(
            self._volume, self._grid, "portal vein", result.segments, result.branches, result.report
        )
        centre_views(self._volume, result.hilum_lps)
        return nodes

    def cancel(self) -> None:
        self._job.cancel()

    def _is_volume_unchanged(self) -> bool:
        scene = self._volume.GetScene()
        return bool(
            scene is not None
            and scene.IsNodePresent(self._volume)
            and _voxel_stamp(self._volume) == self._voxels
            and np.array_equal(volume_from_node(self._volume).affine, self._grid.affine)
        )


def _voxel_stamp(volume: "slicer.vtkMRMLScalarVolumeNode") -> int | None:
    image = volume.GetImageData()
    scalars = None if image is None else image.GetPointData().GetScalars()
    return None if scalars is None else int(scalars.GetMTime())


class PortalLogic:
    def segment(
        self,
        volumeNode: "slicer.vtkMRMLScalarVolumeNode",
        roiNode: "slicer.vtkMRMLMarkupsROINode | None" = None,
        **settings: Any,
    ) -> SceneResult:
        """Segment the portal vein into new nodes, and wait. `settings` go to `PortalSettings`.

        Raises `InputError` for an input that cannot be used, and `WorkerError` for other failures.
        """
        run = self.start(volumeNode, roiNode, **settings)
        try:
            while (result := run.poll()) is None:
                time.sleep(0.01)
            return result
        finally:
            run.cancel()

    def start(
        self,
        volumeNode: "slicer.vtkMRMLScalarVolumeNode",
        roiNode: "slicer.vtkMRMLMarkupsROINode | None" = None,
        **settings: Any,
    ) -> PortalRun:
        """Like `segment`, but returns at once."""
        if missing := missing_modules():
            names = " and ".join(REQUIREMENTS[module] for module in missing)
            raise WorkerError(f"Click Segment PV once to install {names}.")
        return PortalRun(volumeNode, roiNode, PortalSettings(**settings))
