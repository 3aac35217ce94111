import json

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
import vtk
from pydicom.uid import ExplicitVRLittleEndian, RTDoseStorage
from vtk.util.numpy_support import vtk_to_numpy

from livervessels.ct.outputs import write_outputs
from livervessels.radiotherapy.dose import Dose, bed10, check_dose, physical_gy
from livervessels.radiotherapy.dose_files import read_dose
from livervessels.values.errors import InputError
from livervessels.values.frames import affine_from_ras
from livervessels.values.image_files import read_volume
from livervessels.values.volume import Volume
from support.places import DATA, needs_data
from support.shapes import write_dicom
from support.shell import run

ECLIPSE = DATA / "rt/eclipse"
# 4 x 4 x 4 cm, with z from -20 to 20.
CUBE = Volume(
    np.ones((16, 40, 40), bool),
    np.array([[0, 0, 1, 0], [0, 1, 0, 0], [2.5, 0, 0, -18.75], [0, 0, 0, 1]]),
)


def write_rtdose(path, heights=range(-120, 121, 4), **fields):
    """A dose of 30 Gy + 0.2 Gy for each mm of z."""
    data, heights = pydicom.Dataset(), np.array(heights)
    data.file_meta = pydicom.dataset.FileMetaDataset()
    data.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    data.SOPClassUID, data.Modality, data.FrameOfReferenceUID = RTDoseStorage, "RTDOSE", "1.2.5"
    data.DoseUnits, data.DoseType, data.DoseSummationType = "GY", "PHYSICAL", "PLAN"
    data.ImagePositionPatient = [-200, -150, int(heights[0])]
    data.ImageOrientationPatient, data.PixelSpacing = [1, 0, 0, 0, 1, 0], [10, 20]
    data.GridFrameOffsetVector, data.DoseGridScaling = (heights - heights[0]).tolist(), 0.01
    pixels = np.tile(3000 + 20 * heights[:, None, None], (1, 31, 21))
    data.set_pixel_data(pixels.astype(np.uint16), "MONOCHROME2", 16)
    data.update(fields)
    data.save_as(path, enforce_file_format=True)
    return path


@pytest.mark.parametrize(
    ("bed", "in_3", "in_5"), [(40, 22.7, 26.2), (30, 18.5, 21.1), (72, 33.8, 40), (66, 32.0, 37.7)]
)
def test_bed_gives_the_published_conversions(bed, in_3, in_5):
    for fractions, dose in ((3, in_3), (5, in_5)):
        assert physical_gy(bed, fractions) == pytest.approx(dose, abs=0.1)
        assert bed10(physical_gy(bed, fractions), fractions) == pytest.approx(bed)


@pytest.mark.parametrize(
    "heights", [range(-40, 41, 4), range(40, -41, -4), [-40, -30, -20, -18, 0, 2, 40]]
)
def test_a_ramp_gives_the_volumes_that_geometry_does(tmp_path, heights):
    checked = check_dose(CUBE, read_dose(write_rtdose(tmp_path / "d", heights), "1.2.5"), 3, 15)
    rows = {row["measure"]: row for row in checked["measures"]}
    assert rows["Mean BED10"]["value"] == pytest.approx(30 + (900 + 16 / 3) / 30, abs=0.1)
    for bed, cc in ((30, 64), (40, 64), (66, 16.3), (72, 1.2)):
        assert rows[f"VBED10 {bed}"]["value"] == pytest.approx(cc, abs=1)
    assert [row["verdict"] for row in rows.values()] == ["AT OR OVER"] * 3 + ["below"] * 2
    assert checked["warnings"] == []


def test_a_dose_that_misses_part_of_the_tract_never_reads_as_safe(tmp_path):
    checked = check_dose(
        CUBE, read_dose(write_rtdose(tmp_path / "d", range(-42, 0, 4)), "1.2.5"), 3, 15
    )
    assert "covers only 50%" in checked["warnings"][0]
    assert "below" not in [row["verdict"] for row in checked["measures"]]
    with pytest.raises(InputError, match="does not reach"):
        check_dose(CUBE, read_dose(write_rtdose(tmp_path / "d", range(60, 80, 4)), "1.2.5"), 3, 15)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"DoseUnits": "RELATIVE"}, "relative units"),
        ({"DoseSummationType": "BEAM"}, "one beam"),
        ({"DoseSummationType": "FRACTION_SESSION"}, "part of the plan"),
        ({"FrameOfReferenceUID": "1.2.6"}, "another frame"),
        ({"Modality": "RTPLAN"}, "not a plan's dose"),
        ({"DoseGridScaling": 1}, "not a total dose in Gy"),
    ],
)
def test_an_unusable_dose_is_refused(tmp_path, fields, cause):
    with pytest.raises(InputError, match=cause):
        check_dose(CUBE, read_dose(write_rtdose(tmp_path / "d", **fields), "1.2.5"), 5, 15)


