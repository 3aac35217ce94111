"""Remove a first-order branch from real results, and bring it back with two clicks.

python Testing/benchmarks/two_clicks.py LABELLED_CASES

Each row is a test patient's left or right portal vein. The clicks lie up to 2 mm off its two ends.
"Blind" also erases the enhancement map, as if the network had never seen the branch.
"""

import json
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[2]
sys.path.insert(0, str(ROOT))

from livervessels.cli.tables import print_table
from livervessels.ct.anatomy import LEFT, POSTERIOR, RIGHT
from livervessels.ct.pipeline import segment_portal
from livervessels.ct.result import TREE
from livervessels.editing.follow import follow
from livervessels.editing.lines import Lines
from livervessels.editing.lumen import Evidence
from livervessels.editing.path import find_path
from livervessels.methods.model import shipped_model
from livervessels.training.dataset import find_cases
from livervessels.training.evaluate import tree_scores
from livervessels.training.reference import cut_reference
from livervessels.values.tree import Branch


def trials(ct, reference):
    result, random = segment_portal(ct), np.random.default_rng(0)
    whole, seen = result.drawing, Evidence(ct, result.enhancement)
    blind = Evidence(ct, result.enhancement.with_array(0 * result.enhancement.array))

    def box_dice(drawing):
        return tree_scores(drawing.masks[TREE], reference)["box_dice"]

    for side, names in (("left", [LEFT]), ("right", [RIGHT, POSTERIOR])):
        parts = next(
            filter(None, ([b for b in whole.branches if b.name.startswith(n)] for n in names))
        )
        without = follow(
            whole, replace(whole, branches=[b for b in whole.branches if b not in parts]), seen
        )
        clicks = np.array([parts[0].points_lps[0], parts[-1].points_lps[-1]])
        clicks += random.uniform(-1.15, 1.15, (2, 3))
        row = {"whole": box_dice(whole), "removed": box_dice(without)}
        for name, evidence in (("restored", seen), ("blind", blind)):
            start = time.perf_counter()
            points = find_path(clicks, Lines.of(without.branches), evidence)
            added = Branch("Added", points, np.full(len(points), np.nan), None, TREE)
            back = follow(without, replace(without, branches=[*without.branches, added]), evidence)
            row |= {name: box_dice(back), "seconds": time.perf_counter() - start}
        yield side, row


def main(folder):
    cuts = json.loads((ROOT / "Testing/data/cut_points.json").read_text())
    known, rows = shipped_model("ct_unet").training["patients"], {}
    for name, case in find_cases([folder]).items():
        if name not in known:
            ct, labels = case.read()
            rows |= {
                f"{name} {side}": row for side, row in trials(ct, cut_reference(labels, cuts[name]))
            }
    print_table("box Dice", rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
