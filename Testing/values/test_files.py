import contextlib

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from scipy.spatial.transform import Rotation

from livervessels.values.atomic import replacing_all
from livervessels.values.errors import InputError
from livervessels.values.image_files import read_volume
from livervessels.values.nifti import write_nifti
from livervessels.values.volume import Volume
from support.shapes import write_dicom

FORMATS = ["a.nii", "a.nii.gz", "a.nrrd", "a.nhdr", "a.mha", "a.mhd"]


@pytest.fixture
def image():
    made = sitk.GetImageFromArray(np.random.default_rng(0).integers(-900, 900, (9, 40, 31), "i2"))
    made.SetSpacing((0.7, 0.8, 2.5))
    made.SetOrigin((-123.4, 56.7, 8.9))
    made.SetDirection(Rotation.from_rotvec([0.1, -0.2, 0.3]).as_matrix().ravel().tolist())
    return made


@pytest.fixture
def volume(image, tmp_path):
    sitk.WriteImage(image, tmp_path / "source.nrrd")
    return read_volume(tmp_path / "source.nrrd")


def assert_same(found, wanted):
    np.testing.assert_array_equal(found.array, wanted.array)
    np.testing.assert_allclose(found.affine, wanted.affine, atol=1e-4)


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_is_placed_as_itk_places_it(image, tmp_path, name):
    folder = tmp_path / "Müller 肝"
    folder.mkdir()
    sitk.WriteImage(image, folder / name)
    found = read_volume(folder / name)
    np.testing.assert_array_equal(found.array, sitk.GetArrayFromImage(image))
    wanted = image.TransformIndexToPhysicalPoint((30, 5, 2))
    np.testing.assert_allclose(found.grid.to_lps([2, 5, 30]), wanted, atol=1e-4)


@pytest.mark.parametrize("name", ["a.nii.gz", "a.nii", "a.nrrd", "a.mha"])
def test_letter_case_does_not_matter(image, volume, tmp_path, name):
    sitk.WriteImage(image, tmp_path / name)
    assert_same(read_volume((tmp_path / name).rename(tmp_path / name.upper())), volume)


def test_itk_reads_our_nifti_on_the_same_grid(image, volume, tmp_path):
    write_nifti(volume.with_array(volume.array > 0), tmp_path / "mask.nii.gz")
    mask = sitk.ReadImage(tmp_path / "mask.nii.gz")
    np.testing.assert_array_equal(sitk.GetArrayFromImage(mask), volume.array > 0)
    for getter in ("GetOrigin", "GetSpacing", "GetDirection"):
        np.testing.assert_allclose(getattr(mask, getter)(), getattr(image, getter)(), atol=1e-4)


def test_a_tilted_gantry_survives_dicom_and_nifti(volume, tmp_path):
    affine = volume.affine.copy()
    affine[:3, 0] += 0.8 * affine[:3, 1]
    tilted = Volume(volume.array, affine)
    write_dicom(tilted, tmp_path / "dicom")
    write_nifti(read_volume(tmp_path / "dicom"), tmp_path / "a.nii.gz")
    assert_same(read_volume(tmp_path / "a.nii.gz"), tilted)


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "a.nrrd", "a.mha"])
@pytest.mark.parametrize("kept", [0, 0.005, 0.6, 0.98])
@pytest.mark.parametrize("compressed", [False, True])
def test_a_truncated_file_is_refused_quietly(image, tmp_path, capfd, name, kept, compressed):
    path = tmp_path / name
    sitk.WriteImage(image, path, compressed)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept)])
    with pytest.raises(InputError, match="damaged"):
        read_volume(path)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("name", ["a.nii.gz", "a.nrrd", "a.mha"])
