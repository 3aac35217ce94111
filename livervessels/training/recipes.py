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
    optimiser: str = "adamw"  # Or "muon", also with cosine decay; or "sgd" or "adam", with none.
    dice_loss: bool = True
    entropy_loss: bool = True
    side_loss: float = 0.6  # The weight of all structures but the first, together.
    l1_loss: float = 0.0  # The weight of the weights' absolute sum.
    core_loss: float = 0.0  # The weight of missing the centerline.
    augment: bool = True
    # After this share of the steps, batch norm keeps its statistics. With small batches the
    # network otherwise leans on each batch's own, which it does not get at inference.
    freeze_norm_after: float = 1.0
    centred: float = 0.6  # The share of patches placed on the first structure,
    jitter_mm: float = 0.0  # give or take this.
    decoys: float = 0.0  # The share of patches with no anatomy, or mirrored anatomy.
    turn_degrees: float = 10.0  # How far an ultrasound patch is turned off the beam,
    any_pose: float = 0.0  # and the share of patches that lie in any direction.
    patches_a_scan: int = 14  # How many patches each simulated scan yields.
    warm_up_steps: int = 100
    # At the end, this share of the starting weights is mixed back in: few cases teach too narrowly.
    kept_start: float = 0.0
    scan_share: float = 1.0  # How much of a probe's width and sweep is simulated.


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
_US_UNET = Recipe(
    ModelSpec(
        "ultrasound",
        "unet",
        ("vessel", "portal", "hepatic", "liver"),
        1.0,
        (0.0, 12.0),  # In multiples of the sector's mean.
        {"channels": [8, 32, 64, 96, 128]},
        gamma=0.5,
    ),
    view="ultrasound",
    patch=(96, 96, 96),
    batch=8,
    steps=20_000,
    learning_rate=5e-3,
    optimiser="muon",
    side_loss=1.2,
    turn_degrees=22,
    any_pose=0.15,
)
_US_REDUCED = replace(
    _US_UNET,
    spec=replace(_US_UNET.spec, architecture="reduced", window=(0.0, 6.0), options={}, gamma=1.0),
    batch=4,
)


RECIPES = {
    "locator": _LOCATOR,
    "unet": _UNET,
    # Second stages, started from the first ones' weights.
    "locator-refine": replace(_LOCATOR, learning_rate=3e-3, decoys=0.2, freeze_norm_after=0.5),
    "unet-refine": replace(
        _UNET, steps=14_000, learning_rate=2.5e-3, core_loss=0.25, freeze_norm_after=0.5
    ),
    "unet-fine": replace(
        _UNET,
        spec=replace(_UNET.spec, spacing_mm=1.2),
        patch=(64, 80, 96),
        batch=4,
        steps=20_000,
        learning_rate=3e-3,
        optimiser="muon",
        core_loss=0.15,
        freeze_norm_after=0.7,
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
    "us-unet": _US_UNET,
    "us-unet-refine": replace(_US_UNET, patch=(112, 128, 112), learning_rate=4e-3),
    "us-reduced": _US_REDUCED,
    # 217 epochs of 20 patches from each of the paper's 45 training volumes.
    "thomson2019": replace(
        _US_REDUCED,
        patch=(96, 152, 152),
        batch=2,
        steps=217 * 20 * 45 // 2,
        learning_rate=5e-3,
        optimiser="adam",
        entropy_loss=False,
        l1_loss=1e-5,
        augment=False,
        turn_degrees=10,
        any_pose=0,
    ),
}

TUNING_MINUTES = 12
_STEPS_A_RECORDING = 80


def tuning_recipe(spec: ModelSpec) -> Recipe:
    """A short, gentle run on a few of a site's own cases. Batch statistics stay as they are."""
    if spec.role == "ultrasound":
        # Smaller patches hide too much context, and bring false veins.
        base = replace(_US_UNET, view="recorded", patch=(80, 96, 80), batch=1, any_pose=0.05)
    elif spec.role == "ct-locator":
        base = RECIPES["locator-refine"]
    else:
        base = RECIPES["triplanar" if spec.architecture == "triplanar" else "unet-refine"]
    return replace(
        base,
        spec=spec,
        steps=3000,
        learning_rate=8e-4,
        warm_up_steps=30,
        kept_start=0.25,
        freeze_norm_after=0,
    )


def steps_for(recipe: Recipe, cases: int) -> int:
    """More steps on a few recorded scans gain nothing, and the network forgets what it knew."""
    most = _STEPS_A_RECORDING * cases if recipe.view == "recorded" else recipe.steps
    return min(recipe.steps, most)
