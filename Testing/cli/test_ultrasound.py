import json

import numpy as np
import pytest
from PIL import Image

from livervessels.cli.main import main
from livervessels.training.evaluate_ultrasound import score_labels
from livervessels.ultrasound.result import OUTPUTS
from livervessels.values.image_files import read_volume, write_volume
from support.sweeps import rigid, write_config, write_sequence


def run(*arguments):
    return main([str(argument) for argument in arguments])


def test_a_volume_gets_every_output_on_its_grid(tmp_path, capsys, ultrasound, ultrasound_result):
    image, out = ultrasound[0], tmp_path / "out"
    write_volume(image, tmp_path / "Secret.nrrd")
    assert run("ultrasound", tmp_path / "Secret.nrrd", "-o", out) == 0
    assert {path.name for path in out.iterdir()} == set(OUTPUTS)
    vessels, liver = (read_volume(out / f"{name}.nii.gz") for name in ("vessels", "liver"))
    np.testing.assert_allclose(vessels.affine, image.affine, atol=1e-4)
    np.testing.assert_array_equal(
        vessels.array, ultrasound_result.vessels.padded_to(image.grid).array
    )
    assert not (liver.array & (vessels.array > 0)).any()
    assert liver.volume_ml() == pytest.approx(ultrasound_result.liver.volume_ml(), rel=0.03)
    assert "simulated" in json.loads((out / "report.json").read_text())["provenance"]
    assert not any(b"Secret" in path.read_bytes() for path in out.iterdir())
    red, green, blue = np.moveaxis(np.array(Image.open(out / "preview.png"), int), -1, 0)
    assert min((blue > red + 60).sum(), ((red > green + 60) & (blue > green + 40)).sum()) > 1000

    (out / "vessels.nii.gz").write_text("corrected")
    assert run("ultrasound", tmp_path / "Secret.nrrd", "-o", out) == 2
    assert "--overwrite" in capsys.readouterr().err
    assert (out / "vessels.nii.gz").read_text() == "corrected"


def test_a_sweep_with_its_calibration_gets_a_volume_too(tmp_path, capsys, sweep, ultrasound):
    calibration, out = rigid(2) @ np.diag([0.6, 0.6, 0.6, 1]), tmp_path / "out"
    tracked = {"ProbeToReference": sweep.poses @ np.linalg.inv(calibration)}
    path = write_sequence(tmp_path / "sweep.igs.nrrd", sweep.frames, tracked)
    assert run("ultrasound", path, "-o", out) == 2
    assert capsys.readouterr().err.count("\n") == 1
    assert not out.exists()

    config = write_config(tmp_path / "plus.xml", calibration)
    assert run("ultrasound", path, "-o", out, "--config", config) == 0
    volume, vessels = read_volume(out / "volume.nrrd"), read_volume(out / "vessels.nii.gz")
    assert vessels.array.shape == volume.array.shape
    assert score_labels(vessels.array, ultrasound[1].at(volume.grid.centres_lps()))["dice"] > 0.7

    alone = "reconstruct", path, "--config", config, "-o"
    assert run(*alone, tmp_path / "alone.nrrd") == 0
    np.testing.assert_array_equal(read_volume(tmp_path / "alone.nrrd").array, volume.array)
    capsys.readouterr()
    for arguments, cause in (
        ((*alone, tmp_path / "alone.nrrd"), "--overwrite"),
        ((*alone, tmp_path / "alone.png"), "must end in"),
        ((*alone, path, "--overwrite"), "would replace the sweep"),
        (("reconstruct", out / "volume.nrrd", "-o", tmp_path / "v.mha"), "no tracking"),
    ):
        assert run(*arguments) == 2
        assert cause in capsys.readouterr().err
