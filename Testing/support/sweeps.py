"""Tracked sweeps, and files as Plus writes them."""

import zlib

import numpy as np

from livervessels.methods.resample import rotation
from livervessels.values.sweep import Sweep
from livervessels.values.volume import Grid


def rigid(seed, reach=100):
    random, matrix = np.random.default_rng(seed), np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = rotation(random.normal(size=3)), random.normal(0, reach, 3)
    return matrix


def sweep_through(scan, count=90, pixel_mm=0.6):
    """The frames that a tracked probe would record of a simulated scan."""
    probe, box = scan.probe, scan.probe.bounds
    shape = (1, int((probe.depth_mm + 12) / pixel_mm), int(2 * box.high[2] / pixel_mm))
    poses = np.tile(np.eye(4), (count, 1, 1))
    for pose, tilt in zip(poses, np.linspace(-0.49, 0.49, count) * probe.sweep, strict=True):
        down = np.array([np.sin(tilt), np.cos(tilt), 0])
        pose[:3, :3] = np.column_stack([(0, 0, 1), down, np.cross((0, 0, 1), down)]) * pixel_mm
        pose[:3, 3] = down * (probe.pivot_mm - 10) - (0, probe.pivot_mm, box.high[2])
    frames = [scan.on(Grid(shape, pose[:, [2, 1, 0, 3]]))[0, 0].numpy() for pose in poses]
    return Sweep(np.rint(255 * np.array(frames)).astype(np.uint8), poses)


def ramp_sweep(seed=0, count=30, step_mm=1.3):
    """Parallel frames at any angle, whose grey is `ramp` of their place."""
    poses = np.tile(np.diag([0.3, 0.3, 0.3, 1]), (count, 1, 1))
    poses[:, 2, 3] = step_mm * np.arange(count)
    poses = rigid(seed, 5) @ poses
    planes = (Grid((1, 60, 80), pose[:, [2, 1, 0, 3]]).centres_lps()[0] for pose in poses)
    return Sweep(np.array([ramp(points) for points in planes], np.float32), poses)


def ramp(points):
    return 500 + points @ (1.0, 2.0, -1.5)


def spaced(matrix):
    return " ".join(f"{number:.9g}" for number in np.ravel(matrix))


def write_sequence(path, frames, transforms, orientation="MF", extra=None):
    """`transforms` holds one matrix a frame, by name. `extra` holds further fields."""
    fields = {}
    for number in range(len(frames)):
        prefix = f"Seq_Frame{number:04d}_"
        for name, matrices in transforms.items():
            fields[f"{prefix}{name}Transform"] = spaced(matrices[number])
            fields[f"{prefix}{name}TransformStatus"] = "OK"
        fields[f"{prefix}Timestamp"] = f"{number / 20:.3f}"
    fields |= extra or {}
    sizes, rgb = " ".join(map(str, frames.shape[2::-1])), frames.ndim == 4
    data = frames.astype(np.uint8).tobytes()
    if path.suffix.lower() == ".nrrd":
        lines = [
            *("NRRD0004", f"dimension: {frames.ndim}", "encoding: raw", "type: uint8"),
            *(f"kinds: {'vector ' * rgb}domain domain list", f"sizes: {'3 ' * rgb}{sizes}"),
            *("space dimension: 2", f"space directions: {'none ' * rgb}(1,0) (0,1) none"),
            f"ultrasound image orientation:={orientation}",
            *(f"{key}:={value}" for key, value in fields.items()),
            "",
        ]
    else:
        data = zlib.compress(data, 1)
        lines = [
            *("ObjectType = Image", "NDims = 3", "BinaryData = True", "CompressedData = True"),
            *(f"CompressedDataSize = {len(data)}", f"DimSize = {sizes}", "ElementSpacing = 1 1 1"),
            *(f"ElementNumberOfChannels = {1 + 2 * rgb}", "ElementType = MET_UCHAR"),
            f"UltrasoundImageOrientation = {orientation}",
            *(f"{key} = {value}" for key, value in fields.items()),
            "ElementDataFile = LOCAL",
        ]
    path.write_bytes("\n".join([*lines, ""]).encode() + data)
    return path


def write_config(path, image_to_probe=None, settings="", inside=""):
    calibration = ""
    if image_to_probe is not None:
        calibration = f'<Transform From="Image" To="Probe" Matrix="{spaced(image_to_probe)}"/>'
    stated = f"<VolumeReconstruction {settings}>{inside}</VolumeReconstruction>" if settings else ""
    path.write_text(
        f"<PlusConfiguration><CoordinateDefinitions>{calibration}</CoordinateDefinitions>"
        f"{stated}</PlusConfiguration>"
    )
    return path
