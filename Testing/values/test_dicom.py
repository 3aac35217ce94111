"""DICOM as archives hand it out."""

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom.uid import RLELossless

from livervessels.values.errors import InputError
from livervessels.values.image_files import read_volume
from livervessels.values.plus_files import read_ultrasound
from livervessels.values.volume import Volume
from support.shapes import write_dicom, write_enhanced

AFFINE = np.array([[0, 0, 0.7, -100], [0, 0.8, 0, -90], [2.5, 0, 0, 40], [0, 0, 0, 1]])
SERIES = {"SeriesInstanceUID": "1.2.3"}


@pytest.fixture
def volume():
    return Volume(np.random.default_rng(0).integers(-900, 900, (12, 40, 32), "i2"), AFFINE)


def assert_same(found, wanted):
    np.testing.assert_array_equal(found.array, wanted.array)
    np.testing.assert_allclose(found.affine, wanted.affine, atol=1e-4)


@pytest.mark.parametrize("offset_mm", [0, 1.25, 10])
@pytest.mark.parametrize("told_by", ["AcquisitionNumber", "InstanceNumber"])
def test_two_acquisitions_in_a_series_are_listed_not_blended(volume, tmp_path, offset_mm, told_by):
    later = Volume(volume.array + 7, AFFINE.copy())
    later.affine[2, 3] += offset_mm
    for n, phase in enumerate((volume, later)):
        mark = n + 1 if told_by == "AcquisitionNumber" else lambda k, n=n: 100 * n + k + 1
        write_dicom(phase, tmp_path, 3, f"p{n}", **SERIES, **{told_by: mark})
    for series in (None, 3):
        with pytest.raises(InputError, match=r"series 3_1 \(12 slices\), series 3_2 \(12"):
            read_volume(tmp_path, series)
    assert_same(read_volume(tmp_path, "3_1"), volume)
    assert_same(read_volume(tmp_path, "3_2"), later)


def test_a_stepping_couchs_blocks_are_one_volume(volume, tmp_path):
    write_dicom(volume, tmp_path, AcquisitionNumber=lambda k: 9 - k // 4)
    assert_same(read_volume(tmp_path), volume)


def test_copies_reports_and_scouts_are_passed_over(volume, tmp_path):
    for path in write_dicom(volume, tmp_path / "a", **SERIES):
        (tmp_path / f"Copy of {path.name}.DCM").write_bytes(path.read_bytes())
    write_dicom(volume, tmp_path / "b", ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"], **SERIES)
    write_dicom(volume, tmp_path / "c", 9, modality="SR")
    for seed in range(20):
        (tmp_path / f"junk{seed}").write_bytes(np.random.default_rng(seed).bytes(seed * 37))
    assert_same(read_volume(tmp_path), volume)


def test_uneven_slices_keep_their_true_positions(tmp_path):
    heights = np.array([0, 2, 4, 6, 8, 13, 18, 23, 28, 30, 32])
    ramp = Volume(np.tile(10 * heights[:, None, None], (1, 8, 8)), AFFINE)
    write_dicom(ramp, tmp_path, ImagePositionPatient=lambda k: [0, 0, int(heights[k])])
    found = read_volume(tmp_path)
    assert found.grid.spacing_mm[0] == 2
    np.testing.assert_allclose(found.array, 10 * found.grid.centres_lps()[..., 2], atol=0.5)


@pytest.mark.parametrize("lost", [[1], [10], [4, 5, 6], [3, 5, 7]])
def test_lost_slices_are_named(volume, tmp_path, lost):
    paths = write_dicom(volume, tmp_path, InstanceNumber=lambda k: k + 1)
    for k in lost:
        paths[k].unlink()
    with pytest.raises(InputError, match="missing slices"):
        read_volume(tmp_path)


@pytest.mark.parametrize("compressor", ["RLE", "JPEG", "JPEG2000"])
def test_compressed_slices_are_read(volume, tmp_path, compressor):
    for path in write_dicom(volume, tmp_path, SliceThickness=2.5):
        data = pydicom.dcmread(path)
        if compressor == "RLE":
            data.compress(RLELossless)
        else:
            packed = tmp_path / "packed.dcm"
            sitk.WriteImage(
                sitk.GetImageFromArray(data.pixel_array), packed, True, compressor=compressor
            )
            source = pydicom.dcmread(packed)
            data["PixelData"] = source["PixelData"]
            data.file_meta.TransferSyntaxUID = source.file_meta.TransferSyntaxUID
            packed.unlink()
        assert data.file_meta.TransferSyntaxUID.is_compressed
        data.save_as(path)
    assert_same(read_volume(tmp_path), volume)


def test_enhanced_frames_go_where_their_own_headers_say(volume, tmp_path):
    write_enhanced(volume, tmp_path, phases=2)
    with pytest.raises(InputError, match=r"series 1_2"):
        read_volume(tmp_path / "IM1")
    assert_same(read_volume(tmp_path / "IM1", "1_2"), volume.with_array(volume.array + 50))


def test_ultrasound_cine_is_never_a_volume(volume, tmp_path):
    path = write_dicom(volume, tmp_path, modality="US")[0]
    for read in (read_volume, read_ultrasound):
        for source in (path, tmp_path):
            with pytest.raises(InputError, match="no positions"):
                read(source)
