"""From labelled scans to the training cache."""

from pathlib import Path

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from livervessels.ct.settings import WINDOW_HU
from livervessels.methods.centerline import trace_centerlines
from livervessels.methods.resample import resample
from livervessels.methods.sampling import largest_piece
from livervessels.training import dataset, structures
from livervessels.training.cache import Case, Flag, write_case
from livervessels.training.recordings import write_recording
from livervessels.training.reference import label_hilum_lps
from livervessels.ultrasound.checks import check_volume
from livervessels.ultrasound.clean import clean
from livervessels.values.volume import Box, Grid, Volume

WHOLE_SPACING_MM = 4.0
FINEST_SPACING_MM = 1.0
CONTEXT_MM = 55.0
HILUM_RADIUS_MM = 20.0
CORE_RADIUS_MM = 2.0


def prepare_case(case: dataset.Labelled, cache: Path) -> bool:
    """Returns whether it labels anything to learn from."""
    return (_prepare_ct if case.modality == "ct" else _prepare_ultrasound)(
        case.name, *case.read(), cache
    )


def _prepare_ultrasound(name: str, volume: Volume, labels: Volume, cache: Path) -> bool:
    check_volume(volume)
    image, numbers = clean(volume, 1.0), structures.NUMBERS["ultrasound"]
    masks = (
        labels.with_array(labels.array == numbers[part]) for part in ("portal", "hepatic", "liver")
    )
    shares = [resample(mask, image.grid).array for mask in masks]
    if useful := bool(np.any(shares)):
        write_recording(cache, name, np.stack([image.array, *shares]))
    return useful


def _prepare_ct(name: str, ct: Volume, labels: Volume, cache: Path) -> bool:
    """Cache the vein's surroundings for the enhancers, and the whole scan for the locator."""
    masks = {
        Flag.VEIN: labels.array == structures.VEIN,
        Flag.LIVER: dataset.liver_mask(labels),
        Flag.CAVA: labels.array == structures.CAVA,
        Flag.AORTA: labels.array == structures.AORTA,
    }
    present = {flag: labels.with_array(mask) for flag, mask in masks.items() if mask.any()}
    if Flag.VEIN in present:
        box = Box.around(present[Flag.VEIN].points_lps()).grown(CONTEXT_MM)
        near = _view(name, ct, present, _detail_grid(ct.grid, box))
        if _mask(near, Flag.LIVER).any():
            near.flags.array[_unlabelled_branches(near)] |= int(Flag.UNSURE)
        near.flags.array[_core(near, present[Flag.VEIN])] |= int(Flag.CORE)
        write_case(cache, "hilum", near)
    if Flag.LIVER in present:
        whole = _view(name, ct, present, Grid.covering(ct.grid.bounds, WHOLE_SPACING_MM))
        if Flag.VEIN in present:
            whole = _with_hilum(whole, label_hilum_lps(present[Flag.VEIN], present[Flag.LIVER]))
        write_case(cache, "whole", whole)
    return Flag.VEIN in present or Flag.LIVER in present


def _detail_grid(grid: Grid, box: Box) -> Grid:
    """The scan's own voxels inside `box`, so that labels are not blurred twice, unless finer."""
    part = grid.cropped(grid.window(box))
    factors = np.maximum(FINEST_SPACING_MM / part.spacing_mm, 1)
    shape = np.floor((np.array(part.shape) - 1) / factors + 1e-3).astype(int) + 1
    return Grid(tuple(shape.tolist()), part.affine @ np.diag([*factors, 1]))


def _view(name: str, ct: Volume, masks: dict[Flag, Volume], grid: Grid) -> Case:
    flags, labelled = np.zeros(grid.shape, np.uint8), Flag(0)
    for flag, mask in masks.items():
        flags[resample(mask, grid).array >= 0.5] |= int(flag)
        labelled |= flag
    image = resample(ct, grid, WINDOW_HU[0], WINDOW_HU)
    return Case(name, image, image.with_array(flags), labelled)


def _mask(case: Case, flag: Flag) -> np.ndarray:
    return np.asarray(case.flags.array & int(flag) > 0)


def _distance_mm(case: Case, mask: np.ndarray) -> np.ndarray:
    return np.asarray(ndimage.distance_transform_edt(~mask, case.image.grid.spacing_mm))


def _with_hilum(case: Case, hilum_lps: np.ndarray) -> Case:
    points = case.flags.grid.centres_lps()
    ball = np.linalg.norm(points - hilum_lps, axis=-1) <= HILUM_RADIUS_MM
    case.flags.array[ball] |= int(Flag.HILUM)
    return Case(case.name, case.image, case.flags, case.labelled | Flag.HILUM)


def _core(case: Case, vein: Volume) -> np.ndarray:
    """The vein's voxels beside its centerline: as many a millimetre in a twig as in the trunk."""
    core = _mask(case, Flag.VEIN)
    line = trace_centerlines(largest_piece(vein)).points_lps
    gaps = KDTree(line).query(case.flags.with_array(core).points_lps())[0]
    core[core] = gaps <= max(CORE_RADIUS_MM, case.flags.grid.spacing_mm.max() / 2)
    return core


def _unlabelled_branches(case: Case) -> np.ndarray:
    """Bright liver voxels that continue the label: each labeller stopped at a different place."""
    vein, liver = _mask(case, Flag.VEIN), _mask(case, Flag.LIVER)
    smooth = ndimage.gaussian_filter(case.image.array, 1 / case.image.grid.spacing_mm)
    vein_hu, liver_hu = np.median(smooth[vein]), np.median(smooth[liver])
    if vein_hu - liver_hu < 25:  # Noise would pass for branches.
        return np.zeros_like(vein)
    bright = liver & (smooth > (vein_hu + liver_hu) / 2)
    if case.labelled & Flag.CAVA:
        bright &= _distance_mm(case, _mask(case, Flag.CAVA)) > 8
    grown = ndimage.binary_dilation(vein, iterations=25, mask=bright)
    return np.asarray(grown & (_distance_mm(case, vein) > 3))
