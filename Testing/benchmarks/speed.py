"""Time both jobs through the shell, the console and the button (Linux).

python Testing/benchmarks/speed.py CT SWEEP

CT is resampled to 512 x 512 x 150, and then lengthened. SWEEP is a calibrated Plus sequence. The
ultrasound volume is simulated, at 512 x 400 x 256.

With dynamic-network-architectures installed, it also times one tile: a single 128-voxel cube
through a network of TotalSegmentator's shape, the least that any 1.5 mm run of that tool does.
"""

import importlib
import importlib.util
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

ROOT = Path(__file__).parents[2]
sys.path[:0] = map(str, (ROOT, ROOT / "Testing", ROOT / "PortalVeinSeg", ROOT / "HepaticUSVessels"))
REPEATS = 3


def seconds(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def make_scans(source, folder):
    import numpy as np

    from livervessels.methods.resample import resample
    from livervessels.values.image_files import read_volume
    from livervessels.values.nifti import write_nifti
    from livervessels.values.volume import Grid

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
    longer = np.concatenate([np.repeat(array[:1], 450, axis=0), array])
    write_nifti(scan.with_array(longer), folder / "600.nii.gz")


def make_ultrasound(folder):
    import numpy as np

    from livervessels.methods.resample import resample
    from livervessels.simulation.ultrasound_phantom import phantom_scan
    from livervessels.values.image_files import write_volume
    from livervessels.values.volume import Grid

    image = phantom_scan().volume(0.5)[0]
    box = image.grid.bounds
    fine = resample(image, Grid.covering(box, (box.high - box.low) / (511, 399, 255))).array
    grain = 1 + 0.08 * np.random.default_rng(0).standard_normal(fine.shape, np.float32)
    affine = Grid.covering(box, (box.high - box.low) / (511, 399, 255)).affine
    volume = type(image)((fine * grain).clip(0, 255).astype(np.uint8), affine)
    write_volume(volume, folder / "ultrasound.nrrd")


def time_shell(folder, job, scan, *options):
    command = [sys.executable, "-m", "livervessels", job, scan, "-o", folder / "out"]
    start = time.perf_counter()
    process = subprocess.Popen(
        [*command, "--overwrite", *options], stdout=subprocess.PIPE, cwd=ROOT
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_maxrss / 1e6


def time_slicer(name, scan):
    from support import application, user

    logic = application.start(scan.parent / "cache")  # noqa: F841  (It must stay alive.)
    import slicer

    start = time.perf_counter()
    widget = application.open_panel(importlib.import_module(name))
    rows = {"opening the module": time.perf_counter() - start}
    volume = slicer.modules.volumes.logic().AddArchetypeVolume(str(scan), "Scan")
    turns = []

    def click():
        turns[:] = [time.perf_counter()]
        user.click(widget.panel.run.button)
        user.wait_until(
            lambda: not widget.panel.run.running, lambda: turns.append(time.perf_counter())
        )
        turns.append(time.perf_counter())
        assert widget.panel.summary.text

    rows["button, first click"] = seconds(click)
    for way, action in (("button", click), ("console", lambda: widget.logic.segment(volume))):
        rows[f"{way}, warm"] = statistics.median(seconds(action) for _ in range(REPEATS))
    rows["longest pause of the interface"] = max(map(float.__sub__, turns[1:], turns))
    application.close_panel(widget)
    return rows


def time_tile():
    import torch
    from dynamic_network_architectures.architectures.unet import PlainConvUNet
    from torch import nn

    network = PlainConvUNet(
        *(1, 6, [32, 64, 128, 256, 320, 320], nn.Conv3d, 3, [1, 2, 2, 2, 2, 2], 2, 19, 2),
        conv_bias=True,
        norm_op=nn.InstanceNorm3d,
        norm_op_kwargs={"affine": True},
        nonlin=nn.LeakyReLU,
        nonlin_kwargs={"inplace": True},
    ).eval()
    with torch.inference_mode():
        tile = torch.randn(1, 1, 128, 128, 128)
        return statistics.median(seconds(lambda: network(tile)) for _ in range(REPEATS))


def apart(function, *arguments):
    """Run in a new process, so that no part warms up or swells another."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def main(ct, sweep):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        apart(make_scans, ct, folder)
        apart(make_ultrasound, folder)
        short, volume = folder / "150.nii.gz", folder / "ultrasound.nrrd"
        for job, scan, method in (
            ("portal", short, "unet"),
            ("portal", folder / "600.nii.gz", "unet"),
            ("portal", short, "triplanar"),
            ("ultrasound", volume, "unet"),
            ("ultrasound", sweep.resolve(), "unet"),
            ("ultrasound", volume, "reduced"),
        ):
            runs = sorted(time_shell(folder, job, scan, "--method", method) for _ in range(REPEATS))
            print("shell, {}, {}: {:.1f} s, {:.2f} GB".format(scan.name, method, *runs[1]))
        for module, scan in (("PortalVeinSeg", short), ("HepaticUSVessels", volume)):
            for row, value in apart(time_slicer, module, scan).items():
                print(f"{module}, {row}: {value:.2f} s")
    if importlib.util.find_spec("dynamic_network_architectures"):
        print(f"one tile: {apart(time_tile):.1f} s")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