def test_the_command_prints_and_plots(tmp_path, capsys, phantom, phantom_result):
    write_dicom(phantom.ct, tmp_path / "ct")
    write_outputs(phantom.ct, phantom_result, tmp_path)
    command = "dose", tmp_path, write_rtdose(tmp_path / "d.dcm"), "--fractions", 5, "-o", tmp_path
    assert run(*command) == 2
    assert "frame of reference" in capsys.readouterr().err
    assert run(*command, "--ct", tmp_path / "ct") == 0
    printed = capsys.readouterr().out
    assert all(
        text in printed for text in ("VBED10 72 (40.0 Gy)", "Toesca", "primary liver cancer")
    )
    checked = json.loads((tmp_path / "dose.json").read_text())
    assert checked["tract_cc"] == pytest.approx(phantom_result.tract.volume_ml(), abs=0.1)
    assert (tmp_path / "dvh.png").stat().st_size > 10_000


@needs_data
def test_a_planning_systems_rtdose_is_placed_as_itk_places_it():
    path = DATA / "rt/raystation/rtdose.dcm"
    dose, image = read_dose(path, pydicom.dcmread(path).FrameOfReferenceUID), sitk.ReadImage(path)
    np.testing.assert_allclose(dose.volume.array, sitk.GetArrayFromImage(image) * 3.372591e-5, 1e-5)
    np.testing.assert_allclose(
        dose.volume.grid.to_lps([7, 5, 3]), image.TransformIndexToPhysicalPoint((3, 5, 7))
    )
    assert "effective" in dose.warnings[0]


def filled(path):
    """A structure's contours, which lie 2.5 mm apart, as a mask."""
    reader = vtk.vtkXMLPolyDataReader()
    reader.SetFileName(str(path))
    reader.Update()
    contours, steps = reader.GetOutput(), np.array([1, 1, 2.5])
    low, high = np.reshape(contours.GetBounds(), (3, 2)).T
    counts = ((high - low) / steps + 1.5).astype(int)
    stencil, image = vtk.vtkPolyDataToImageStencil(), vtk.vtkImageStencilToImage()
    stencil.SetInputData(contours)
    stencil.SetOutputOrigin(low)
    stencil.SetOutputSpacing(steps)
    stencil.SetOutputWholeExtent([end for count in counts for end in (0, count - 1)])
    image.SetInputConnection(stencil.GetOutputPort())
    image.Update()
    affine = np.diag([*steps, 1])
    affine[:3, 3] = low
    array = vtk_to_numpy(image.GetOutput().GetPointData().GetScalars()).reshape(counts[::-1]) > 0
    return Volume(array, affine_from_ras(affine))


@needs_data
@pytest.mark.parametrize(("number", "cc"), list(enumerate([116.8, 49.2, 50.0, 48.6, 30.3], 1)))
def test_dvhs_agree_with_eclipse(number, cc):
    """Within 2% of the volume, or 1% of the highest dose."""
    dose = Dose(read_volume(ECLIPSE / "EclipseProstate_Dose.nrrd"))
    checked = check_dose(filled(next(ECLIPSE.glob(f"*/*_{number}.vtp"))), dose, 5, 15)
    assert checked["tract_cc"] == pytest.approx(cc, rel=0.02)
    levels, volumes = map(np.array, checked["dvh"].values())
    table = np.genfromtxt(
        ECLIPSE / "EclipseProstate_DvhTable_Eclipse.csv", delimiter=",", skip_header=1
    )
    theirs, shares = table[:, 2 * number : 2 * number + 2].T
    sound = theirs == np.maximum.accumulate(theirs)  # One row has 35.604 Gy as 0.00035604.
    assert sound.sum() > 1000
    slack = 0.01 * dose.volume.array.max()
    most, ours, least = (
        100 * np.interp(theirs + shift, levels, volumes / volumes[0])
        for shift in (-slack, 0, slack)
    )
    assert ((np.abs(ours - shares) <= 2) | ((least <= shares) & (shares <= most)))[sound].all()
