"""The batches of a run, from whichever kind of case its recipe learns from."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import torch
from torch.utils.data import DataLoader

from livervessels.simulation.liver import Liver
from livervessels.training import liver_cache, recordings
from livervessels.training.cache import Case, read_cases
from livervessels.training.patches import Batch, PatchSampler
from livervessels.training.recipes import Recipe
from livervessels.training.recordings import Recording
from livervessels.training.scans import RecordingSampler, ScanSampler

Cases = Sequence[Case | Liver | Recording]
VIEWS = ("hilum", "whole", liver_cache.VIEW, recordings.VIEW)


def read_view(cache: Path, view: str) -> Cases:
    if view == recordings.VIEW:
        return recordings.read_recordings(cache)
    return liver_cache.read_livers(cache) if view == liver_cache.VIEW else read_cases(cache, view)


def batches(
    cases: Cases, recipe: Recipe, seed: int, steps: range, device: torch.device
) -> Iterable[Batch]:
    if livers := [case for case in cases if isinstance(case, Liver)]:
        return map(ScanSampler(livers, recipe, seed, device).__getitem__, steps)
    if recorded := [case for case in cases if isinstance(case, Recording)]:
        return map(RecordingSampler(recorded, recipe, seed).__getitem__, steps)
    patches = PatchSampler([case for case in cases if isinstance(case, Case)], recipe, seed)
    # CT patches are drawn on the CPU, and one core cannot keep a GPU busy.
    feeds_gpu = device.type == "cuda" and len(steps) > 100
    workers = min((os.cpu_count() or 1) * 3 // 4, 12) if feeds_gpu else 0
    return DataLoader(patches, None, sampler=steps, num_workers=workers, pin_memory=feeds_gpu)
