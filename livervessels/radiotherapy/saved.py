"""A CT result as `livervessels portal` saved it, or as the user corrected those files since."""

import json
from pathlib import Path

import numpy as np

from livervessels.ct.extent import tract_of
from livervessels.ct.result import STYLES, TRACT, TREE, VEIN, check_margin
from livervessels.methods.sampling import moved_onto
from livervessels.radiotherapy.handover import Handover
from livervessels.values.cropping import tight
from livervessels.values.errors import InputError
from livervessels.values.image_files import read_volume, reading
from livervessels.values.segment import styled
from livervessels.values.slicer_files import read_segmentation


def read_result(path: Path, margin_mm: float) -> Handover:
    """`path` is a result's folder or its .seg.nrrd. The tract is grown anew from the vein."""
    check_margin(margin_mm)
    file = path / "segmentation.seg.nrrd" if path.is_dir() else path
    masks = {
        name: mask for (name, _), mask in read_segmentation(file).items() if name in (VEIN, TREE)
    }
    if VEIN not in masks:
        raise InputError(f"{file.name} has no segment with the ID {VEIN}.")
    scan, report = masks[VEIN].grid, {}
    if path.is_dir():
        vein = read_volume(path / f"{VEIN}.nii.gz")
        scan = vein.grid  # Slicer may crop the segmentation when it saves it.
        masks = {name: moved_onto(tight(mask), scan) for name, mask in masks.items()}
        if not np.array_equal(masks[VEIN].padded_to(scan).array, vein.array > 0):
            raise InputError(
                f"{VEIN}.nii.gz and {file.name} differ, so one was corrected: name the corrected "
                ".seg.nrrd itself, not its folder."
            )
        with reading(path / "report.json"):
            report = json.loads((path / "report.json").read_bytes())
    # A tract may reach past a cropped file, so a bare file's grid is given room.
    room = scan if report else scan.around(masks[VEIN].grid.bounds.grown(margin_mm))
    masks = {name: tight(mask) for name, mask in masks.items()}
    masks[TRACT] = tract_of(masks[VEIN], margin_mm, room)
    return Handover(styled(STYLES, masks), report.get("branches", []), scan, corrected=not report)
