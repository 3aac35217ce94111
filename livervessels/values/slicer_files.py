"""Writing the files that Slicer opens as a segmentation and as curves."""

import json
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from livervessels.values.itk import place
from livervessels.values.segment import CURVE_COLOUR, Segment
from livervessels.values.tree import Branch
from livervessels.values.volume import Grid

_MARKUPS_SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/Resources/"
    "Schema/markups-schema-v1.0.3.json#"
)


def write_segmentation(segments: list[Segment], grid: Grid, path: Path) -> None:
    """Write a .seg.nrrd on `grid`, with a layer for each segment so that they may overlap."""
    layers = np.zeros((*grid.shape, len(segments)), np.uint8)
    fields = {
        "Segmentation_MasterRepresentation": "Binary labelmap",
        "Segmentation_ContainedRepresentationNames": "Binary labelmap|",
        "Segmentation_ReferenceImageExtentOffset": "0 0 0",
    }
    for layer, segment in enumerate(segments):
        window = grid.window_of(segment.mask.grid)
        layers[window][..., layer] = segment.mask.array
        described = {
            "ID": segment.id,
            "Name": segment.name,
            "Color": " ".join(map(str, segment.colour)),
            "Layer": layer,
            "LabelValue": 1,
            "Extent": " ".join(f"{part.start} {part.stop - 1}" for part in window[::-1]),
            "Tags": f"TerminologyEntry:{segment.terminology}|",
        }
        fields |= {f"Segment{layer}_{key}": str(value) for key, value in described.items()}
    image = sitk.GetImageFromArray(layers, isVector=True)
    place(image, grid.affine)
    for key, value in fields.items():
        image.SetMetaData(key, value)
    sitk.WriteImage(image, path, useCompression=True, compressionLevel=1)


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
