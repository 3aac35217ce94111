"""A picture of two aligned sets of veins, from three sides."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from livervessels.registration.labels import Veins
from livervessels.registration.matching import moved
from livervessels.registration.result import Alignment
from livervessels.values.volume import Box, Volume

PIXELS = 400
_VIEWS = {"From below": (0, 1), "From the front": (0, 2), "From the left": (1, 2)}


def overlay(ultrasound: Veins, preoperative: Veins, alignment: Alignment) -> Image.Image:
    seen, known = (np.vstack([_filling(mask) for _, mask in v]) for v in (ultrasound, preoperative))
    seen, known = (points * (1, 1, -1) for points in (moved(seen, alignment.matrix), known))
    box = Box.around(np.vstack([seen, known])).grown(10)
    side = (box.high - box.low).max()
    picture, font = Image.new("RGB", (3 * PIXELS, PIXELS + 30)), ImageFont.load_default(14)
    for column, (title, axes) in enumerate(_VIEWS.items()):
        shadows = (
            np.histogramdd(
                (points - box.centre)[:, axes[::-1]], PIXELS // 4, [(-side / 2, side / 2)] * 2
            )[0]
            for points in (seen, known)
        )
        first, second = (ndimage.zoom((shadow > 0) * 1.0, 4, order=1) > 0.45 for shadow in shadows)
        pixels = first[..., None] * (230, 130, 0) + second[..., None] * (20, 110, 240)
        picture.paste(Image.fromarray(pixels.astype(np.uint8)), (column * PIXELS, 0))
        ImageDraw.Draw(picture).text((column * PIXELS + 6, 4), title, "white", font)
    caption = f"Orange: ultrasound. Blue: preoperative. White: both. {alignment.summary}"
    ImageDraw.Draw(picture).text((6, PIXELS + 6), caption, "white", font)
    return picture


def _filling(mask: Volume) -> np.ndarray:
    """Points about 1 mm apart at most, as the centres of thick slices would draw stripes."""
    counts = np.rint(mask.grid.spacing_mm).astype(int).clip(1)
    offsets = (np.argwhere(np.ones(counts)) + 0.5) / counts - 0.5
    return np.asarray(mask.points_lps()[:, None] + offsets @ mask.affine[:3, :3].T).reshape(-1, 3)
