"""From a volume node to result nodes, by way of the worker. It needs no Qt and opens no dialog."""

from pathlib import Path
from typing import Any

import slicer

from livervessels.ct.result import STYLES, TRACT, PortalResult
from livervessels.ct.settings import PortalSettings
from livervessels.radiotherapy.handover import FORMATS
from livervessels.scene.brought import add_brought, mask_over, veins_in
from livervessels.scene.inputs import roi_from_node, volume_from_node, watch
from livervessels.scene.origin import dicom_files
from livervessels.scene.outputs import add_result
from livervessels.scene.result import SceneResult
from livervessels.scene.views import centre_views
from livervessels.ultrasound.result import PORTAL
from livervessels.values.errors import InputError
from livervessels.values.progress import Steps
from livervessels.values.segment import styled
from livervessels.worker.client import Job
from livervessels.worker.module_logic import ModuleLogic, Result
from livervessels.worker.requirements import SEGMENTING, require_packages
from livervessels.worker.scene_run import SceneRun


class PortalLogic(ModuleLogic):
    KIND, STYLES, FORMATS = PortalSettings, STYLES, tuple(FORMATS)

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
    ) -> SceneRun[SceneResult]:
        """Like `segment`, but returns at once."""
        require_packages(SEGMENTING, "Segment PV")
        ct = volume_from_node(volumeNode, "a CT volume")
        roi = None if roiNode is None else roi_from_node(roiNode, volumeNode)
        job = Job("portal", ct, PortalSettings(**settings), roi)
        return SceneRun(
            job, watch(volumeNode), lambda result: add_portal_result(volumeNode, result)
        )

    def trace(
        self,
        segmentationNode: "slicer.vtkMRMLSegmentationNode",
        volumeNode: "slicer.vtkMRMLScalarVolumeNode",
        segment: str = "",
    ) -> SceneResult:
        """A new result from your own portal vein: one segment, or all that are named as it."""
        from livervessels.editing.brought import portal_drawing

        scan = volume_from_node(volumeNode, "the CT volume").grid
        kinds = veins_in(segmentationNode, segment)
        portal = [name for name, kind in kinds.items() if kind & PORTAL or segment]
        drawing, findings = portal_drawing(mask_over(segmentationNode, portal, volumeNode), scan)
        return add_brought(volumeNode, drawing, STYLES, findings)

    def check_dose(
        self,
        result: Result,
        dose: "slicer.vtkMRMLScalarVolumeNode | Path | str",
        fractions: int,
        dicom: Path | str = "",
    ) -> dict[str, Any]:
        """The content of `dose.json`, for a dose volume in Gy or the path of an RTDOSE.

        `dicom` is the CT's DICOM folder, needed only if the volume was not loaded from it.
        """
        from livervessels.radiotherapy.dose import check_dose
        from livervessels.radiotherapy.dose_files import read_dose
        from livervessels.radiotherapy.source import frame_of_reference
        from livervessels.scene.dose import dose_from_node

        if not dose:
            raise InputError("Choose a dose volume or an RTDOSE file.")
        correction = self.correct(result)
        drawing, ct = correction.update(), correction.ledger.volume
        files = [Path(dicom)] if dicom else list(map(Path, dicom_files(ct)))
        frame = frame_of_reference(files, None, correction.ledger.scan)
        given = (
            read_dose(Path(dose), frame)
            if isinstance(dose, Path | str)
            else dose_from_node(dose, ct, frame)
        )
        return check_dose(drawing.masks[TRACT], given, fractions, drawing.margin_mm)


def add_portal_result(
    volume: "slicer.vtkMRMLScalarVolumeNode", result: PortalResult
) -> Steps[SceneResult]:
    drawing = result.drawing
    segments = styled(STYLES, drawing.masks)
    nodes = yield from add_result(
        volume, "portal vein", segments, drawing, result.enhancement, result.report
    )
    centre_views(volume, result.focus_lps)
    return nodes
