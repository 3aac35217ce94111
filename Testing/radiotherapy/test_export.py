import csv
import shutil
import subprocess

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
import vtk
from matplotlib.path import Path as Polygon
from scipy import ndimage

from livervessels.ct.outputs import write_outputs
from livervessels.ct.result import STYLES
from livervessels.methods.metrics import dice
from livervessels.methods.surface import write_stl
from livervessels.radiotherapy.contours import polygons
from livervessels.radiotherapy.export import export
from livervessels.radiotherapy.handover import Handover
from livervessels.values.errors import InputError
from livervessels.values.image_files import read_volume
from livervessels.values.nifti import write_nifti
from livervessels.values.segment import styled
from livervessels.values.volume import Volume
from support.shapes import write_dicom, write_enhanced
from support.shell import run

needs_checkers = pytest.mark.skipif(
    not (shutil.which("dciodvfy") and shutil.which("plastimatch")),
    reason="dicom3tools and plastimatch are not installed",
)
AFFINE = np.array(
    [[0, 0, 0.75, -123.456789012345], [0, 0.75, 0, -90.1], [2.5, 0, 0, 40], [0, 0, 0, 1]]
)


@pytest.fixture(scope="module")
def saved(tmp_path_factory, phantom, phantom_result):
    folder = tmp_path_factory.mktemp("saved")
    write_dicom(
        phantom.ct, folder / "ct", SpecificCharacterSet="ISO_IR 100", PatientName="Müller^Jo"
    )
    write_outputs(phantom.ct, phantom_result, folder / "result")
    assert run("export", folder / "result", "--ct", folder / "ct", "-o", folder / "out") == 0
    return folder


@pytest.fixture
def awkward():
    """A ring with an island in its hole, one pixel, two pixels, and two that touch at a corner."""
    array = np.zeros((6, 40, 48), bool)
    array[1:4, 5:30, 5:30], array[1:4, 10:25, 10:25], array[2, 16:19, 16:19] = True, False, True
    array[4, 3, 3] = array[4, 8, 8:10] = array[4, 20, 20] = array[4, 21, 21] = True
    return Volume(array, AFFINE)


def handover(mask, folder):
    return Handover(
        styled(STYLES, {"portal_vein": mask}), [{"name": "=1+1"}], mask.grid, dicom=[str(folder)]
    )


def rasterised(rtstruct, ct, folder):
    command = ["plastimatch", "convert", "--input", rtstruct, "--referenced-ct", ct]
    subprocess.run(
        [*command, "--output-prefix", folder, "--prefix-format", "nrrd"],
        check=True,
        capture_output=True,
    )
    return {
        path.stem: sitk.GetArrayFromImage(sitk.ReadImage(path)) > 0 for path in folder.iterdir()
    }


@needs_checkers
@pytest.mark.parametrize("name", ["rtstruct.dcm", "seg.dcm"])
def test_the_validator_finds_no_error(saved, name):
    done = subprocess.run(
        ["dciodvfy", saved / "out" / name], capture_output=True, text=True, errors="replace"
    )
    assert ("RTStructureSet" if name == "rtstruct.dcm" else "Segmentation") in done.stderr
    assert [line for line in done.stderr.splitlines() if "Error" in line] == []


@needs_checkers
def test_another_reader_gets_the_nested_structures_back(saved, tmp_path):
    found = rasterised(saved / "out/rtstruct.dcm", saved / "ct", tmp_path)
    assert len(found) == 3
    for name, file in (("V_Portal", "portal_vein"), ("cHBT", "chbt")):
        assert dice(found[name], read_volume(saved / f"result/{file}.nii.gz").array) > 0.99


@needs_checkers
def test_holes_and_tips_survive(awkward, tmp_path):
    write_dicom(awkward.with_array(awkward.array.astype("i2")), tmp_path / "ct")
    export(handover(awkward, tmp_path / "ct"), tmp_path)
    found = rasterised(tmp_path / "rtstruct.dcm", tmp_path / "ct", tmp_path / "back")
    np.testing.assert_array_equal(found["V_Portal"], awkward.array)
    for contour in pydicom.dcmread(tmp_path / "rtstruct.dcm").ROIContourSequence[0].ContourSequence:
        assert len(contour.ContourData) == 3 * contour.NumberOfContourPoints >= 9
        assert max(len(value.original_string) for value in contour.ContourData) <= 16
    assert list(csv.reader((tmp_path / "branches.csv").open(encoding="utf-8-sig")))[1] == ["'=1+1"]


def test_exports_refer_to_the_series_and_are_unapproved(saved):
    slices = {data.SOPInstanceUID: data for data in map(pydicom.dcmread, (saved / "ct").iterdir())}
    ct = next(iter(slices.values()))
    structures, seg = (
        pydicom.dcmread(saved / "out" / name) for name in ("rtstruct.dcm", "seg.dcm")
    )
    for made in (structures, seg):
        for keyword in ("PatientName", "PatientID", "StudyInstanceUID", "FrameOfReferenceUID"):
            assert made[keyword].value == ct[keyword].value
    assert (structures.ApprovalStatus, seg.ContentLabel) == ("UNAPPROVED", "UNAPPROVED")
    assert {roi.ROIGenerationAlgorithm for roi in structures.StructureSetROISequence} == {
        "AUTOMATIC"
    }
    assert seg.ReferencedSeriesSequence[0].SeriesInstanceUID == ct.SeriesInstanceUID
    for contour in structures.ROIContourSequence[0].ContourSequence:
        image = slices[contour.ContourImageSequence[0].ReferencedSOPInstanceUID]
        assert set(contour.ContourData[2::3]) == {image.ImagePositionPatient[2]}


