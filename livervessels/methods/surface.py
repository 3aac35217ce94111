"""A mask's surface as an STL file."""

from pathlib import Path

import numpy as np
from skimage import measure

from livervessels.values.cropping import tight
from livervessels.values.volume import Volume

_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])


def write_stl(mask: Volume, path: Path) -> None:
    """The closed, unsmoothed surface of a mask that is not empty, in LPS millimetres."""
    mask = tight(mask)
    points, faces, *_ = measure.marching_cubes(np.pad(mask.array, 1), 0.5, method="lorensen")
    outward = -1 if np.linalg.det(mask.affine) > 0 else 1
    corners = mask.grid.to_lps(points - 1)[faces[:, ::outward]]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    facets = np.zeros(len(faces), _FACET)
    facets["normal"] = normals / np.linalg.norm(normals, axis=1, keepdims=True)
    facets["corners"] = corners
    header = b"livervessels SPACE=LPS".ljust(80)  # Slicer reads the frame from here.
    path.write_bytes(header + len(facets).to_bytes(4, "little") + facets.tobytes())
