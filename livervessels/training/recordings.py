"""Labelled ultrasound volumes as the network sees them, and their cache."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from livervessels.methods.resample import lattice, sample, to_tensor
from livervessels.training.cache import case_files, patient_of
from livervessels.values.atomic import replacing
from livervessels.values.volume import Grid

VIEW = "recorded"
_CLEAR_DB = 20.0


@dataclass(frozen=True, eq=False)
class Recording:
    """`channels` holds the cleaned image, then the shares of portal, hepatic and liver, at 1 mm.

    As in a simulated scan, the beam runs down the second axis.
    """

    patient: str
    channels: np.ndarray

    @cached_property
    def has_liver(self) -> bool:
        return bool(self.channels[3].any())

    @cached_property
    def _places(self) -> tuple[np.ndarray, np.ndarray]:
        some = self.channels[:, ::3, ::3, ::3]
        return np.argwhere(some[1] + some[2] > 0.5) * 3, np.argwhere(some[0] > 0) * 3

    def centre(self, random: Generator) -> np.ndarray:
        vessels, sector = self._places
        places = vessels if len(vessels) and random.random() < 0.6 else sector
        return np.asarray(random.choice(places) + random.uniform(-15, 15, 3))

    def on(self, grid: Grid) -> Tensor:
        """The channels of a simulated scan. None is a twig, and all that is imaged is clear."""
        whole = Grid(self.channels.shape[1:], np.eye(4))
        window = whole.window(grid.bounds)
        values = sample(to_tensor(self.channels[:, *window]), lattice(whole.cropped(window), grid))
        seen = values.amax(0) > 0
        return torch.cat([values, torch.zeros_like(values[:1]), seen[None] * _CLEAR_DB])


def write_recording(cache: Path, name: str, channels: np.ndarray) -> None:
    with replacing(cache / VIEW / f"{name}.npz") as draft:
        np.savez_compressed(draft, channels=channels.astype(np.float16))


def read_recordings(cache: Path) -> list[Recording]:
    return [
        Recording(patient_of(path.stem), np.load(path)["channels"])
        for path in case_files(cache, VIEW)
    ]
