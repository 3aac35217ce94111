import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

from livervessels.cli.main import main
from livervessels.methods.model import WEIGHTS, Model
from livervessels.simulation.vessels import vessel
from livervessels.training import loop
from livervessels.training.cache import Flag, read_cases
from livervessels.training.patches import PatchSampler
from livervessels.training.recipes import RECIPES
from livervessels.training.split import held_out_sets
from livervessels.values.errors import InputError
from livervessels.values.nifti import write_nifti
from support.places import DATA, ROOT, needs_data
from support.shapes import tubes

CPU = torch.device("cpu")
TINY = replace(
    RECIPES["unet"],
    spec=replace(RECIPES["unet"].spec, options={"channels": [4, 8]}),
    patch=(16, 16, 16),
    jitter_mm=8,
    steps=12,
)


def run(*arguments):
    return main([str(argument) for argument in arguments])


def table_row(printed, label):
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in printed.splitlines()]
    at = next(n for n, row in enumerate(rows) if row[:1] == [label])
    header = next(rows[n - 1] for n in range(at, 0, -1) if rows[n][:1] == ["---"])
    return {name: float(cell) for name, cell in zip(header[1:], rows[at][1:], strict=True) if cell}


@pytest.fixture(scope="module")
def data(tmp_path_factory, phantom):
    """Three scans of two patients, and one more whose vein is not labelled."""
    folder, ct = tmp_path_factory.mktemp("data"), phantom.ct
    lobes = tubes([vessel("", [(-45, 25, 5), (-20, -15, 28), (40, -35, 35)], (42, 26))], 5)
    liver = lobes.at(ct.grid.to_lps(np.moveaxis(np.indices(ct.array.shape), 0, -1)))
    for name in ("anna", "anna_later", "ben", "carl"):
        (folder / name).mkdir()
        labels = np.where(phantom.portal.array & (name != "carl"), 1, 2 * liver).astype(np.uint8)
        write_nifti(ct, folder / name / "ct.nii.gz")
        write_nifti(ct.with_array(labels), folder / name / "labels.nii.gz")
    return folder


@pytest.fixture(scope="module")
def cache(tmp_path_factory, data):
    folder = tmp_path_factory.mktemp("cache")
    assert run("prepare", data, "-o", folder) == 0
    return folder


def test_the_cache_keeps_images_and_labels_in_place(cache, phantom):
    case, points = read_cases(cache, "hilum")[0], phantom.portal.points_lps()
    assert (case.flags.at(points) & int(Flag.VEIN)).all()
    assert np.abs(case.image.at(points) - phantom.ct.at(points).clip(-125, 275)).max() <= 2
    labelled = {case.name: case.labelled for case in read_cases(cache, "whole")}
    assert Flag.HILUM in labelled["ben"]
    assert labelled["carl"] == Flag.LIVER


def test_training_needs_only_torch_and_numpy():
    others = ["scipy", "SimpleITK", "nibabel", "maxflow", "matplotlib", "PIL"]
    block = f"import sys; sys.modules.update(dict.fromkeys({others}))"
    code = f"{block}; import livervessels.training.loop"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=ROOT)


def test_augmented_targets_stay_on_the_vein_and_unlabelled_ones_are_unknown(cache):
    patches = PatchSampler(read_cases(cache, "hilum"), replace(TINY, batch=60), 0)
    images, targets = patches[0]
    assert torch.equal(images, patches[0].images)
    assert not torch.equal(images, patches[1].images)
    assert (
        images[:, 0][targets[:, 0] > 0.9].median() > images[:, 0][targets[:, 0] == 0].median() + 1
    )
    assert (targets[:, 2:] == -1).all()  # The phantom's labels have no cava or aorta.


def test_the_network_learns(cache, tmp_path):
    recipe = replace(TINY, steps=400, augment=False, learning_rate=0.02)
    loop.train(loop.Run(recipe, tmp_path, frozenset({"ben"})), read_cases(cache, "hilum"), CPU)
    first, last = json.loads((tmp_path / "history.json").read_text())
    assert last["loss"] < first["loss"]
    assert last["held_out_dice"] > 0.75


@pytest.mark.parametrize("optimiser", ["adamw", "muon"])
def test_a_resumed_run_is_the_same_run(cache, tmp_path, monkeypatch, optimiser):
    recipe = replace(
        TINY, optimiser=optimiser, spec=replace(TINY.spec, options={"channels": [8, 8]})
    )
    monkeypatch.setattr(loop, "CHECKPOINT_STEPS", 4)
    cases, steps = read_cases(cache, "hilum"), []

    def interrupt(step, history):
        steps.append(step)
        if len(steps) == 6:
            raise KeyboardInterrupt

    whole = loop.train(loop.Run(recipe, tmp_path / "whole"), cases, CPU)
    with pytest.raises(KeyboardInterrupt):
        loop.train(loop.Run(recipe, tmp_path / "parts"), cases, CPU, interrupt)
    resumed = loop.train(loop.Run(recipe, tmp_path / "parts"), cases, CPU, interrupt)
    assert steps == [*range(1, 7), *range(5, 13)]
    torch.testing.assert_close(resumed.network.state_dict(), whole.network.state_dict())
    with pytest.raises(InputError, match="another recipe, seed"):
        loop.train(loop.Run(recipe, tmp_path / "parts", seed=1), cases, CPU)


