"""From a volume node to result nodes, by way of the worker. It needs no Qt and opens no dialog."""

from typing import Any

import slicer

from livervessels.ct.result import PortalResult
from livervessels.ct.settings import PortalSettings
from livervessels.scene.inputs import roi_from_node, volume_from_node, watch
from livervessels.scene.outputs import SceneResult, add_result
from livervessels.scene.views import centre_views
from livervessels.worker.client import Job
from livervessels.worker.requirements import require_packages
from livervessels.worker.scene_run import SceneRun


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
        return self.start(volumeNode, roiNode, **settings).wait()

    def start(
        self,
        volumeNode: "slicer.vtkMRMLScalarVolumeNode",
        roiNode: "slicer.vtkMRMLMarkupsROINode | None" = None,
        **settings: Any,
    ) -> SceneRun:
        """Like `segment`, but returns at once."""
        require_packages("Segment PV")
        ct = volume_from_node(volumeNode, "a CT volume")
        roi = None if roiNode is None else roi_from_node(roiNode, volumeNode)

        def add(result: PortalResult) -> SceneResult:
            nodes = add_result(
                volumeNode, "portal vein", result.segments, result.branches, result.report
            )
            centre_views(volumeNode, result.focus_lps)
            return nodes

        return SceneRun(Job("portal", ct, PortalSettings(**settings), roi), watch(volumeNode), add)
