"""Running a model on the best device at hand."""

from collections.abc import Callable

import torch
from torch import Tensor

from livervessels.methods.model import Model
from livervessels.methods.networks import folded
from livervessels.methods.resample import resample, to_array, to_tensor
from livervessels.values.errors import InputError
from livervessels.values.volume import Box, Grid, Volume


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


def network_input(model: Model, volume: Volume, box: Box) -> Volume:
    """The part of `volume` in `box`, at the model's spacing and within its window."""
    spec = model.spec
    return resample(volume, Grid.covering(box, spec.spacing_mm), spec.window[0], spec.window)


class Predictor:
    """Runs the models of one job. If the GPU fails, it moves to the CPU and notes why."""

    def __init__(self, device: str) -> None:
        self.device = choose_device(device)
        self.notes: list[str] = []

    def predict(self, model: Model, image: Volume) -> dict[str, Volume]:
        """Each structure's probability, on the grid of `image` (see `network_input`)."""
        values = model.spec.normalised(to_tensor(image.array))
        try:
            maps = _run(model, values, self.device)
        except RuntimeError as error:
            if self.device.type == "cpu":
                raise
            # MPS has no error class for memory, and lacks some 3D layers in older releases.
            cause = "ran out of memory" if "out of memory" in str(error) else "could not be used"
            self.notes.append(f"The GPU {cause}, so the run finished on the CPU.")
            self.device = torch.device("cpu")
            maps = _run(model, values, self.device)
        return dict(zip(model.spec.structures, map(image.with_array, to_array(maps)), strict=True))


def _run(model: Model, values: Tensor, device: torch.device) -> Tensor:
    # A copy goes to the GPU, so that a failure half-way leaves the model whole.
    network = folded(model.network).to(device)
    with torch.inference_mode():
        return network.probabilities(values.to(device)).cpu()