def test_a_checkpoint_of_the_first_release_resumes(cache, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_STEPS", 4)
    cases, steps = read_cases(cache, "hilum"), []
    loop.train(loop.Run(TINY, tmp_path), cases, CPU)
    state = torch.load(tmp_path / "checkpoint.pt")
    identity = json.loads(state["run"])
    del identity["recipe"]["side_loss"], identity["recipe"]["spec"]["gamma"]
    old = {"run": json.dumps(identity), "history": [{"step": 8, "loss": 1.0}]}
    torch.save(state | old, tmp_path / "checkpoint.pt")
    loop.train(loop.Run(TINY, tmp_path), cases, CPU, lambda step, _: steps.append(step))
    assert steps == [9, 10, 11, 12]


def test_a_run_ends_on_time_with_steps_left(cache, tmp_path):
    run = loop.Run(replace(TINY, steps=10**6), tmp_path, minutes=0.005)
    assert 0 < loop.train(run, read_cases(cache, "hilum"), CPU).training["steps_done"] < 10**6


def test_a_model_labelled_case_can_be_prepared_and_stressed(data, tmp_path, capsys):
    assert run("label", data / "ben/ct.nii.gz", "-o", tmp_path / "dora") == 0
    assert run("prepare", tmp_path, "-o", tmp_path / "cache") == 0
    assert read_cases(tmp_path / "cache", "hilum")[0].labelled == Flag.VEIN | Flag.LIVER
    assert run("evaluate", tmp_path, "--stress") == 0
    printed = capsys.readouterr().out
    assert table_row(printed, "dora")["box_dice"] == 1
    assert (
        0
        < table_row(printed.partition("| metal")[1] + printed.partition("| metal")[2], "median")[
            "lost"
        ]
        < 0.1
    )


def test_a_model_without_a_checkpoint_is_not_overwritten(cache, tmp_path):
    (tmp_path / "model.npz").write_text("precious")
    with pytest.raises(InputError, match="already holds"):
        loop.train(loop.Run(TINY, tmp_path), read_cases(cache, "hilum"), CPU)


def test_going_on_from_a_model_remembers_whom_it_has_seen(cache, tmp_path):
    cases = read_cases(cache, "hilum")
    first = loop.train(loop.Run(TINY, tmp_path / "a"), cases[:2], CPU)
    still = replace(TINY, learning_rate=0, freeze_norm_after=0)
    second = loop.train(loop.Run(still, tmp_path / "b", start=first), cases[2:], CPU)
    assert second.training["patients"] == ["anna", "ben"]
    torch.testing.assert_close(second.network.state_dict(), first.network.state_dict())
    with pytest.raises(InputError, match="has seen anna"):
        loop.train(loop.Run(TINY, tmp_path / "c", frozenset({"anna"}), start=first), cases, CPU)


@pytest.mark.parametrize("folds", [2, 3, 7])
def test_folds_hold_out_each_patient_once(folds):
    sets = held_out_sets(set("abcdefg"), None, folds, seed=folds)
    assert len(sets) == folds
    assert sorted(name for held in sets for name in held) == list("abcdefg")


def test_cross_validation_keeps_a_patients_scans_together(cache, tmp_path):
    options = ["--preset", "ibragimov2017", "--folds", "2", "--steps", "2", "--batch", "2"]
    assert run("train", cache, "-o", tmp_path, *options) == 0
    seen = [Model.load(path).training["patients"] for path in tmp_path.glob("fold-*/model.npz")]
    assert sorted(seen) == [["anna"], ["ben"]]
    assert len(list(tmp_path.glob("fold-*/curves.png"))) == 2


def test_a_trained_model_is_evaluated_only_on_unseen_patients(data, cache, tmp_path, capsys):
    start = WEIGHTS / "ct_unet.npz"
    options = ["--hold-out", "ben", "--steps", "1", "--batch", "1"]
    assert run("train", cache, "-o", tmp_path, "--from", start, *options) == 0
    assert run("evaluate", data, "--model", tmp_path / "model.npz", "--ablation") == 0
    printed = capsys.readouterr().out
    assert "anna" not in printed
    assert table_row(printed, "ben")["box_dice"] > 0.7
    assert table_row(printed, "with centerline")["stray_ml"] == 0


def test_the_locator_trains_on_scans_with_only_a_liver(cache, tmp_path):
    options = ["--preset", "locator", "--hold-out", "--steps", "1"]
    assert run("train", cache, "-o", tmp_path, *options) == 0
    assert "carl" in Model.load(tmp_path / "model.npz").training["patients"]


@needs_data
@pytest.mark.parametrize(("method", "target"), [("unet", 0.875), ("triplanar", 0.78)])
def test_the_shipped_weights_reach_their_box_dice_on_unseen_patients(capsys, method, target):
    cuts = ROOT / "Testing/data/cut_points.json"
    assert run("evaluate", DATA / "ct/labelled", "--cuts", cuts, "--method", method) == 0
    printed = capsys.readouterr().out
    assert printed.count("| btcv") == 5
    assert "Note" not in printed
    assert table_row(printed, "median")["box_dice"] >= target
