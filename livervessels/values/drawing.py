"""All that a correction can change, as one value, and its stored form."""

from __future__ import annotations

import base64
import io
import json
import math
import zipfile
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from livervessels.values.errors import InputError
from livervessels.values.tree import Branch
from livervessels.values.volume import Grid, Volume

FORMAT = 1


@dataclass(frozen=True, eq=False)
class Drawing:
    """Masks are by segment ID, on parts of the scan's grid. Each branch names its segment."""

    masks: dict[str, Volume]
    branches: list[Branch]
    # Where the SBRT extent starts, and then where it ends. Ultrasound has none.
    ends_lps: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))
    margin_mm: float = 0.0
    # The voxels that the user decided by hand, in or out. Curves leave them alone.
    painted: dict[str, Volume] = field(default_factory=dict)

    def branches_of(self, segment: str) -> list[Branch]:
        return [branch for branch in self.branches if branch.segment == segment]


def pack_drawing(drawing: Drawing, scan: Grid) -> str:
    """Text for a node's attribute. Places are in voxels, so they survive hardening a transform."""
    header: dict[str, Any] = {
        "branches": [
            [b.name, b.parent, b.segment, scan.to_index(b.points_lps).tolist(), b.radii_mm.tolist()]
            for b in drawing.branches
        ],
        "ends": scan.to_index(drawing.ends_lps).tolist(),
        "margin_mm": drawing.margin_mm,
    }
    arrays = {}
    for group in ("masks", "painted"):
        header[group] = {}
        for name, mask in getattr(drawing, group).items():
            header[group][name] = [[at.start, at.stop] for at in scan.window_of(mask.grid)]
            arrays[f"{group}.{name}"] = np.packbits(mask.array)
    return _pack(header, arrays, scan)


def unpack_drawing(text: str, scan: Grid) -> Drawing:
    header, arrays = _unpack(text, scan)

    def masks(group: str) -> dict[str, Volume]:
        found = {}
        for name, window in header[group].items():
            grid = scan.cropped(tuple(slice(*span) for span in window))
            bits = np.unpackbits(arrays[f"{group}.{name}"], count=math.prod(grid.shape))
            found[name] = Volume(bits.view(bool).reshape(grid.shape), grid.affine)
        return found

    branches = [
        Branch(name, scan.to_lps(points), np.array(radii), parent, segment)
        for name, parent, segment, points, radii in header["branches"]
    ]
    ends = scan.to_lps(np.reshape(header["ends"], (-1, 3)))
    return Drawing(masks("masks"), branches, ends, header["margin_mm"], masks("painted"))


def pack_map(enhancement: Volume, scan: Grid) -> str:
    to_scan = np.linalg.inv(scan.affine) @ enhancement.affine
    return _pack({"to_scan": to_scan.tolist()}, {"map": enhancement.array}, scan)


def unpack_map(text: str, scan: Grid) -> Volume:
    header, arrays = _unpack(text, scan)
    return Volume(arrays["map"], scan.affine @ header["to_scan"])


def _pack(header: dict[str, Any], arrays: dict[str, Any], scan: Grid) -> str:
    file = io.BytesIO()
    header = header | {"format": FORMAT, "shape": scan.shape}
    # An .npz, at a level that is three times as quick as numpy's own.
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, array in {"header": json.dumps(header).encode(), **arrays}.items():
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, array)
    return base64.b64encode(file.getvalue()).decode()


def _unpack(text: str, scan: Grid) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    arrays = dict(np.load(io.BytesIO(base64.b64decode(text))))
    header = json.loads(arrays.pop("header").item())
    if header["format"] > FORMAT:
        raise InputError("Correcting this result needs a newer release of the extension.")
    if tuple(header["shape"]) != scan.shape:
        raise InputError("The volume was cropped or resampled after this result was made.")
    return header, arrays
