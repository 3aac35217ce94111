"""What the logic classes of both modules share. Nothing here opens a dialog."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, TypeAlias

import slicer

from livervessels.radiotherapy.handover import NO_DICOM, Handover
from livervessels.scene.correction import Correction, correction_of
from livervessels.scene.inputs import volume_from_node
from livervessels.scene.origin import dicom_files
from livervessels.scene.result import SceneResult, report_of
from livervessels.scene.segments import read_mask, segment_names
from livervessels.values.errors import InputError
from livervessels.values.segment import Style, styled
from livervessels.values.settings import Settings
from livervessels.worker.client import Job
from livervessels.worker.requirements import BATCHES, EXPORTING, require_packages
from livervessels.worker.scene_run import SceneRun

Result: TypeAlias = SceneResult | slicer.vtkMRMLSegmentationNode


class ModuleLogic:
    KIND: ClassVar[type[Settings]]
    STYLES: ClassVar[dict[str, Style]]
    FORMATS: ClassVar[tuple[str, ...]]

    def correct(self, result: Result) -> Correction:
        """The tools for a result, or for its segmentation node. See docs/correcting.md."""
        correction = correction_of(result)
        if not set(correction.ledger.drawing.masks) <= set(self.STYLES):
            raise InputError("This result is of the other module.")
        return correction

    def export(
        self,
        result: Result,
        folder: Path | str,
        formats: Sequence[str] = (),
        dicom: Path | str = "",
        series: int | str | None = None,
        overwrite: bool = False,
    ) -> list[Path]:
        """Write the corrected result, by default in every format, and wait.

        `dicom` is the scan's DICOM folder, needed only if the volume was not loaded from it.
        """
        return self.start_export(result, folder, formats, dicom, series, overwrite).wait()

    def start_export(
        self,
        result: Result,
        folder: Path | str,
        formats: Sequence[str] = (),
        dicom: Path | str = "",
        series: int | str | None = None,
        overwrite: bool = False,
    ) -> SceneRun[list[Path]]:
        require_packages(EXPORTING, "Export")
        correction, formats = self.correct(result), list(formats or self.FORMATS)
        if set(formats) - set(self.FORMATS):
            raise InputError(f"The formats are {', '.join(self.FORMATS)}.")
        drawing, report = correction.update(), report_of(correction.segmentation)
        present = segment_names(correction.segmentation)
        segments = styled(
            self.STYLES, {n: mask for n, mask in drawing.masks.items() if n in present}
        )
        handover = Handover(
            segments, report["branches"], correction.ledger.scan, "corrected" in report
        )
        if {"rtstruct", "seg"} & set(formats):
            files = (
                [str(Path(dicom).absolute())] if dicom else dicom_files(correction.ledger.volume)
            )
            if not files:
                raise InputError(NO_DICOM)
            handover = replace(
                handover, dicom=files, series=None if series is None else str(series)
            )
        target = Path(folder).absolute()
        job = Job("export", handover, str(target), formats, overwrite)
        return SceneRun(job, lambda: True, lambda names: [target / name for name in names])

    def save_training_case(self, result: Result, folder: Path | str) -> Path:
        """Add the volume and its corrected segments to `folder`, with no name or header field."""
        from livervessels.training.saved_cases import save_case

        correction = self.correct(result)
        masks, node = dict(correction.update().masks), correction.segmentation
        for name in (set(self.STYLES) - set(masks)) & set(segment_names(node)):
            masks[name] = read_mask(node, name, correction.ledger.scan)
        image = volume_from_node(correction.ledger.volume, "a volume", rgb_is_grey=True)
        return save_case(image, masks, Path(folder))

    def batch(
        self, source: Path | str, output: Path | str, overwrite: bool = False, **settings: Any
    ) -> list[dict[str, Any]]:
        """Like `livervessels batch`: files in, files out. Returns the rows of `summary.csv`."""
        from livervessels.batch.run import run_batch

        require_packages(BATCHES)
        return run_batch(Path(source), Path(output), self.KIND(**settings), overwrite=overwrite)
