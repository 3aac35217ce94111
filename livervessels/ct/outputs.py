"""The files of a CT run."""

import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from livervessels.ct.preview import render_preview
from livervessels.ct.result import OUTPUTS, PortalResult
from livervessels.methods.masks import grown, tight
from livervessels.values.atomic import check_free, replacing_all
from livervessels.values.image_files import write_nifti
from livervessels.values.slicer_files import write_curves, write_segmentation
from livervessels.values.volume import Volume

TRACT_MARGIN_MM = 15.0


def write_outputs(ct: Volume, result: PortalResult, folder: Path, overwrite: bool = False) -> None:
    """Write all of `OUTPUTS` into `folder`, or none if one fails."""
    if not overwrite:
        check_free(folder, OUTPUTS)
    grid = ct.grid
    tract = grown(tight(result.vein), TRACT_MARGIN_MM, grid)
    writers: list[Callable[[Path], object]] = [
        lambda path: write_segmentation(result.segments, grid, path),
        lambda path: render_preview(ct, result).save(path, compress_level=2),
        lambda path: write_nifti(tract.padded_to(grid), path),
        lambda path: write_nifti(result.tree.padded_to(grid), path),
        lambda path: write_nifti(result.vein.padded_to(grid), path),
        lambda path: write_curves(result.branches, path),
        lambda path: path.write_text(json.dumps(result.report, indent=1), "utf-8"),
    ]
    # Compression releases the interpreter lock; two threads keep memory low.
    with replacing_all(folder, OUTPUTS) as drafts, ThreadPoolExecutor(2) as threads:
        list(threads.map(lambda write, path: write(path), writers, drafts))
