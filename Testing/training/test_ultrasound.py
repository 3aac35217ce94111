import json
from dataclasses import replace

import numpy as np
import pytest
import torch

from livervessels.cli.main import main
from livervessels.methods.model import WEIGHTS, Model
from livervessels.training import loop, prepare_livers, scans
from livervessels.training.evaluate_ultrasound import score_outlines
from livervessels.training.liver_cache import read_livers
from livervessels.training.recipes import RECIPES
from livervessels.values.nifti import write_nifti

CPU = torch.device("cpu")


def run(*arguments):
    return main([str(argument) for argument in arguments])


@pytest.fixture(scope="module")
def cache(tmp_path_factory, phantom):
    """One labelled scan, and one label map with no scan."""
    folder, names = tmp_path_factory.mktemp("livers"), ("portal", "cava", "aorta", "liver")
    labels = np.select([phantom.organs[name].array for name in names], [1, 3, 4, 2]).astype(
        np.uint8
    )
    (folder / "data/anna").mkdir(parents=True)
    write_nifti(phantom.ct, folder / "data/anna/ct.nii.gz")
    for path in ("data/anna/labels.nii.gz", "ben.nii.gz"):
        write_nifti(phantom.ct.with_array(labels), folder / path)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(prepare_livers, "VARIANTS", 1)
        assert (
            run("prepare", "--ultrasound", folder / "data", folder / "ben.nii.gz", "-o", folder)
            == 0
        )
    return folder


@pytest.fixture(autouse=True)
def small_pool(monkeypatch):
    monkeypatch.setattr(scans, "POOL", 2)


def test_the_cache_keeps_the_real_trunk_and_grows_the_rest(cache, phantom):
    anna, ben = read_livers(cache)
    assert (anna.surroundings is None, ben.surroundings is None) == (False, True)
    assert (anna.organs.portal.at(phantom.portal.points_lps()) > -1).mean() > 0.9
    portal, hepatic, _ = ben.veins[0]
    assert min(len(portal.tips), len(hepatic.tips)) > 100
    assert phantom.organs["cava"].at(hepatic.points_lps[0])


def test_batches_depend_only_on_the_step_and_put_targets_on_dark_lumens(cache):
    recipe = replace(RECIPES["us-unet"], patch=(48, 64, 64), scan_share=0.6, augment=False)
    first, second = (scans.ScanSampler(read_livers(cache), recipe, 0, CPU) for _ in range(2))
    assert not torch.equal(first[0].images, first[1].images)
    images, targets = second[1]
    assert torch.equal(images, first[1].images)
    assert images[:, 0][targets[:, 0] > 0.9].median() < images[:, 0][targets[:, 3] > 0.9].median()


def test_the_papers_recipe_trains_its_network(cache, tmp_path):
    recipe = replace(RECIPES["thomson2019"], patch=(32, 32, 32), steps=2, scan_share=0.3)
    model = loop.train(loop.Run(recipe, tmp_path), read_livers(cache), CPU)
    widths = {
        layer.out_channels
        for layer in model.network.down.modules()
        if hasattr(layer, "out_channels")
    }
    assert widths == {4, 8, 16, 32, 64}
    assert np.isfinite(json.loads((tmp_path / "history.json").read_text())[-1]["loss"])


def test_the_evaluator_simulates_only_unseen_livers(cache, tmp_path, capsys):
    shipped = Model.load(WEIGHTS / "us_unet.npz")
    replace(shipped, training={"patients": ["ben"]}).save(tmp_path / "model.npz")
    assert run("evaluate-ultrasound", cache, "--scans", 1, "--model", tmp_path / "model.npz") == 0
    printed = capsys.readouterr().out
    assert "| 1 anna" in printed
    assert "not accuracy on real ultrasound" in printed


def test_ignored_areas_count_for_nothing_and_shadows_count_against():
    def square(x):
        return [x, 0, x + 9, 0, x + 9, 9, x, 9]

    outlines = {"3": {"portal": [square(0)], "ignored": [square(10)], "shadow": [square(20)]}}
    found = np.zeros((1, 10, 30), int)
    found[..., 5:25] = 1
    scores = score_outlines(found, outlines)
    assert scores == pytest.approx({"dice": 0.5, "iou": 1 / 3, "portal_dice": 0.5, "shadow": 0.5})
