"""The whole CT job. The command line, the worker and the evaluator all call `segment_portal`."""

from collections.abc import Callable

import numpy as np

from livervessels.ct import stages
from livervessels.ct.anatomy import read_anatomy
from livervessels.ct.checks import check_ct
from livervessels.ct.extent import cut_to_extent, tract_of
from livervessels.ct.locate import locate, search_box
from livervessels.ct.models import load_models
from livervessels.ct.padding import without_padding
from livervessels.ct.quality import assess
from livervessels.ct.result import STAGES, TRACT_MARGIN_MM, TREE, PortalResult
from livervessels.ct.settings import PortalSettings
from livervessels.methods.centerline import trace_centerlines, with_centerlines
from livervessels.methods.inference import Predictor
from livervessels.methods.report import make_report
from livervessels.values.cropping import kept_map, tight
from livervessels.values.errors import InputError
from livervessels.values.progress import StageClock
from livervessels.values.tree import named_for
from livervessels.values.volume import Grid, Volume

MIN_VEIN_ML = 1.5


def segment_portal(
    ct: Volume,
    settings: PortalSettings | None = None,
    roi: Grid | None = None,
    on_stage: Callable[[str, float], None] | None = None,
) -> PortalResult:
    """Segment the portal vein in a CT, or raise `InputError` with the reason why not.

    The result stays inside `roi` (see `Grid.of_box`). `on_stage` gets each stage's name and the
    share of stages done.
    """
    settings = settings or PortalSettings()
    clock = StageClock(STAGES, on_stage)
    check_ct(ct)
    # Reordered, so that the order of a file's axes changes no sum.
    scan, ct = ct.grid, without_padding(ct.reordered())
    locator, enhancer = load_models(settings)
    predictor = Predictor(settings.device)

    clock.advance()
    location = locate(ct, locator, predictor)

    clock.advance()
    image = predictor.network_input(
        enhancer, ct, search_box(ct, location, enhancer.spec.architecture)
    )
    coarse = predictor.predict(enhancer, image)["vein"]

    clock.advance()
    box = stages.candidate_box(coarse, location).intersection(ct.grid.bounds.grown(1))
    probability = predictor.run(stages.working_map, coarse, box, roi)
    sharp = predictor.run(stages.sharpen, probability, ct, enhancer.spec.architecture)
    enhancement = stages.smooth(sharp, settings)

    clock.advance()
    enhancement, gaps = stages.bridge(enhancement, probability, enhancer.spec.architecture)
    mask = predictor.run(stages.select, enhancement, location, settings)
    tree = trace_centerlines(mask)
    not_found = InputError(f"No portal vein was found in {'the region' if roi else 'this scan'}.")
    if mask.volume_ml() < MIN_VEIN_ML or not len(tree):
        raise not_found
    anatomy = read_anatomy(tree, location.hilum_lps)
    branches = named_for(anatomy.tree.branches(mask, anatomy.names), TREE)

    clock.advance()
    on_scan = predictor.run(stages.on_scan_grid, mask, sharp, scan)
    whole = tight(with_centerlines(on_scan, branches), 1)
    points = anatomy.tree.points_lps
    vein = cut_to_extent(whole, anatomy.tree, points[anatomy.confluence], points[anatomy.ends])
    if vein.volume_ml() < MIN_VEIN_ML:
        raise not_found
    quality = assess(ct, vein, probability, anatomy, location, roi, gaps[mask.at(gaps)])
    tract = tract_of(vein, TRACT_MARGIN_MM, scan)
    findings = {
        "landmarks_lps_mm": anatomy.landmarks(),
        "branching": anatomy.branching,
        "places_to_review": quality.places,
        "measurements": quality.measurements
        | {
            "portal_vein_ml": round(vein.volume_ml(), 2),
            "portal_tree_ml": round(whole.volume_ml(), 2),
            "chbt_ml": round(tract.volume_ml(), 2),
        },
        "chbt_margin_mm": TRACT_MARGIN_MM,
        "roi_corners_lps_mm": np.round(roi.corners_lps, 2).tolist() if roi else None,
    }
    models = {"locator": locator, "enhancer": enhancer}
    report = make_report(findings, quality.warnings, branches, settings, models, predictor)
    report["timings_s"] = clock.finish()
    return PortalResult(vein, whole, branches, report, tract, kept_map(coarse))
