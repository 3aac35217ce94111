"""Writing the files that Slicer opens as a segmentation and as curves."""

import json
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from livervessels.values.itk import place, write_itk
from livervessels.values.segment import CURVE_COLOUR, Segment
from livervessels.values.tree import Branch
from livervessels.values.volume import Grid

_MARKUPS_SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/Resources/"
    "Schema/markups-schema-v1.0.3.json#"
)


def write_segmentation(segments: list[Segment], grid: Grid, path: Path) -> None:
    """Write a .seg.nrrd on `grid`. A segment that overlaps an earlier one starts a new layer."""
    layers: list[np.ndarray] = []
    fields = {
        "Segmentation_MasterRepresentation": "Binary labelmap",
        "Segmentation_ContainedRepresentationNames": "Binary labelmap|",
        "Segmentation_ReferenceImageExtentOffset": "0 0 0",
    }
    for number, segment in enumerate(segments):
        window, mask = grid.window_of(segment.mask.grid), segment.mask.array > 0
        if not layers or np.logical_and(layers[-1][window], mask).any():
            layers.append(np.zeros(grid.shape, np.uint8))
            label = 0
        label += 1
        np.copyto(layers[-1][window], label, where=mask)
        described = {
            "ID": segment.id,
            "Name": segment.name,
            "Color": " ".join(map(str, segment.colour)),
            "Layer": len(layers) - 1,
            "LabelValue": label,
            "Extent": " ".join(f"{part.start} {part.stop - 1}" for part in window[::-1]),
            "Tags": f"TerminologyEntry:{segment.terminology}|",
        }
        fields |= {f"Segment{number}_{key}": str(value) for key, value in described.items()}
    layered = len(layers) > 1
    image = sitk.GetImageFromArray(np.stack(layers, -1) if layered else layers[0], layered)
    place(image, grid.affine)
    for key, value in fields.items():
        image.SetMetaData(key, value)
    write_itk(image, path)


def write_curves(branches: list[Branch], path: Path) -> None:
    """Write a .mrk.json with one curve a branch, and a radius at each control point."""
    curves = [
        {
            "type": "Curve",
            "name": branch.name,
            "coordinateSystem": "LPS",
            "coordinateUnits": "mm",
            "controlPoints": [
                {"label": "", "position": point} for point in branch.points_lps.round(4).tolist()
            ],
            "measurements": [
                {
                    "name": "Radius",
                    "enabled": True,
                    "units": "mm",
                    "controlPointValues": branch.radii_mm.round(2).tolist(),
                }
            ],
            "display": {"selectedColor": CURVE_COLOUR, "propertiesLabelVisibility": False},
        }
        for branch in branches
    ]
    path.write_text(json.dumps({"@schema": _MARKUPS_SCHEMA, "markups": curves}, indent=1), "utf-8")