@pytest.mark.parametrize("kind", ["tilted", "enhanced", "reordered"])
def test_each_frame_of_a_seg_lies_on_its_own_slice(awkward, tmp_path, kind):
    affine = AFFINE + np.outer([0, 0.7, 0, 0], [1, 0, 0, 0]) * (kind == "tilted")
    mask = Volume(awkward.array, affine)
    (write_enhanced if kind == "enhanced" else write_dicom)(
        mask.with_array(mask.array.astype("i2")), tmp_path / "ct"
    )
    given = (
        Volume(mask.array.swapaxes(0, 2), affine[:, [2, 1, 0, 3]]) if kind == "reordered" else mask
    )
    export(handover(given, tmp_path / "ct"), tmp_path)
    seg, found = pydicom.dcmread(tmp_path / "seg.dcm"), np.zeros_like(mask.array)
    for plane, groups in zip(seg.pixel_array, seg.PerFrameFunctionalGroupsSequence, strict=True):
        k, j, i = mask.grid.to_index(
            np.array(groups.PlanePositionSequence[0].ImagePositionPatient, float)
        )
        assert (j, i) == pytest.approx((0, 0), abs=0.01)
        found[round(k)] = plane
    np.testing.assert_array_equal(found, mask.array)


@pytest.mark.parametrize("seed", range(30))
def test_polygons_enclose_exactly_the_mask(seed):
    random = np.random.default_rng(seed)
    plane = ndimage.uniform_filter(random.random((14, 17)), seed % 3 + 1) > 0.45
    centres, inside = np.argwhere(np.ones_like(plane)) + (0.011, 0.003), np.zeros(plane.size, int)
    for polygon in polygons(plane):
        assert len(polygon) >= 3
        inside += Polygon(polygon).contains_points(centres)
    np.testing.assert_array_equal(inside, plane.ravel())


@pytest.mark.parametrize("mirrored", [1, -1])
def test_a_surface_is_closed_in_place_and_faces_outwards(tmp_path, mirrored):
    mask = Volume(np.ones((8, 20, 20), bool), AFFINE * [mirrored, 1, 1, 1])
    write_stl(mask, tmp_path / "a.stl")
    reader = vtk.vtkSTLReader()
    reader.SetFileName(str(tmp_path / "a.stl"))
    reader.Update()
    surface = reader.GetOutput()
    corners = surface.points[surface.GetPolys().GetConnectivityArray()]
    assert np.linalg.det(
        np.reshape(corners, (-1, 3, 3)).astype(float)
    ).sum() / 6000 == pytest.approx(mask.volume_ml(), 0.03)
    assert surface.GetCenter() == pytest.approx(mask.grid.bounds.centre, abs=1e-3)


def test_what_cannot_be_referred_to_is_explained(saved, awkward, phantom_result, tmp_path, capsys):
    assert run("export", saved / "result", "-o", tmp_path / "out") == 2
    assert "DICOM files" in capsys.readouterr().err
    write_dicom(awkward.with_array(awkward.array.astype("i2")), tmp_path / "other")
    assert run("export", saved / "result", "--ct", tmp_path / "other", "-o", tmp_path / "out") == 2
    assert "not the scan" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
    assert run("export", saved / "result", "--formats", "stl", "csv", "-o", tmp_path / "out") == 0
    with pytest.raises(InputError, match="empty"):
        export(handover(awkward.with_array(awkward.array & False), tmp_path), tmp_path)


def test_a_corrected_file_is_never_passed_over(saved, phantom, phantom_result, tmp_path, capsys):
    folder = shutil.copytree(saved / "result", tmp_path / "result")
    write_nifti(phantom_result.tree, folder / "portal_vein.nii.gz", phantom.ct.grid)
    assert run("export", folder, "--formats", "stl", "-o", tmp_path) == 2
    assert "one was corrected" in capsys.readouterr().err
    assert (
        run("export", folder / "segmentation.seg.nrrd", "--ct", saved / "ct", "-o", tmp_path) == 0
    )


def test_odd_patient_fields_are_exported_and_never_printed(
    awkward, tmp_path, capfd, caplog, recwarn
):
    write_dicom(
        awkward.with_array(awkward.array.astype("i2")),
        tmp_path / "ct",
        PatientName="Secret",
        PatientSex="U",
    )
    export(handover(awkward, tmp_path / "ct"), tmp_path)
    assert pydicom.dcmread(tmp_path / "seg.dcm").PatientName == "Secret"
    assert "Secret" not in str(
        [capfd.readouterr(), caplog.text, *(caught.message for caught in recwarn)]
    )
