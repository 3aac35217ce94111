"""The scans that the speed benchmark runs on."""

import numpy as np


def make_inputs(source, folder):
    make_scans(source, folder)
    make_ultrasound(folder)


def make_scans(source, folder):

    from livervessels.methods.resample import resample
    from livervessels.values.image_files import read_volume
    from livervessels.values.nifti import write_nifti
    from livervessels.values.volume import Grid
    from support.shapes import write_dicom

    ct = read_volume(source)
    box = ct.grid.bounds
    width, _, height = box.high - box.low
    affine = Grid.covering(box, (width / 511, width / 511, height / 149)).affine
    affine[1, 3] = (box.low[1] + box.high[1] - width) / 2
    scan = resample(ct, Grid((150, 512, 512), affine), -1000)
    # Real scans are noisy, which makes them slow to decompress.
    noise = np.random.default_rng(0).normal(0, 8, scan.array.shape)
    array = (scan.array + noise).astype(np.int16)
    write_nifti(scan.with_array(array), folder / "150.nii.gz")
    write_dicom(scan.with_array(array), folder / "dicom")
    longer = np.concatenate([np.repeat(array[:1], 1350, axis=0), array])
    write_nifti(scan.with_array(longer), folder / "1500.nii.gz")
    write_nifti(
        small := resample(ct, Grid.covering(box, (1.5, 1.5, 3)), -1000), folder / "small.nii.gz"
    )
    write_nifti(small.with_array(np.full_like(small.array, 30)), folder / "dose.nii.gz")


def make_ultrasound(folder):

    from livervessels.methods.resample import resample
    from livervessels.simulation.ultrasound_phantom import phantom_scan
    from livervessels.values.image_files import write_volume
    from livervessels.values.volume import Grid

    image, truth = phantom_scan().volume(0.5)
    write_volume(truth.with_array(truth.array * (truth.array < 3)), folder / "veins.nii.gz")
    box = image.grid.bounds
    fine = resample(image, Grid.covering(box, (box.high - box.low) / (511, 399, 255))).array
    grain = 1 + 0.08 * np.random.default_rng(0).standard_normal(fine.shape, np.float32)
    affine = Grid.covering(box, (box.high - box.low) / (511, 399, 255)).affine
    volume = type(image)((fine * grain).clip(0, 255).astype(np.uint8), affine)
    write_volume(volume, folder / "ultrasound.nrrd")
