from dataclasses import replace

import numpy as np
import pytest

from livervessels.ct.result import TRACT, TREE, VEIN
from livervessels.editing.follow import follow
from livervessels.editing.lines import Lines
from livervessels.editing.lumen import Evidence
from livervessels.editing.path import find_path
from livervessels.values.drawing import pack_drawing, unpack_drawing
from livervessels.values.errors import InputError
from livervessels.values.tree import Branch
from livervessels.values.volume import Grid


@pytest.mark.parametrize("seed", range(12))
def test_any_drag_changes_the_contour_only_nearby(phantom, phantom_result, seed):
    random, old, scan = np.random.default_rng(seed), phantom_result.drawing, phantom.ct.grid
    branches = list(old.branches)
    number = random.integers(len(branches))
    points = branches[number].points_lps.copy()
    moved = random.integers(len(points))
    points[moved] += random.normal(0, 7, 3)
    branches[number] = replace(branches[number], points_lps=points)
    new = follow(
        old, replace(old, branches=branches), Evidence(phantom.ct, phantom_result.enhancement)
    )
    before, after = (
        {name: mask.padded_to(scan).array for name, mask in d.masks.items()} for d in (old, new)
    )
    assert new.masks[TREE].at(points[moved])
    assert after[TREE][after[VEIN]].all() and after[TRACT][after[VEIN]].all()
    changed = scan.to_lps(
        np.argwhere((before[TREE] != after[TREE]) | (before[VEIN] != after[VEIN]))
    )
    assert np.linalg.norm(changed - points[moved], axis=1).max(initial=0) < 30

    stored = unpack_drawing(pack_drawing(new, scan), scan)
    assert all(stored.masks[name].same_voxels(mask) for name, mask in new.masks.items())
    np.testing.assert_allclose(stored.branches[number].points_lps, points)


def test_the_image_alone_gives_a_bent_branch_its_path_and_wall(phantom, phantom_result):
    old = phantom_result.drawing
    blind = Evidence(
        phantom.ct, phantom_result.enhancement.with_array(0 * phantom_result.enhancement.array)
    )
    splenic = [branch for branch in old.branches if branch.name.startswith("Splenic")]
    without = follow(
        old, replace(old, branches=[b for b in old.branches if b not in splenic]), blind
    )
    points = find_path(
        np.array([(48, -13, -38), (112, 44, -18)]), Lines.of(without.branches), blind
    )
    assert phantom.portal.at(points).all()
    added = Branch("Added", points, np.full(len(points), np.nan), None, TREE)
    back = follow(without, replace(without, branches=[*without.branches, added]), blind)
    assert back.branches[-1].mean_diameter_mm == pytest.approx(splenic[0].mean_diameter_mm, abs=1)
    gained = back.masks[TREE].points_lps()
    assert phantom.portal.at(gained[~without.masks[TREE].at(gained)]).mean() > 0.85


@pytest.mark.parametrize(
    ("clicks", "cause"),
    [
        ([(0, 0, 0), (0, 0, 0.5)], "apart"),
        ([(0, 0, 0), (0, 0, 900)], "inside"),
        ([(0, 0, 0), (23, -5, -17)], "already"),
    ],
)
def test_useless_clicks_are_explained(phantom, phantom_result, clicks, cause):
    with pytest.raises(InputError, match=cause):
        find_path(
            np.array(clicks),
            Lines.of(phantom_result.branches),
            Evidence(phantom.ct, phantom_result.enhancement),
        )


def test_a_drawing_for_another_grid_is_refused(phantom, phantom_result):
    text = pack_drawing(phantom_result.drawing, phantom.ct.grid)
    with pytest.raises(InputError, match="resampled"):
        unpack_drawing(text, Grid((9, 9, 9), phantom.ct.affine))
