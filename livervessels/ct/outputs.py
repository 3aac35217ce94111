"""The files of a CT run."""

from pathlib import Path

import numpy as np
from PIL import Image

from livervessels.ct.result import PortalResult, summarise
from livervessels.methods.preview import Framing, View, render_preview
from livervessels.values.nifti import write_nifti
from livervessels.values.result_files import Writers, write_result
from livervessels.values.slicer_files import write_segmentation
from livervessels.values.volume import Box, Volume

_LEFT, _BACK, _UP = np.eye(3)
_VIEWS = [
    View("Axial", "From below", _LEFT, _BACK, "R", "A"),
    View("Coronal", "From the front", _LEFT, -_UP, "R", "S"),
    View("Sagittal", "From the left", _BACK, -_UP, "A", "S"),
]


def write_outputs(ct: Volume, result: PortalResult, folder: Path, overwrite: bool = False) -> None:
    """Write all of `OUTPUTS` into `folder`, or none if one fails."""
    grid = ct.grid
    layers = [[segment] for segment in result.segments]
    writers: Writers = {
        "segmentation.seg.nrrd": lambda path: write_segmentation(layers, grid, path),
        "preview.png": lambda path: preview(ct, result).save(path, compress_level=2),
        "chbt.nii.gz": lambda path: write_nifti(result.tract, path, grid),
        "portal_tree.nii.gz": lambda path: write_nifti(result.tree, path, grid),
        "portal_vein.nii.gz": lambda path: write_nifti(result.vein, path, grid),
    }
    write_result(folder, writers, result.branches, result.report, overwrite)


def preview(ct: Volume, result: PortalResult) -> Image.Image:
    centre = Box.around(result.vein.points_lps()).centre
    framing = Framing(_VIEWS, centre, np.array(result.focus_lps), 200, (-100, 300))
    caption = f"{summarise(result.report)} Blue: SBRT extent. Pale: the rest. Yellow: centerlines."
    warnings = result.report["warnings"]
    return render_preview(ct, framing, result.segments, result.branches, caption, warnings)
