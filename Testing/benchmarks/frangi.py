"""The baseline for the real sweep: a Frangi filter, tuned on the very outlines that score it.

python Testing/benchmarks/frangi.py SWEEP OUTLINES.json    needs scikit-image
"""

import itertools
import json
import sys
from pathlib import Path

import numpy as np
from scipy import ndimage
from skimage.filters import frangi

sys.path.insert(0, str(Path(__file__).parents[2]))

from livervessels.methods.masks import eroded
from livervessels.methods.metrics import dice
from livervessels.training.evaluate_ultrasound import drawn, on_frames
from livervessels.ultrasound.clean import LIT, clean
from livervessels.ultrasound.compound import compound
from livervessels.ultrasound.pipeline import segment_vessels
from livervessels.values.plus_files import read_ultrasound

SCALES_MM = (1, 1.5, 2, 3, 4.5)


def main(sweep_file, outline_file):
    sweep, outlines = read_ultrasound(sweep_file), json.loads(outline_file.read_bytes())["frames"]
    portal, hepatic, ignored = (
        drawn(outlines, name, sweep.frames.shape[1:]) for name in ("portal", "hepatic", "ignored")
    )
    counted = ~ignored | portal | hepatic
    truth = (portal | hepatic)[counted]
    image = clean(compound(sweep), 1.0, sweep.down_lps)
    # It is even given the box around the liver, and kept off the sector's edge.
    box = image.grid.window_of(segment_vessels(sweep).liver.grid)
    inside = eroded(ndimage.binary_fill_holes(image.array > LIT), 4)[box]
    image = type(image)(image.array[box], image.grid.cropped(box).affine)
    results = []
    for greys, array in (("linear", image.array), ("log", np.log(image.array + 0.2))):
        responses = [
            on_frames(image.with_array(frangi(array, [scale]) * inside), sweep, outlines)[counted]
            for scale in SCALES_MM
        ]
        for first, last in itertools.combinations_with_replacement(range(len(SCALES_MM)), 2):
            response = np.max(responses[first : last + 1], axis=0)
            for level in np.quantile(response, 1 - np.geomspace(3e-4, 0.02, 16)):
                setting = f"{greys} grey, {SCALES_MM[first]}-{SCALES_MM[last]} mm, over {level:.3g}"
                results.append((dice(response > level, truth), setting))
    print("Best of {} settings: Dice {:.3f} ({})".format(len(results), *max(results)))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
