"""Small masks and DICOM series for tests."""

import numpy as np
import pydicom
from pydicom.uid import CTImageStorage, EnhancedCTImageStorage, ExplicitVRLittleEndian, generate_uid

from livervessels.simulation.vessels import depth_inside
from livervessels.values.tree import arc_lengths, points_at
from livervessels.values.volume import Box, Grid, Volume


def tubes(branches, spacing_mm=1.0):
    box = Box.around(np.concatenate([branch.points_lps for branch in branches])).grown(18)
    depth = depth_inside(branches, Grid.covering(box, spacing_mm))
    return depth.with_array(depth.array > 0)


def stored_as(volume, order, flipped):
    """The same voxels in the same places, with the array's axes flipped and reordered."""
    affine = volume.affine.copy()
    for axis in flipped:
        affine[:, 3] += affine[:, axis] * (volume.array.shape[axis] - 1)
        affine[:, axis] *= -1
    return Volume(np.flip(volume.array, flipped).transpose(order), affine[:, [*order, 3]])


def write_dicom(volume, folder, number=1, prefix="", modality="CT", **fields):
    """One file a slice, named out of order. Returns the paths in slice order.

    A field may be a function of the slice's index.
    """
    folder.mkdir(parents=True, exist_ok=True)
    series, spacing = generate_uid(), volume.grid.spacing_mm
    axes = (volume.affine[:3, :3] / spacing).T
    names = np.random.default_rng(0).permutation(len(volume.array))
    paths = [folder / f"{prefix}{name}" for name in names]
    for k, (pixels, path) in enumerate(zip(volume.array, paths, strict=True)):
        data = pydicom.Dataset()
        data.file_meta = pydicom.dataset.FileMetaDataset()
        data.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
        data.SOPClassUID, data.Modality, data.PatientName = CTImageStorage, modality, "Secret^Name"
        data.SeriesInstanceUID, data.SeriesNumber = series, number
        data.ImagePositionPatient = volume.grid.to_lps([k, 0, 0]).round(5).tolist()
        data.ImageOrientationPatient = np.round([*axes[2], *axes[1]], 8).tolist()
        data.PixelSpacing = spacing[1:].round(6).tolist()
        data.RescaleSlope, data.RescaleIntercept = 1, -1024
        data.StudyInstanceUID, data.FrameOfReferenceUID, data.PatientID = "1.2.4", "1.2.5", "Secret"
        for keyword, value in fields.items():
            setattr(data, keyword, value(k) if callable(value) else value)
        data.set_pixel_data((pixels + 1024).clip(0).astype(np.uint16), "MONOCHROME2", 16)
        data.save_as(path, enforce_file_format=True)
    return paths


def _item(**fields):
    made = pydicom.Dataset()
    made.update(fields)
    return [made]


def write_enhanced(volume, folder, phases=1):
    """One file, `IM1`, of shuffled frames each with its rescaling. A phase is 50 HU brighter."""
    (path,) = write_dicom(volume.with_array(volume.array[:1]), folder)
    data = pydicom.dcmread(path)
    path.unlink()
    frames = (
        np.random.default_rng(0).permutation(list(np.ndindex(phases, len(volume.array)))).tolist()
    )
    data.SOPClassUID = data.file_meta.MediaStorageSOPClassUID = EnhancedCTImageStorage
    data.SharedFunctionalGroupsSequence = _item(
        PlaneOrientationSequence=_item(ImageOrientationPatient=data.ImageOrientationPatient),
        PixelMeasuresSequence=_item(PixelSpacing=data.PixelSpacing, SliceThickness=2.5),
    )
    del data.ImageOrientationPatient, data.ImagePositionPatient, data.PixelSpacing
    del data.RescaleSlope, data.RescaleIntercept
    data.PerFrameFunctionalGroupsSequence = [
        _item(
            PlanePositionSequence=_item(
                ImagePositionPatient=volume.grid.to_lps([k, 0, 0]).round(5).tolist()
            ),
            FrameContentSequence=_item(TemporalPositionIndex=phase + 1),
            PixelValueTransformationSequence=_item(RescaleSlope=1, RescaleIntercept=-1000 - k),
        )[0]
        for phase, k in frames
    ]
    pixels = np.array([volume.array[k] + 1000 + k + 50 * phase for phase, k in frames], np.uint16)
    data.set_pixel_data(pixels, "MONOCHROME2", 16)
    data.save_as(folder / "IM1")


def points_along(points, step_mm):
    """A polyline's own points, and more between them, at most `step_mm` apart."""
    arc = arc_lengths(points)
    places = np.union1d(arc, np.arange(0, arc[-1], step_mm))
    return points_at(points, places)
