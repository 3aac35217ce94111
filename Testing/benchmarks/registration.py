"""Registration on simulated trials, beside plain ICP.

python Testing/benchmarks/registration.py TREES CACHE FOLDER

TREES holds the real `split*` vein trees. CACHE, from `livervessels prepare --ultrasound`, lends the
surroundings. Trials are simulated into FOLDER once, which takes about 10 s each.
"""

import sys
import time
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

sys.path.insert(0, str(Path(__file__).parents[2]))

from alignment_trials import make_trial, real_liver

from livervessels.cli.tables import print_table
from livervessels.registration.cloud import Cloud
from livervessels.registration.labels import veins_of
from livervessels.registration.matching import moved
from livervessels.registration.pipeline import align_clouds
from livervessels.training.liver_cache import read_livers
from livervessels.ultrasound.result import PORTAL
from livervessels.values.errors import InputError
from livervessels.values.volume import Volume

TRIALS, SEED = 102, 1  # The method was developed on 30 trials of seed 0.
WRONG_MM = 10.0


def plain_icp(moving, fixed):
    points, search = moving.points_lps, KDTree(fixed.points_lps)
    pose = np.column_stack([np.eye(3), fixed.points_lps.mean(0) - points.mean(0)])
    for _ in range(60):
        partners = fixed.points_lps[search.query(moved(points, pose))[1]]
        turn = Rotation.align_vectors(partners - partners.mean(0), points - points.mean(0))[
            0
        ].as_matrix()
        pose = np.column_stack([turn, partners.mean(0) - turn @ points.mean(0)])
    return pose


def ours(moving, fixed, landmarks=None):
    try:
        return align_clouds(moving, fixed, landmarks).matrix
    except InputError:
        return None


def trunk_of(cloud):
    """What a CT result holds: no hepatic veins, and only the wide portal ones."""
    return cloud[(cloud.kinds == PORTAL) & (cloud.radii_mm > 3)]


def main(trees, cache, folder):
    paths, errors, seconds, before = sorted(trees.glob("split*")), {}, [], None
    if missing := [n for n in range(TRIALS) if not (folder / f"{n}.npz").exists()]:
        folder.mkdir(parents=True, exist_ok=True)
        hosts, livers = read_livers(cache), list(map(real_liver, paths))
        for n in missing:
            trial = make_trial(*livers[n % len(livers)], hosts, np.random.default_rng([SEED, n]))
            np.savez_compressed(folder / f"{n}.npz", **trial)
    for n in range(TRIALS):
        trial, start = dict(np.load(folder / f"{n}.npz")), time.perf_counter()
        moving, fixed = (
            Cloud.of(veins_of(Volume(trial[side], trial[f"{side}_affine"])))
            for side in ("ultrasound", "preoperative")
        )
        poses = {"ours": ours(moving, fixed)}
        seconds.append(time.perf_counter() - start)
        poses["plain ICP"] = plain_icp(moving, fixed) if len(moving) else None
        poses["portal trunks only"] = ours(moving, trunk_of(fixed))
        poses |= {"another patient": ours(moving, before)} if before else {}
        before = fixed
        for name, pose in poses.items():
            gaps = (
                np.inf
                if pose is None
                else np.linalg.norm(moved(trial["targets"], pose) - trial["truth"], axis=1)
            )
            errors.setdefault(name, []).append(np.mean(gaps))
    rows = {
        name: {
            "median_mm": np.median(values),
            "under_10_mm": np.mean(np.less(values, WRONG_MM)),
            "refused": np.mean(np.isinf(values)),
            "wrong": np.mean(np.isfinite(values) & np.greater_equal(values, WRONG_MM)),
        }
        for name, values in errors.items()
    }
    print_table(f"{TRIALS} simulated trials", rows)
    print(f"Seconds from labels to pose: median {np.median(seconds):.1f}, most {max(seconds):.1f}.")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
