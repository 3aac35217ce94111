"""The files that Slicer opens as a segmentation and as curves."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from livervessels.values.errors import InputError
from livervessels.values.image_files import reading
from livervessels.values.planes import planes_of, write_gzip
from livervessels.values.segment import CURVE_COLOUR, Segment
from livervessels.values.tree import Branch
from livervessels.values.volume import Grid, Volume, check_shape

_MARKUPS_SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/Resources/"
    "Schema/markups-schema-v1.0.3.json#"
)


def write_segmentation(layers: list[list[Segment]], grid: Grid, path: Path) -> None:
    """Write a .seg.nrrd on `grid`. Segments that overlap must lie in different layers."""
    layered = len(layers) > 1
    vectors = ["({:.17g},{:.17g},{:.17g})".format(*column) for column in grid.affine[:3].T]
    lines = [
        "NRRD0004",
        "type: unsigned char",
        f"dimension: {3 + layered}",
        "space: left-posterior-superior",
        f"sizes: {f'{len(layers)} ' * layered}{' '.join(map(str, grid.shape[::-1]))}",
        f"space directions: {'none ' * layered}{' '.join(vectors[2::-1])}",
        f"kinds: {'vector ' * layered}domain domain domain",
        "encoding: gzip",
        f"space origin: {vectors[3]}",
        "Segmentation_MasterRepresentation:=Binary labelmap",
        "Segmentation_ContainedRepresentationNames:=Binary labelmap|",
        "Segmentation_ReferenceImageExtentOffset:=0 0 0",
    ]
    places = [(n, *pair) for n, layer in enumerate(layers) for pair in enumerate(layer, 1)]
    for number, (layer, label, segment) in enumerate(places):
        window = grid.window_of(segment.mask.grid)
        described = {
            "ID": segment.id,
            "Name": segment.name,
            "Color": " ".join(map(str, segment.colour)),
            "Layer": layer,
            "LabelValue": label,
            "Extent": " ".join(f"{part.start} {part.stop - 1}" for part in window[::-1]),
            "Tags": f"TerminologyEntry:{segment.terminology}|",
        }
        lines += [f"Segment{number}_{key}:={value}" for key, value in described.items()]
    with path.open("wb") as file:
        file.write("\n".join([*lines, "\n"]).encode())
        write_gzip(file, _label_planes(layers, grid))


def _label_planes(layers: list[list[Segment]], grid: Grid) -> Iterator[np.ndarray]:
    streams = [[planes_of(segment.mask, grid) for segment in layer] for layer in layers]
    filled = [grid.window_of(segment.mask.grid)[0] for layer in layers for segment in layer]
    empty = np.zeros((*grid.shape[1:], len(layers)), np.uint8)
    for k in range(grid.shape[0]):
        masks = [[next(stream) for stream in layer] for layer in streams]
        if not any(part.start <= k < part.stop for part in filled):
            yield empty
            continue
        plane = np.empty_like(empty)
        for number, layer in enumerate(masks):
            plane[..., number] = sum(mask * np.uint8(n) for n, mask in enumerate(layer, 1))
        yield plane


def read_segmentation(path: Path) -> dict[tuple[str, str], Volume]:
    """The masks of a .seg.nrrd, by each segment's ID and name."""
    import SimpleITK as sitk

    from livervessels.values.itk import affine_of, itk_reader

    with reading(path):
        reader = itk_reader(path)
        check_shape(reader.GetSize())
        image = reader.Execute()
        labels = sitk.GetArrayViewFromImage(image).reshape(*reader.GetSize()[::-1], -1)
        fields = {key: reader.GetMetaData(key) for key in reader.GetMetaDataKeys()}
        masks: dict[tuple[str, str], Volume] = {}
        while f"{(stem := f'Segment{len(masks)}_')}ID" in fields:
            # Files from before layers have one a segment.
            layer = labels[..., int(fields.get(f"{stem}Layer", len(masks)))]
            mask = Volume(layer == int(fields.get(f"{stem}LabelValue", 1)), affine_of(image))
            masks[fields[f"{stem}ID"], fields.get(f"{stem}Name", "")] = mask
    if not masks:
        raise InputError(f"{path.name} names no segments.")
    return masks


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
