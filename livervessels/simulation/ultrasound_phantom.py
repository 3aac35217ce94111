"""A simulated 3D ultrasound of the synthetic abdomen, for the demo and the self-test."""

from collections.abc import Callable

import numpy as np
import torch

from livervessels.simulation.abdomen import simulate_abdomen
from livervessels.simulation.body import Body
from livervessels.simulation.modelling import model_liver
from livervessels.simulation.scan import Scan, simulate_scan
from livervessels.values.progress import StageClock
from livervessels.values.volume import Volume

SEED = 0  # One whose sector shows both kinds of vein.


def phantom_scan() -> Scan:
    """No patient is in it, and no weights were trained on its anatomy."""
    abdomen = simulate_abdomen(spacing_mm=(2, 2, 2))
    random = np.random.default_rng(SEED)
    liver = model_liver("phantom", abdomen.organs, abdomen.ct, 1, np.random.default_rng(0))
    assert liver.surroundings
    body = Body(liver.organs, liver.veins[0], liver.surroundings, torch.device("cpu"))
    return simulate_scan(body, random, "convex", on_liver=False, share=0.8)


def simulate_ultrasound(
    on_stage: Callable[[str, float], None] | None = None,
) -> tuple[Volume, Volume]:
    """The volume and its truth, as `Scan.volume` gives them."""
    StageClock(["Simulating"], on_stage)
    return phantom_scan().volume(0.7)
