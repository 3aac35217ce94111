"""Named training recipes."""

from dataclasses import dataclass, replace

from livervessels.ct.settings import WINDOW_HU
from livervessels.methods.spec import ModelSpec


@dataclass(frozen=True)
class Recipe:
    """A network and how to train it."""

    spec: ModelSpec
    view: str  # Which part of the cache it learns from.
    patch: tuple[int, int, int]
    batch: int
    steps: int
    learning_rate: float
    optimiser: str = "adamw"  # With warm-up and cosine decay; "sgd" has momentum and no schedule.
    dice_loss: bool = True  # Added to cross-entropy.
    core_loss: float = 0.0  # The weight of missing the centerline.
    augment: bool = True
    # After this share of the steps, batch norm keeps its statistics. With small batches the
    # network otherwise leans on each batch's own, which it does not get at inference.
    freeze_norm_after: float = 1.0
    centred: float = 0.6  # The share of patches placed on the first structure,
    jitter_mm: float = 0.0  # give or take this.
    decoys: float = 0.0  # The share of patches with no anatomy, or mirrored anatomy.


_LOCATOR = Recipe(
    ModelSpec(
        "ct-locator",
        "unet",
        ("hilum", "liver"),
        5.0,
        WINDOW_HU,
        {"channels": [8, 16, 32, 48]},
    ),
    view="whole",
    patch=(32, 48, 48),
    batch=4,
    steps=4000,
    learning_rate=6e-3,
    centred=0.5,
    jitter_mm=80,
    decoys=0.06,
)
_UNET = Recipe(
    ModelSpec(
        "ct-enhancer",
        "unet",
        ("vein", "liver", "cava", "aorta"),
        1.5,
        WINDOW_HU,
        {"channels": [8, 24, 48, 64, 96]},
    ),
    view="hilum",
    patch=(48, 64, 64),
    batch=2,
    steps=6000,
    learning_rate=6e-3,
    centred=0.75,
    jitter_mm=25,
)
_TRIPLANAR = Recipe(
    ModelSpec("ct-enhancer", "triplanar", ("vein",), 1.0, WINDOW_HU),
    view="hilum",
    patch=(41, 41, 41),
    batch=12,
    steps=7000,
    learning_rate=4e-3,
    centred=0.8,
    jitter_mm=16,
)

RECIPES = {
    "locator": _LOCATOR,
    "unet": _UNET,
    # Second stages, started from the first ones' weights.
    "locator-refine": replace(_LOCATOR, learning_rate=3e-3, decoys=0.2, freeze_norm_after=0.5),
    "unet-refine": replace(
        _UNET, steps=14_000, learning_rate=2.5e-3, core_loss=0.25, freeze_norm_after=0.5
    ),
    "triplanar": _TRIPLANAR,
    # 20 epochs of 10,000 patches a plane from each of the paper's 63 training scans.
    "ibragimov2017": replace(
        _TRIPLANAR,
        batch=500,
        steps=20 * 10_000 * 63 // 500,
        learning_rate=0.005,
        optimiser="sgd",
        dice_loss=False,
        augment=False,
        centred=0.5,
        jitter_mm=0,
    ),
}
