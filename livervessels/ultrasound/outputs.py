"""The files of an ultrasound run."""

from pathlib import Path

import numpy as np
from PIL import Image

from livervessels.methods.outline import mask_on_grid
from livervessels.methods.preview import Framing, View, render_preview
from livervessels.ultrasound.result import (
    COMPOUNDED,
    PARENCHYMA,
    STYLES,
    UltrasoundResult,
    summarise,
)
from livervessels.values.image_files import write_volume
from livervessels.values.nifti import write_nifti
from livervessels.values.result_files import Writers, write_result
from livervessels.values.segment import styled
from livervessels.values.slicer_files import write_segmentation
from livervessels.values.sweep import Sweep
from livervessels.values.volume import Grid, Volume


def write_outputs(
    source: Volume | Sweep, result: UltrasoundResult, folder: Path, overwrite: bool = False
) -> None:
    """Write all of `OUTPUTS` into `folder`, and a sweep's volume; or nothing if one fails."""
    volume = result.compounded or source
    assert isinstance(volume, Volume)
    vessels = result.vessels.padded_to(volume.grid)
    liver = mask_on_grid(result.liver, volume.grid)
    np.copyto(liver.array, False, where=vessels.array > 0)
    segments = result.vessel_segments + styled(STYLES, {PARENCHYMA: liver})
    writers: Writers = {
        "segmentation.seg.nrrd": lambda path: write_segmentation([segments], volume.grid, path),
        "preview.png": lambda path: _preview(volume, result).save(path, compress_level=2),
        "vessels.nii.gz": lambda path: write_nifti(vessels, path),
        "liver.nii.gz": lambda path: write_nifti(liver, path),
    }
    if result.compounded:
        writers[COMPOUNDED] = lambda path: write_volume(volume, path)
    write_result(folder, writers, result.branches, result.report, overwrite)


def _preview(volume: Volume, result: UltrasoundResult) -> Image.Image:
    liver = result.liver.grid
    across, beam, along = (liver.affine[:3, :3] / liver.spacing_mm).T
    views = [
        View("Along the beam", "From the front", along, beam),
        View("Along the beam, turned", "From the side", across, beam),
        View("Across the beam", "From the probe", along, across),
    ]
    glimpse = volume.array[::4, ::4, ::4]
    low, high = np.percentile(glimpse[np.isfinite(glimpse)], [0, 99.8])
    points = np.vstack([liver.corners_lps, *(branch.points_lps for branch in result.branches)])
    shown = Grid.turned(points, [across, beam, along], 1.0, 8)
    framing = Framing(
        views, shown.bounds.centre, np.array(result.focus_lps), max(shown.shape), (low, high)
    )
    caption = (
        f"{summarise(result.report)} Blue: portal. Pink: hepatic. Yellow: centerlines. "
        f"{result.report['provenance'] or ''}"
    )
    warnings = result.report["warnings"]
    return render_preview(
        volume, framing, result.vessel_segments, result.branches, caption, warnings
    )
