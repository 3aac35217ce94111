"""How much of the Dice lost on another simulated scanner fine-tuning wins back.

python Testing/benchmarks/fine_tuning.py CACHE FOLDER

CACHE is from `livervessels prepare --ultrasound`. The scans, of livers that the shipped model never
saw, are kept in FOLDER. Each of four sites has five, with true labels, and 20 of other livers test.
"""

import sys
import time
from pathlib import Path

import numpy as np
import torch
from scipy import ndimage, stats

sys.path.insert(0, str(Path(__file__).parents[2]))

from livervessels.cli.main import main as command
from livervessels.methods.model import shipped_model
from livervessels.simulation.body import random_body
from livervessels.simulation.scan import simulate_scan
from livervessels.training.dataset import find_cases
from livervessels.training.evaluate_ultrasound import score_volume
from livervessels.training.liver_cache import read_livers
from livervessels.ultrasound.settings import UltrasoundSettings
from livervessels.values.itk import write_itk

VOXEL_MM = 0.9
SEEDS = 9, 10, 11, 12  # The recipe was set on seeds 7 and 8.


def other_scanner(image, random):
    """Coarse, strong speckle, edge enhancement, and a grey map that lifts the dark tones."""
    grey = image.array / np.float32(255)
    grain = ndimage.gaussian_filter(random.standard_normal(grey.shape, np.float32), 1.4)
    sharp = grey + 1.5 * (grey - ndimage.gaussian_filter(grey, 3))
    shown = (sharp.clip(0.02) ** 0.5 * np.exp(0.22 * grain / grain.std())).clip(0.01, 1)
    return image.with_array((255 * shown * (image.array > 0)).astype(np.uint8))


def simulate(cache, folder, seed):
    known = shipped_model("us_unet").training["patients"]
    livers = [liver for liver in read_livers(cache) if liver.patient not in known]
    for number in range(25):
        random = np.random.default_rng([seed, number])
        liver = livers[number % 3] if number < 5 else livers[3 + number % (len(livers) - 3)]
        body = random_body(liver, livers, torch.device("cpu"), random)
        scan = simulate_scan(body, random, "convex", False, voxel_mm=VOXEL_MM, severity=0.5)
        image, truth = scan.volume(VOXEL_MM)
        other = other_scanner(image, random)
        for part, volume in (
            {"site": other} if number < 5 else {"usual": image, "other": other}
        ).items():
            (case := folder / part / f"scan{number}").mkdir(parents=True)
            write_itk(volume, case / "ultrasound.nrrd")
            write_itk(truth, case / "labels.nrrd")


def dices(folder, model=""):
    cases = find_cases([folder], "ultrasound").values()
    return [score_volume(*case.read(), UltrasoundSettings(model=model))["dice"] for case in cases]


def recovered(usual, before, after, axis=-1):
    return np.sum(after - before, axis) / np.sum(usual - before, axis)


def tuned_scores(folder):
    start = time.perf_counter()
    status = command(
        ["train", str(folder / "site"), "--from", "us_unet", "-o", str(folder / "run")]
    )
    assert status == 0
    print(f"The command took {(time.perf_counter() - start) / 60:.1f} minutes.")
    other, model = folder / "other", folder / "run/model.npz"
    return np.array([dices(folder / "usual"), dices(other), dices(other, model)])


def show(name, scores):
    means = "{:.3f} as usual, {:.3f} on the other, {:.3f} tuned".format(*scores.mean(1))
    low, high = stats.bootstrap(scores, recovered, paired=True, random_state=0).confidence_interval
    print(f"{name}: mean Dice {means}.")
    print(f"Recovered: {recovered(*scores):.0%}, with a 95% interval of {low:.0%} to {high:.0%}.")


def main(cache, folder):
    sites = []
    for seed in SEEDS:
        if not (site := folder / str(seed)).exists():
            simulate(cache, site, seed)
        sites.append(tuned_scores(site))
        show(f"Site {seed}", sites[-1])
    show("All sites", np.hstack(sites))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
