"""The whole ultrasound job. The command line, the worker and the tests call `segment_vessels`."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from livervessels.methods.inference import Predictor
from livervessels.methods.masks import without_specks
from livervessels.methods.model import Model, chosen_model, shipped_model
from livervessels.methods.report import make_report
from livervessels.ultrasound.checks import check_volume
from livervessels.ultrasound.clean import LIT, clean
from livervessels.ultrasound.compound import compound
from livervessels.ultrasound.masks import as_traced, on_grid
from livervessels.ultrasound.quality import assess, doubtful_places
from livervessels.ultrasound.result import (
    HEPATIC,
    PORTAL,
    PROVENANCE,
    STAGES,
    UltrasoundResult,
)
from livervessels.ultrasound.settings import UltrasoundSettings
from livervessels.ultrasound.vessels import label_vessels, trace_vessels, vessel_pieces
from livervessels.values.cropping import kept_map, tight
from livervessels.values.errors import InputError
from livervessels.values.progress import StageClock
from livervessels.values.sweep import Sweep
from livervessels.values.volume import Volume

MIN_LIVER_ML = 15.0


def segment_vessels(
    source: Volume | Sweep,
    settings: UltrasoundSettings | None = None,
    on_stage: Callable[[str, float], None] | None = None,
) -> UltrasoundResult:
    """Segment the liver's veins in B-mode ultrasound, or raise `InputError` with the reason.

    `on_stage` gets each stage's name and the share of stages done.
    """
    settings = settings or UltrasoundSettings()
    clock = StageClock(STAGES, on_stage)
    model, predictor = load_model(settings), Predictor(settings.device)
    volume = compound(source) if isinstance(source, Sweep) else source

    clock.advance()
    if volume is source:
        check_volume(volume)
    beam = source.down_lps if isinstance(source, Sweep) else None
    image = predictor.run(clean, volume, model.spec.spacing_mm, beam)

    clock.advance()
    imaged = _imaged(image)
    maps = predictor.predict(model, image, imaged)

    clock.advance()
    # What runs beside seldom holds the interpreter's lock, and tracing does little else.
    with ThreadPoolExecutor(1) as beside:
        parenchyma = beside.submit(_parenchyma, maps["liver"])
        kept = beside.submit(kept_map, maps["vessel"])
        found = vessel_pieces(maps["vessel"], settings)
        liver = parenchyma.result()
        labels = label_vessels(found, maps, liver)

        clock.advance()
        untraced = labels.with_array(labels.array.copy())
        drawn = beside.submit(predictor.run, on_grid, untraced, maps["vessel"], volume.grid)
        branches = trace_vessels(labels, imaged)
    if not branches:
        raise InputError("No vessel was found in this ultrasound.")
    liver.array[labels.array > 0] = False
    measurements, warnings = assess(source, maps, labels)

    clock.advance()
    vessels = as_traced(drawn.result(), untraced, labels, branches)
    for name, kind in (("portal_ml", PORTAL), ("hepatic_ml", HEPATIC)):
        measurements[name] = round(vessels.with_array(vessels.array == kind).volume_ml(), 2)
    findings = {
        "measurements": measurements | {"liver_ml": round(liver.volume_ml(), 1)},
        "places_to_review": doubtful_places(maps, branches),
        "beam_lps": (image.affine[:3, 1] / model.spec.spacing_mm).round(3).tolist(),
        "provenance": None if settings.model else PROVENANCE,
    }
    report = make_report(findings, warnings, branches, settings, {"network": model}, predictor)
    report["timings_s"] = clock.finish()
    compounded = None if volume is source else volume
    return UltrasoundResult(vessels, tight(liver), branches, report, compounded, kept.result())


def load_model(settings: UltrasoundSettings) -> Model:
    if settings.model:
        return chosen_model(settings.model, ["ultrasound"], "ultrasound")
    return shipped_model(f"us_{settings.method}")


def _imaged(image: Volume) -> np.ndarray:
    """The sector, with whatever is black between lit places on its beam, as a lumen can be."""
    lit = image.array > LIT
    above, below = lit, lit.copy()
    for depth in range(1, lit.shape[1]):
        above[:, depth] |= above[:, depth - 1]
        below[:, -1 - depth] |= below[:, -depth]
    return np.asarray(above & below)


def _parenchyma(probability: Volume) -> Volume:
    liver = without_specks(probability.with_array(probability.array > 0.5), 2)
    if liver.volume_ml() < MIN_LIVER_ML:
        raise InputError("No liver was found in this ultrasound.")
    return liver
