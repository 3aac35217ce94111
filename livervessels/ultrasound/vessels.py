"""From the network's probabilities to pieces of portal and hepatic vein, with their centerlines."""

from collections import Counter
from dataclasses import replace

import numpy as np
from scipy import ndimage

from livervessels.methods.centerline import trace_centerlines
from livervessels.methods.masks import Piece, components, dilated, eroded, pieces
from livervessels.methods.mrf import mrf_labels
from livervessels.ultrasound.result import HEPATIC, KINDS, NAMES, PORTAL
from livervessels.ultrasound.settings import UltrasoundSettings
from livervessels.values.cropping import tight
from livervessels.values.tree import Branch
from livervessels.values.volume import Volume

ISLAND_ML = 0.25  # A smaller patch of one kind on a vein of the other is a mistake.
STUB_ML = 0.5
LIVER_REACH_MM = 4.0


def vessel_pieces(probability: Volume, settings: UltrasoundSettings) -> list[Piece]:
    mask = mrf_labels(probability.array, settings.mrf_alpha, settings.mrf_sigma)
    return pieces(mask, settings.min_piece_ml / probability.grid.voxel_ml)


def label_vessels(found: list[Piece], maps: dict[str, Volume], liver: Volume) -> Volume:
    """The pieces that reach `liver`, unlike the aorta. Each voxel is `PORTAL` or `HEPATIC`."""
    vessel = maps["vessel"]
    labels = np.zeros(vessel.array.shape, np.uint8)
    near_liver = dilated(liver.array, round(LIVER_REACH_MM / vessel.grid.spacing_mm[0]))
    for window, piece in found:
        if not near_liver[window][piece].any():
            continue
        lean = (maps["portal"].array[window] - maps["hepatic"].array[window]) * piece
        portal = piece & (ndimage.uniform_filter(lean, 5, mode="constant") > 0)
        labels[window] += _without_islands(portal, piece, lean, ISLAND_ML / vessel.grid.voxel_ml)
    return vessel.with_array(labels)


def _without_islands(
    portal: np.ndarray, piece: np.ndarray, lean: np.ndarray, least: float
) -> np.ndarray:
    main_is_portal = lean.sum() > 0
    numbers = components(piece & (portal != main_is_portal))[0]
    kept = np.bincount(numbers.ravel()) >= least
    kept[0] = False
    return np.where(kept[numbers] != main_is_portal, PORTAL, HEPATIC).astype(np.uint8) * piece


def trace_vessels(labels: Volume, imaged: np.ndarray) -> list[Branch]:
    """Every piece's branches. A piece that is no tube, like a cyst, is erased from `labels`.

    A wide vein that only just enters the sector is no tube either, but stays.
    """
    branches: list[Branch] = []
    rim = ~eroded(imaged, 2)
    counts = Counter[int]()
    for segment, kind in KINDS.items():
        own = tight(labels.with_array(labels.array == kind))
        for place, piece in pieces(own.array):
            mask = Volume(piece, own.grid.cropped(place).affine)
            window = labels.grid.window_of(mask.grid)
            found = trace_centerlines(mask).branches(mask)
            if not found and not (mask.volume_ml() >= STUB_ML and rim[window][piece].any()):
                labels.array[window][piece] = 0
            names = {b.name: f"{NAMES[segment]} {counts[kind] + n}" for n, b in enumerate(found, 1)}
            counts[kind] += len(found)
            branches += [
                replace(b, name=names[b.name], parent=names.get(b.parent or ""), segment=segment)
                for b in found
            ]
    return branches
