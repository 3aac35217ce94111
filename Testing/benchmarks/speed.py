"""Time the CT job through the shell, the console and the button (Linux).

python Testing/benchmarks/speed.py CT    CT is resampled to 512 x 512 x 150, and then lengthened

With dynamic-network-architectures installed, it also times one tile: a single 128-voxel cube
through a network of TotalSegmentator's shape, the least that any 1.5 mm run of that tool does.
"""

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
sys.path[:0] = map(str, (ROOT, ROOT / "Testing", ROOT / "PortalVeinSeg"))
REPEATS = 3


def seconds(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def make_scans(source, folder):
    import numpy as np

    from livervessels.methods.resample import resample
    from livervessels.values.image_files import read_volume, write_nifti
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


def time_shell(scan, *options):
    command = [sys.executable, "-m", "livervessels", "portal", scan, "-o", scan.parent / "out"]
    start = time.perf_counter()
    process = subprocess.Popen(
        [*command, "--overwrite", *options], stdout=subprocess.PIPE, cwd=ROOT
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_maxrss / 1e6


def time_slicer(scan):
    from support import application, user

    logic = application.start(scan.parent / "cache")  # noqa: F841  (It must stay alive.)
    import slicer

    start = time.perf_counter()
    import PortalVeinSeg

    widget = application.open_panel(PortalVeinSeg)
    rows = {"opening the module": time.perf_counter() - start}
    volume = slicer.modules.volumes.logic().AddArchetypeVolume(str(scan), "CT")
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
    for name, action in (("button", click), ("console", lambda: widget.logic.segment(volume))):
        rows[f"{name}, warm"] = statistics.median(seconds(action) for _ in range(REPEATS))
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


def main(source):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        apart(make_scans, source, folder)
        for slices, method in ((150, "unet"), (600, "unet"), (150, "triplanar")):
            scan = folder / f"{slices}.nii.gz"
            runs = sorted(time_shell(scan, "--method", method) for _ in range(REPEATS))
            print("shell, {}, {} slices: {:.1f} s, {:.2f} GB".format(method, slices, *runs[1]))
        for row, value in apart(time_slicer, folder / "150.nii.gz").items():
            print(f"{row}: {value:.2f} s")
    if importlib.util.find_spec("dynamic_network_architectures"):
        print(f"one tile: {apart(time_tile):.1f} s")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
