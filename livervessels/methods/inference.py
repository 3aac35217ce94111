"""Running a model on the best device at hand."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from livervessels.methods.model import Model
from livervessels.methods.networks import Network, folded
from livervessels.methods.resample import resample, to_array, to_tensor
from livervessels.values.errors import InputError
from livervessels.values.volume import Box, Grid, Volume

T = TypeVar("T")


def choose_device(name: str) -> torch.device:
    """`auto` is CUDA, else MPS, else the CPU. A named device must exist."""
    available: dict[str, Callable[[], bool]] = {
        "cuda": torch.cuda.is_available,
        "mps": torch.backends.mps.is_available,
        "cpu": lambda: True,
    }
    if name == "auto":
        return torch.device(next(kind for kind, present in available.items() if present()))
    if not available[name]():
        raise InputError(f"No {name.upper()} device is available: choose auto or cpu.")
    return torch.device(name)


class Predictor:
    """Runs the torch steps of one job. If the GPU fails, it moves to the CPU and notes why."""

    def __init__(self, device: str) -> None:
        self.device = choose_device(device)
        self.notes: list[str] = []

    def run(self, step: Callable[..., T], *arguments: Any, **keywords: Any) -> T:
        """Call a step that takes a `device`. MPS lacks 3D sampling, so it only runs networks."""
        return self._attempt(
            lambda device: step(
                *arguments, **keywords, device="cpu" if device.type == "mps" else device
            )
        )

    def network_input(self, model: Model, volume: Volume, box: Box) -> Volume:
        """The part of `volume` in `box`, at the model's spacing and within its window."""
        spec = model.spec
        return self.run(
            resample, volume, Grid.covering(box, spec.spacing_mm), spec.window[0], spec.window
        )

    def predict(
        self, model: Model, image: Volume, imaged: np.ndarray | None = None
    ) -> dict[str, Volume]:
        """Each structure's probability, on the grid of `image` (see `network_input`).

        Outside the mask `imaged`, the image must be black and the probabilities are zero.
        """
        mask = None if imaged is None else torch.from_numpy(imaged)
        maps = self._attempt(lambda device: _probabilities(model, image, mask, device))
        return dict(zip(model.spec.structures, map(image.with_array, maps), strict=True))

    def _attempt(self, step: Callable[[torch.device], T]) -> T:
        try:
            return step(self.device)
        except RuntimeError as error:
            if self.device.type == "cpu":
                raise
            # MPS has no error class for memory, and lacks some 3D layers in older releases.
            cause = "ran out of memory" if "out of memory" in str(error) else "could not be used"
            self.notes.append(f"The GPU {cause}, so the run finished on the CPU.")
            self.device = torch.device("cpu")
            return step(self.device)


def _probabilities(
    model: Model, image: Volume, imaged: Tensor | None, device: torch.device
) -> np.ndarray:
    network, on_cuda = _ready(model, device), device.type == "cuda"
    with torch.inference_mode(), torch.autocast("cuda", torch.float16, on_cuda):
        maps = network.probabilities(
            model.spec.normalised(to_tensor(image.array).to(device)), imaged
        ).float()
        if imaged is not None:
            maps *= imaged.to(device, maps.dtype)
    if on_cuda and maps.isnan().any():
        raise RuntimeError("Half precision overflowed.")
    return to_array(maps)


@lru_cache(6)
def _ready(model: Model, device: torch.device) -> Network:
    """A copy, so that a GPU that fails half-way leaves the model whole."""
    return folded(model.network).to(device)
