"""The evaluator for ultrasound. docs/ultrasound-model-card.md defines the measures."""

from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageDraw

from livervessels.methods.inference import choose_device
from livervessels.methods.metrics import dice, iou
from livervessels.methods.outline import mask_on_grid
from livervessels.simulation.body import random_body
from livervessels.simulation.liver import Liver
from livervessels.simulation.scan import PARENCHYMA, SEVERITIES, simulate_scan
from livervessels.ultrasound.pipeline import segment_vessels
from livervessels.ultrasound.result import HEPATIC, PORTAL
from livervessels.ultrasound.settings import UltrasoundSettings
from livervessels.values.errors import InputError
from livervessels.values.sweep import Sweep
from livervessels.values.volume import Grid, Volume

Scores = dict[str, float]
Outlines = dict[str, dict[str, list[list[float]]]]  # By frame and by name: column, row, column...
KINDS = {"portal": PORTAL, "hepatic": HEPATIC}
VOXEL_MM = 0.7


def score_labels(found: np.ndarray, truth: np.ndarray) -> Scores:
    """Both arrays hold `PORTAL` and `HEPATIC`. A kind that neither has is left out."""
    pair = [(labels == PORTAL) | (labels == HEPATIC) for labels in (found, truth)]
    return {"dice": dice(*pair), "iou": iou(*pair)} | {
        f"{name}_dice": dice(found == kind, truth == kind)
        for name, kind in KINDS.items()
        if (found == kind).any() or (truth == kind).any()
    }


def score_simulated(
    livers: list[Liver], count: int, seed: int, mild: bool, settings: UltrasoundSettings
) -> Iterator[tuple[str, Scores]]:
    """Whole volumes as in training, or at its least severity. A refusal counts as empty."""
    for number in range(count):
        random, liver = np.random.default_rng([seed, 3, number]), livers[number % len(livers)]
        body = random_body(liver, livers, choose_device(settings.device), random)
        scan = simulate_scan(
            body, random, voxel_mm=VOXEL_MM, severity=SEVERITIES[0] if mild else None
        )
        image, truth = scan.volume(VOXEL_MM)
        yield f"{number + 1} {liver.patient}", score_volume(image, truth, settings)


def score_volume(image: Volume, truth: Volume, settings: UltrasoundSettings) -> Scores:
    try:
        result = segment_vessels(image, settings)
        found = result.vessels.padded_to(image.grid).array
        liver, warnings = mask_on_grid(result.liver, image.grid).array, result.report["warnings"]
    except InputError as error:
        found = liver = np.zeros_like(truth.array)
        warnings = [str(error)]
    return score_labels(found, truth.array) | {
        "liver_dice": dice(liver, truth.array == PARENCHYMA),
        "warnings": len(warnings),
    }


def drawn(outlines: Outlines, name: str, shape: tuple[int, ...]) -> np.ndarray:
    """The mask (outlined frame, row, column) of the polygons with this name."""
    masks = [Image.new("1", (shape[1], shape[0])) for _ in outlines]
    for mask, polygons in zip(masks, outlines.values(), strict=True):
        for polygon in polygons.get(name, []):
            ImageDraw.Draw(mask).polygon(polygon, 1)
    return np.array(masks)


def on_frames(volume: Volume, sweep: Sweep, outlines: Outlines) -> np.ndarray:
    """The nearest voxel to each pixel of the outlined frames."""
    shape = (1, *sweep.frames.shape[1:])
    planes = (Grid(shape, sweep.poses[int(frame)][:, [2, 1, 0, 3]]) for frame in outlines)
    return np.concatenate([volume.at(plane.centres_lps()) for plane in planes])


def score_outlines(found: np.ndarray, outlines: Outlines) -> Scores:
    """Over all outlined frames together. Any other named area gives its share of vessel."""
    names = sorted(
        {name for polygons in outlines.values() for name in polygons} | {"ignored", *KINDS}
    )
    masks = {name: drawn(outlines, name, found.shape[1:]) for name in names}
    truth = np.select([masks.pop(name) for name in KINDS], list(KINDS.values()))
    counted = ~masks.pop("ignored") | (truth > 0)
    filled = {name: float(np.mean(found[mask] > 0)) for name, mask in masks.items()}
    return score_labels(found[counted], truth[counted]) | filled
