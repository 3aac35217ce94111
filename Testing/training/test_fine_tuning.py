import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

from livervessels.ct.result import STYLES
from livervessels.methods.model import WEIGHTS, Model, shipped_model
from livervessels.methods.resample import resample
from livervessels.training import recipes
from livervessels.training.compare import verdict
from livervessels.training.dataset import find_cases
from livervessels.training.saved_cases import save_case
from livervessels.ultrasound.result import KINDS
from livervessels.values.errors import InputError
from livervessels.values.nifti import write_nifti
from livervessels.values.segment import styled
from livervessels.values.slicer_files import write_segmentation
from livervessels.values.volume import Grid, Volume
from support.shell import run


@pytest.fixture(scope="module")
def site(tmp_path_factory, phantom):
    """Two corrected CT scans."""
    folder = tmp_path_factory.mktemp("site")
    for offset in (0, 1):
        save_case(
            phantom.ct.with_array(phantom.ct.array + offset),
            {"portal_tree": phantom.portal},
            folder,
        )
    return folder


def test_fine_tuning_changes_the_model_and_sets_it_beside_the_old(site, tmp_path, capsys):
    assert run("train", site, "--from", "ct_unet", "-o", tmp_path, "--steps", 2) == 0
    printed, old, new = (
        capsys.readouterr().out,
        shipped_model("ct_unet"),
        Model.load(tmp_path / "model.npz"),
    )
    assert "| old_dice | new_dice |" in printed and "NOT better" in printed
    (held_out,) = (case.name for case in site.iterdir() if case.name in printed)
    assert len(set(new.training["patients"]) - set(old.training["patients"])) == 1
    assert held_out.split("_")[0] not in new.training["patients"]
    before, after = old.network.state_dict(), new.network.state_dict()
    assert not torch.equal(before["head.bias"], after["head.bias"])
    assert torch.equal(before["stem.1.running_mean"], after["stem.1.running_mean"])


def test_an_ultrasound_model_learns_from_saved_volumes(ultrasound, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(recipes, "_STEPS_A_RECORDING", 1)
    image, truth = ultrasound
    masks = {name: truth.with_array(truth.array == kind) for name, kind in KINDS.items()}
    save_case(image, masks, tmp_path / "site")
    command = "train", tmp_path / "site", "-o", tmp_path / "run", "--hold-out", "--from"
    assert run(*command, "ct_unet") == 2
    assert "other modality" in capsys.readouterr().err
    (tmp_path / "cut.npz").write_bytes((WEIGHTS / "us_unet.npz").read_bytes()[:900_000])
    assert run(*command, tmp_path / "cut.npz") == 2
    assert "damaged" in capsys.readouterr().err
    assert run(*command, "us_unet") == 0
    assert "nothing shows" in capsys.readouterr().out
    (last,) = json.loads((tmp_path / "run/history.json").read_text())
    assert last["step"] == 1  # The run's length follows the number of cases.
    # Image and labels stay together through cleaning, turning and flipping.
    assert last["loss"] < 1.2


def test_two_processes_share_one_run(site, tmp_path):
    """Each draws its own batches, so the result differs from one process's."""
    command = [
        "train",
        site,
        "--from",
        "ct_unet",
        "--steps",
        "2",
        "--batch",
        "1",
        "--device",
        "cpu",
        "--hold-out",
    ]
    launcher = [
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--rdzv-backend=c10d",
        "--rdzv-endpoint=127.0.0.1:0",
        "--local-addr=127.0.0.1",
    ]
    done = subprocess.run(
        [sys.executable, "-m", *launcher, "-m", "livervessels", *command, "-o", tmp_path / "two"],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("Wrote") == 1
    assert run(*command, "-o", tmp_path / "one") == 0
    one, two = (Model.load(tmp_path / name / "model.npz") for name in ("one", "two"))
    assert two.training["steps_done"] == 2
    assert not torch.equal(one.network.head.bias, two.network.head.bias)


def test_the_verdict_is_plain():
    assert "is better" in verdict([{"old_dice": 0.7, "new_dice": 0.8}] * 5)
    assert "weak evidence" in verdict([{"old_dice": 0.7, "new_dice": 0.8}])
    assert "NOT better" in verdict([{"old_dice": 0.7, "new_dice": 0.702}])


@pytest.mark.parametrize("layout", ["nnU-Net", "Decathlon", "BTCV", "TotalSegmentator", "Slicer"])
def test_every_layout_gives_the_same_labels(tmp_path, phantom, layout):
    ct = resample(phantom.ct, Grid.covering(phantom.ct.grid.bounds, 6))
    vein, liver = (
        ct.with_array(mask.at(ct.grid.centres_lps()))
        for mask in (phantom.portal, phantom.organs["liver"])
    )
    theirs = ct.with_array(
        np.select([vein.array, liver.array, ct.array > 200], [10, 6, 1]).astype("u1")
    )
    theirs = Volume(theirs.array.swapaxes(0, 1), theirs.affine[:, [1, 0, 2, 3]])
    names = {"background": 0, "bone": 1, "Liver": 6, "portal_vein_and_splenic_vein": 10}
    files = {
        "nnU-Net": {"imagesTr/p_01_0000": ct, "labelsTr/p_01": theirs},
        "Decathlon": {"imagesTr/p_01": ct, "labelsTr/p_01": theirs, "labelsTr/._p_01": theirs},
        "BTCV": {"img/img01": ct, "label/label01": theirs},
        "TotalSegmentator": {
            "s1/ct": ct,
            "s1/segmentations/liver": liver,
            "s1/segmentations/portal_vein": vein,
            "s1/segmentations/liver_vessels": liver,
        },
        "Slicer": {"s1/CT": ct},
    }[layout]
    for name, volume in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        write_nifti(volume, tmp_path / f"{name}.nii.gz")
    if layout == "Slicer":
        styles = {"a": STYLES["portal_vein"], "b": replace(STYLES["chbt"], name="liver")}
        layers = [[segment] for segment in styled(styles, {"a": vein, "b": liver})]
        write_segmentation(layers, ct.grid, tmp_path / "s1/Segmentation.seg.nrrd")
    elif layout == "BTCV":
        with pytest.raises(InputError, match="--labels"):
            find_cases([tmp_path])
    elif layout != "TotalSegmentator":
        described = (
            names if layout == "nnU-Net" else {number: name for name, number in names.items()}
        )
        (tmp_path / "dataset.json").write_text(json.dumps({"labels": described}))
    (case,) = find_cases(
        [tmp_path], "ct", {10: "portal", 6: "liver"} if layout == "BTCV" else None
    ).values()
    assert "_" not in case.name
    np.testing.assert_array_equal(
        case.read()[1].array, np.select([vein.array, liver.array], [1, 2])
    )
