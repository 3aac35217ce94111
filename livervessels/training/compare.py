"""A fine-tuned model beside the one that it started from, on cases that neither has seen."""

from pathlib import Path

import numpy as np

from livervessels.ct.pipeline import segment_portal
from livervessels.ct.settings import PortalSettings
from livervessels.methods.metrics import dice
from livervessels.training.dataset import Labelled
from livervessels.training.evaluate_ultrasound import score_volume
from livervessels.training.structures import VEIN
from livervessels.ultrasound.settings import UltrasoundSettings
from livervessels.values.errors import InputError
from livervessels.values.volume import Volume

LEAST_GAIN = 0.005


def side_by_side(case: Labelled, old: Path, new: Path, device: str) -> dict[str, float]:
    """The Dice of all the veins that the whole pipeline finds. A refusal counts as none."""
    image, labels = case.read()
    score = _ct_dice if case.modality == "ct" else _ultrasound_dice
    return {
        f"{age}_dice": score(image, labels, str(m), device)
        for age, m in (("old", old), ("new", new))
    }


def verdict(rows: list[dict[str, float]]) -> str:
    gain = float(np.mean([row["new_dice"] - row["old_dice"] for row in rows]))
    cases = f"{len(rows)} held-out case{'s' * (len(rows) > 1)}"
    if gain < LEAST_GAIN:
        return f"The new model is NOT better: mean Dice {gain:+.3f} on {cases}. Keep the old one."
    caution = " So few cases are weak evidence." * (len(rows) < 5)
    return f"The new model is better: mean Dice {gain:+.3f} on {cases}.{caution}"


def _ct_dice(image: Volume, labels: Volume, model: str, device: str) -> float:
    try:
        tree = segment_portal(image, PortalSettings(model=model, device=device)).tree
    except InputError:
        return 0.0
    return dice(tree.padded_to(image.grid).array, labels.array == VEIN)


def _ultrasound_dice(image: Volume, labels: Volume, model: str, device: str) -> float:
    return score_volume(image, labels, UltrasoundSettings(model=model, device=device))["dice"]