def test_what_is_not_one_grey_volume_is_named(image, volume, tmp_path, name):
    refused = {
        "one slice": [image[:, :, 0], image[:, :, :1]],
        "colour or 4D": [sitk.Compose([image] * 3), sitk.JoinSeries([image] * 2)],
    }
    for cause, images in refused.items():
        for bad in images:
            sitk.WriteImage(bad, tmp_path / name)
            with pytest.raises(InputError, match=cause):
                read_volume(tmp_path / name)
    sitk.WriteImage(sitk.JoinSeries([image]), tmp_path / name)
    assert_same(read_volume(tmp_path / name), volume)


def test_a_nifti_with_no_orientation_is_refused(volume, tmp_path):
    nibabel.Nifti1Image(volume.array, None).to_filename(tmp_path / "a.nii")
    with pytest.raises(InputError, match="oriented"):
        read_volume(tmp_path / "a.nii")


@pytest.mark.parametrize("name", ["a.nii", "a.nrrd", "a.mha"])
def test_an_absurd_size_is_refused_from_the_header(image, tmp_path, name):
    sitk.WriteImage(image, tmp_path / name)
    content = (tmp_path / name).read_bytes().replace(b"31 40 9", b"30000 30000 30000")
    small, large = (np.array(size, "<i2").tobytes() for size in ([31, 40, 9], [30000] * 3))
    (tmp_path / name).write_bytes(content.replace(small, large))
    with pytest.raises(InputError, match="more than the 2,147,483,648 voxels"):
        read_volume(tmp_path / name)


@pytest.mark.parametrize("seed", range(60))
def test_a_garbled_nifti_header_is_read_or_gets_a_sentence(volume, tmp_path, capfd, seed):
    write_nifti(volume, path := tmp_path / "a.nii")
    content, random = np.fromfile(path, "u1"), np.random.default_rng(seed)
    content[random.integers(0, 130, 6)] = random.integers(0, 256, 6)
    content.tofile(path)
    with contextlib.suppress(InputError):
        assert read_volume(path).array.ndim == 3
    assert capfd.readouterr() == ("", "")


class TestDicom:
    def test_is_found_among_scouts_and_stray_files(self, volume, tmp_path):
        write_dicom(volume, tmp_path / "in" / "a" / "b")
        write_dicom(volume.with_array(volume.array[:1]), tmp_path / "in", 2)
        write_dicom(volume, tmp_path / "in" / "mr", 3, modality="MR")
        (tmp_path / "in" / "notes.txt").write_text("hello")
        assert_same(read_volume(tmp_path / "in"), volume)

    def test_two_series_are_listed_and_one_can_be_chosen(self, volume, tmp_path):
        other = volume.with_array(volume.array[:4] + 1)
        write_dicom(volume, tmp_path / "in", 2)
        write_dicom(other, tmp_path / "in", 5, "x")
        with pytest.raises(InputError, match=r"series 2 \(9 slices\), series 5 \(4 slices\)"):
            read_volume(tmp_path / "in")
        assert_same(read_volume(tmp_path / "in", 5), other)

    def test_a_missing_slice_is_never_closed_up(self, volume, tmp_path):
        write_dicom(volume, tmp_path / "in")[4].unlink()
        with pytest.raises(InputError, match="missing"):
            read_volume(tmp_path / "in")

    def test_repeated_positions_are_never_blended(self, volume, tmp_path):
        for prefix in "ab":
            write_dicom(volume, tmp_path / "in", prefix=prefix, SeriesInstanceUID="1.2.3")
        with pytest.raises(InputError, match="twice"):
            read_volume(tmp_path / "in")

    def test_a_truncated_slice_is_refused(self, volume, tmp_path):
        path = write_dicom(volume, tmp_path / "in")[4]
        path.write_bytes(path.read_bytes()[:-500])
        with pytest.raises(InputError):
            read_volume(tmp_path / "in")


def test_a_failed_write_leaves_the_folder_as_it_was(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(OSError), replacing_all(tmp_path, ["a", "b"]) as drafts:
        drafts[0].write_text("new")
        raise OSError
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "old"}
