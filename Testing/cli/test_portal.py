import json
import subprocess
import sys
import zipfile

import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image
from scipy.spatial import KDTree

from livervessels.ct.result import OUTPUTS
from livervessels.methods.masks import components
from livervessels.methods.model import WEIGHTS
from livervessels.values.image_files import read_volume
from livervessels.values.nifti import write_nifti
from support.places import DATA, needs_data
from support.shapes import write_dicom
from support.shell import run


def test_the_demo_writes_every_output_on_the_scans_grid(tmp_path, phantom, phantom_result):
    command = [sys.executable, "-m", "livervessels", "demo", "-o", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert {path.name for path in tmp_path.iterdir()} == {*OUTPUTS, "ct.nii.gz", "ultrasound"}
    assert read_volume(tmp_path / "ultrasound/vessels.nii.gz").array.max() == 2
    tree, vein, tract = (
        read_volume(tmp_path / f"{name}.nii.gz") for name in ("portal_tree", "portal_vein", "chbt")
    )
    for mask in (tree, vein, tract):
        assert mask.array.shape == phantom.ct.array.shape
        np.testing.assert_allclose(mask.affine, phantom.ct.affine, atol=1e-4)
    np.testing.assert_array_equal(tree.array, phantom_result.tree.padded_to(tree.grid).array)
    assert 14.5 < KDTree(vein.points_lps()).query(tract.points_lps())[0].max() <= 15.001
    red, _, blue = np.moveaxis(np.array(Image.open(tmp_path / "preview.png"), int), -1, 0)
    assert (blue > red + 60).sum() > 3000


def test_dicom_gives_the_same_result_and_no_identifiers(tmp_path, capsys, phantom, phantom_result):
    write_dicom(phantom.ct, tmp_path / "Secret scan")
    model = tmp_path / "Secret model.npz"
    model.write_bytes((WEIGHTS / "ct_unet.npz").read_bytes())
    out = tmp_path / "Müller 肝"
    assert run("portal", tmp_path / "Secret scan", "-o", out, "--model", model) == 0
    report = json.loads((out / "report.json").read_text())
    assert report["measurements"] == phantom_result.report["measurements"]
    assert report["weights_sha256"] == phantom_result.report["weights_sha256"]
    assert not any(b"Secret" in path.read_bytes() for path in out.iterdir())
    assert "Secret" not in "".join(capsys.readouterr())


def test_earlier_outputs_are_replaced_only_on_request(tmp_path, capsys, phantom):
    write_nifti(phantom.ct, tmp_path / "ct.nii")
    (tmp_path / "portal_vein.nii.gz").write_text("corrected")
    command = "portal", tmp_path / "ct.nii", "-o", tmp_path, "--roi", 20, 40, 40, -60, -60, -30
    assert run(*command) == 2
    assert "--overwrite" in capsys.readouterr().err
    assert (tmp_path / "portal_vein.nii.gz").read_text() == "corrected"
    assert run(*command, "--overwrite") == 0
    assert 15 < read_volume(tmp_path / "portal_tree.nii.gz").points_lps()[:, 0].max() < 21.5
    assert "region of interest cuts" in capsys.readouterr().err


@pytest.mark.parametrize(
    "name", ["absent.nii", "junk.nrrd", "notes.txt", "empty", "slice.mha", "offset.nii", "tank.nii"]
)
def test_bad_input_gets_one_sentence_and_writes_nothing(tmp_path, capfd, phantom, name):
    ct, path = phantom.ct, tmp_path / name
    {
        "absent.nii": lambda: None,
        "junk.nrrd": lambda: path.write_text("NRRD0004 junk"),
        "notes.txt": lambda: path.write_text("hello"),
        "empty": path.mkdir,
        "slice.mha": lambda: sitk.WriteImage(sitk.GetImageFromArray(ct.array[40]), path),
        "offset.nii": lambda: write_nifti(ct.with_array(ct.array + 1024), path),
        "tank.nii": lambda: write_nifti(ct.with_array(ct.array * (ct.array < -900)), path),
    }[name]()
    assert run("portal", path, "-o", tmp_path / "out") == 2
    printed = capfd.readouterr()
    assert (printed.out, printed.err.count("\n"), printed.err[-2]) == ("", 1, ".")
    assert not (tmp_path / "out").exists()


def test_help_and_refusals_do_not_wait_for_torch(tmp_path):
    code = (
        "import sys; from livervessels.cli.main import main; "
        "assert main(['portal', 'absent.nii', '-o', 'out']) == 2 and 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@needs_data
def test_a_real_dicom_series_gives_one_forked_vein(tmp_path):
    zipfile.ZipFile(DATA / "ct/dicom/crlm1004.zip").extractall(tmp_path / "in")
    assert run("portal", tmp_path / "in", "-o", tmp_path / "out") == 0
    report = json.loads((tmp_path / "out/report.json").read_text())
    assert report["landmarks_lps_mm"]["bifurcation"]
    assert 6 < report["measurements"]["portal_vein_ml"] < 45
    tree = sitk.ReadImage(tmp_path / "out/portal_tree.nii.gz")
    series = sitk.ReadImage(
        sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(tmp_path / "in/crlm1004"))
    )
    assert components(sitk.GetArrayFromImage(tree))[1] == 1
    statistics = sitk.LabelStatisticsImageFilter()
    statistics.Execute(series, tree)  # ITK refuses two images on different grids.
    assert statistics.GetMean(1) > 110
