"""The evaluator, for every CT network. docs/model-card.md defines the measures."""

from collections.abc import Iterator

import numpy as np
import torch
from scipy import ndimage

from livervessels.ct import stages
from livervessels.ct.locate import locate, search_box
from livervessels.ct.models import load_models
from livervessels.ct.pipeline import segment_portal
from livervessels.ct.settings import PortalSettings
from livervessels.methods.inference import Predictor
from livervessels.methods.masks import components
from livervessels.methods.metrics import dice, surface_distance_mm
from livervessels.methods.networks import Triplanar
from livervessels.methods.resample import resample, to_array, to_tensor
from livervessels.training.reference import Reference
from livervessels.values.errors import InputError
from livervessels.values.volume import Volume

Scores = dict[str, float]


def score_pipeline(ct: Volume, reference: Reference, settings: PortalSettings) -> Scores:
    """The measures of the result that a user gets. A refusal counts as an empty result."""
    try:
        result = segment_portal(ct, settings)
        tree, vein = result.tree.padded_to(ct.grid), result.vein.padded_to(ct.grid)
        landmarks, warnings = result.report["landmarks_lps_mm"], len(result.report["warnings"])
    except InputError:
        tree = vein = ct.with_array(np.zeros(ct.array.shape, bool))
        landmarks, warnings = {}, 1
    scores = tree_scores(tree, reference) | {
        "auto_dice": dice(vein.array, reference.vein.array),
        "auto_surface_mm": surface_distance_mm(vein, reference.vein),
    }
    for name in ("confluence", "bifurcation"):
        if wanted := reference.landmarks[name]:
            found = landmarks.get(name) or [np.inf] * 3
            scores[f"{name}_mm"] = float(np.linalg.norm(np.subtract(found, wanted)))
    return scores | {"warnings": warnings}


def score_stages(
    ct: Volume, reference: Reference, settings: PortalSettings
) -> Iterator[tuple[str, Scores]]:
    """The ablation: the measures after each stage, over the whole search box."""
    locator, enhancer = load_models(settings)
    predictor = Predictor(settings.device)
    try:
        location = locate(ct, locator, predictor)
    except InputError:
        yield "locator", {"liver_dice": 0.0}
        return
    liver = resample(reference.liver, location.liver.grid).array > 0.5
    yield "locator", {"liver_dice": dice(location.liver.array, liver)}

    def scores(mask: Volume, probability: Volume) -> Scores:
        return tree_scores(stages.on_scan_grid(mask, probability, ct.grid), reference)

    image = predictor.network_input(
        enhancer, ct, search_box(ct, location, enhancer.spec.architecture)
    )
    maps = {}
    if isinstance(enhancer.network, Triplanar):
        values = enhancer.spec.normalised(to_tensor(image.array))
        with torch.inference_mode():
            for axis, plane in enumerate(Triplanar.PLANES):
                maps[plane] = to_array(enhancer.network.plane_probabilities(values, axis)[0])
    maps["network"] = predictor.predict(enhancer, image)["vein"].array
    for name, array in maps.items():
        probability = stages.working_map(image.with_array(array), image.grid.bounds)
        yield name, scores(probability.with_array(probability.array > 0.5), probability)
    probability = stages.sharpen(probability, ct, enhancer.spec.architecture)
    yield "with wall", scores(probability.with_array(probability.array > 0.5), probability)
    smooth = stages.smooth(probability, settings)
    yield "with MRF", scores(smooth.with_array(smooth.array > 0), probability)
    yield (
        "with centerline",
        scores(
            stages.select(
                stages.bridge(smooth, probability, enhancer.spec.architecture)[0],
                location,
                settings,
            ),
            probability,
        ),
    )


def tree_scores(tree: Volume, reference: Reference) -> Scores:
    tree = tree.padded_to(reference.tree.grid)
    (box,) = ndimage.find_objects(reference.vein.array.astype(np.uint8))
    affine = tree.grid.cropped(box).affine
    found, wanted = Volume(tree.array[box], affine), Volume(reference.tree.array[box], affine)
    pieces = components(tree.array)[0]
    stray = ~np.isin(pieces[tree.array], pieces[reference.tree.array])
    return {
        "box_dice": dice(found.array, wanted.array),
        "box_surface_mm": surface_distance_mm(found, wanted),
        "stray_ml": int(stray.sum()) * tree.grid.voxel_ml,
    }
