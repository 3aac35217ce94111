"""Stages 3 and 4, from an enhancement map to a mask. Both enhancers share them."""

import numpy as np

from livervessels.ct.locate import Location
from livervessels.ct.settings import WINDOW_HU, PortalSettings
from livervessels.methods import voting
from livervessels.methods.bridging import bridge_mask, find_bridges
from livervessels.methods.masks import dilated, heaviest_component, without_specks
from livervessels.methods.mrf import mrf_labels
from livervessels.methods.outline import mask_on_grid
from livervessels.methods.resample import Device, resample
from livervessels.methods.wall import METAL, sharpened
from livervessels.values.volume import Box, Grid, Volume

WORKING_SPACING_MM = 1.0  # The paper's. Voting relies on it: a voxel is a millimetre.
MAX_GAP_MM, MIN_PIECE_ML = 10.0, 0.2


def candidate_box(probability: Volume, location: Location) -> Box:
    """The box around the enhanced vessel at the hilum, and whatever nearly touches it."""
    likely = probability.array > 0.3
    if not likely.any():
        return probability.grid.bounds
    weights = location.nearness(probability) * likely
    vessel = heaviest_component(dilated(likely, 3), weights) & likely
    return Box.around(probability.with_array(vessel).points_lps()).grown(5)


def working_map(
    probability: Volume, box: Box, roi: Grid | None = None, device: Device = "cpu"
) -> Volume:
    """P inside `box` at the working spacing, and zero outside `roi`."""
    grid = Grid.covering(Box(np.floor(box.low), np.ceil(box.high)), WORKING_SPACING_MM)
    fine = resample(probability, grid, device=device)
    if roi:
        fine.array[fine.array > 0] *= roi.contains(fine.points_lps())
    return fine


def sharpen(probability: Volume, ct: Volume, architecture: str, device: Device = "cpu") -> Volume:
    if architecture == "triplanar":  # It draws at 1 mm, from little but the image's edges.
        return probability
    return sharpened(
        probability, resample(ct, probability.grid, WINDOW_HU[0], (WINDOW_HU[0], 2 * METAL), device)
    )


def smooth(probability: Volume, settings: PortalSettings) -> Volume:
    """Q = P x L, where L is the MRF's labelling."""
    labels = mrf_labels(probability.array, settings.mrf_alpha, settings.mrf_sigma)
    return probability.with_array(probability.array * labels)


def bridge(
    enhancement: Volume, probability: Volume, architecture: str
) -> tuple[Volume, np.ndarray]:
    """Q with short gaps between its sizeable pieces filled, and the middle of each gap."""
    if architecture == "triplanar":  # It enhances other vessels too, which bridges would join.
        return enhancement, np.empty((0, 3))
    paths = find_bridges(without_specks(enhancement, MIN_PIECE_ML), probability.array, MAX_GAP_MM)
    bridges = bridge_mask(paths, enhancement.array.shape)
    filled = np.maximum(enhancement.array, bridges * np.float32(0.7))
    middles = np.reshape([path[len(path) // 2] for path in paths], (-1, 3))
    return enhancement.with_array(filled), enhancement.grid.to_lps(middles)


def select(
    enhancement: Volume, location: Location, settings: PortalSettings, device: Device = "cpu"
) -> Volume:
    """The vein: what lies in the spheres along the voted centerline, in one piece."""
    q, nearness = enhancement.array, location.nearness(enhancement)
    diameters = settings.min_diameter_mm, settings.max_diameter_mm
    walls = voting.Walls(q, device)
    votes = walls.votes(diameters, settings.gradient_threshold)
    points = voting.centerline_points(votes, q, nearness)
    radii = walls.radii(points, diameters) + settings.radius_margin_mm
    return enhancement.with_array(
        heaviest_component(voting.sphere_labels(q, points, radii), nearness)
    )


def on_scan_grid(mask: Volume, probability: Volume, scan: Grid, device: Device = "cpu") -> Volume:
    """`mask` on the part of the scan's grid that it covers."""
    return mask_on_grid(
        mask, scan.cropped(scan.window(mask.grid.bounds)), probability.array, device
    )
