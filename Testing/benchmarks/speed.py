"""Time every feature through the shell, the console and the button (Linux).

python Testing/benchmarks/speed.py CT SWEEP [--device cuda]

CT is resampled to 512 x 512 x 150, and then lengthened. SWEEP is a calibrated Plus sequence. The
ultrasound volume is simulated, at 512 x 400 x 256. With a GPU as the device, it only times the two
pipelines in memory, and compares their results with the CPU's.

With dynamic-network-architectures installed, it also times one tile: a single 128-voxel cube
through a network of TotalSegmentator's shape, the least that any 1.5 mm run of that tool does.
"""

import argparse
import importlib.util
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

ROOT = Path(__file__).parents[2]
sys.path[:0] = map(str, (ROOT, ROOT / "Testing", ROOT / "PortalVeinSeg", ROOT / "HepaticUSVessels"))

from speed_inputs import make_inputs
from speed_slicer import REPEATS, median_seconds, time_slicer


def time_shell(folder, *arguments):
    """The median run's seconds, with its peak memory and its stages."""
    runs, report = [], folder / "out/report.json"
    for _ in range(REPEATS):
        command = [sys.executable, "-m", "livervessels", *arguments, "--overwrite"]
        start = time.perf_counter()
        process = subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, cwd=ROOT
        )
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0, command
        stages = (
            json.loads(report.read_text())["timings_s"]
            if arguments[0] in ("portal", "ultrasound")
            else {}
        )
        stages = "".join(f"; {stage} {value:.1f}" for stage, value in stages.items())
        runs.append((time.perf_counter() - start, f"{usage.ru_maxrss / 1e6:.2f} GB{stages}"))
    return sorted(runs)[REPEATS // 2]


def shell_commands(folder, sweep):
    out = "-o", folder / "out"
    for name in ("small.nii.gz", "1500.nii.gz", "dicom"):
        yield f"portal, {name}", ("portal", folder / name, *out)
    yield "export", ("export", folder / "out", "--ct", folder / "dicom", "-o", folder / "export")
    yield "dose", ("dose", folder / "out", folder / "dose.nii.gz", "--fractions", "5", *out)
    yield "portal, triplanar", ("portal", folder / "150.nii.gz", "--method", "triplanar", *out)
    yield "portal, 150.nii.gz", ("portal", folder / "150.nii.gz", *out)
    yield "ultrasound, the sweep", ("ultrasound", sweep, *out)
    yield "ultrasound, the volume", ("ultrasound", folder / "ultrasound.nrrd", *out)
    yield (
        "register",
        (
            "register",
            folder / "out/vessels.nii.gz",
            folder / "veins.nii.gz",
            "-o",
            folder / "a.tfm",
        ),
    )


def time_gpu(folder, device):
    import torch

    from livervessels.ct.pipeline import segment_portal
    from livervessels.ct.settings import PortalSettings
    from livervessels.methods.metrics import dice
    from livervessels.ultrasound.pipeline import segment_vessels
    from livervessels.ultrasound.settings import UltrasoundSettings
    from livervessels.values.image_files import read_volume

    for name, segment, kind, part in (
        ("150.nii.gz", segment_portal, PortalSettings, "tree"),
        ("ultrasound.nrrd", segment_vessels, UltrasoundSettings, "vessels"),
    ):
        scan, settings = read_volume(folder / name), kind(device=device)
        results = segment(scan, settings), segment(scan, kind(device="cpu"))
        assert results[0].report["device"] == device, results[0].report["warnings"]
        seconds = median_seconds(lambda: segment(scan, settings))  # noqa: B023
        overlap = dice(*(getattr(result, part).padded_to(scan.grid).array for result in results))
        memory = torch.cuda.max_memory_allocated() / 1e9 if device == "cuda" else float("nan")
        print(
            f"{name}: {seconds:.2f} s, {memory:.2f} GB on the GPU, Dice {overlap:.4f} with the CPU"
        )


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
        return median_seconds(lambda: network(tile))


def apart(function, *arguments):
    """Run in a new process, so that no part warms up or swells another."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def main(ct, sweep, device):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        apart(make_inputs, ct, folder)
        if device:
            return time_gpu(folder, device)
        tile = (
            apart(time_tile)
            if importlib.util.find_spec("dynamic_network_architectures")
            else float("nan")
        )
        print(f"one tile: {tile:.1f} s")

        def show(row, seconds, more=""):
            print(f"{row}: {seconds:.2f} s, {seconds / tile:.3f} tile. {more}", flush=True)

        for row, arguments in shell_commands(folder, sweep.resolve()):
            show(f"shell, {row}", *time_shell(folder, *arguments))
        for module, scan in (
            ("PortalVeinSeg", folder / "150.nii.gz"),
            ("HepaticUSVessels", folder / "ultrasound.nrrd"),
            ("HepaticUSVessels", sweep),
        ):
            for row, seconds in apart(time_slicer, module, scan, folder).items():
                show(f"{scan.name}, {row}", seconds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("ct", type=Path)
    parser.add_argument("sweep", type=Path)
    parser.add_argument("--device", choices=("cuda", "mps", "cpu"))
    main(**vars(parser.parse_args()))
