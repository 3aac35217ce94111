"""A trained network and its file: arrays and JSON in an .npz, so that loading runs no pickle."""

from __future__ import annotations

import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Collection
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch

from livervessels.methods.networks import Network, build_network
from livervessels.methods.resample import to_array
from livervessels.methods.spec import ModelSpec
from livervessels.values.atomic import replacing
from livervessels.values.errors import InputError

FORMAT = 1
WEIGHTS = Path(__file__).parents[1] / "weights"


@dataclass(frozen=True, eq=False)
class Model:
    """A network with its spec. `training` holds the recipe and the patients that it has seen."""

    spec: ModelSpec
    network: Network
    training: dict[str, Any]
    sha256: str = ""

    def save(self, path: Path) -> None:
        header = {"format": FORMAT, "spec": asdict(self.spec), "training": self.training}
        arrays: dict[str, Any] = {
            # Half precision halves the file; batch statistics need their full range.
            name: to_array(tensor.half() if tensor.ndim > 1 else tensor)
            for name, tensor in self.network.state_dict().items()
        }
        with replacing(path) as draft, draft.open("wb") as file:
            np.savez_compressed(file, header=json.dumps(header), **arrays)

    @classmethod
    def load(cls, path: Path) -> Model:
        try:
            content = path.read_bytes()
            arrays = dict(np.load(io.BytesIO(content), allow_pickle=False))
            header = json.loads(str(arrays.pop("header")))
            if header["format"] > FORMAT:
                raise InputError("The model file needs a newer release of livervessels.")
            fields = header["spec"]
            fields |= {name: tuple(fields[name]) for name in ("structures", "window")}
            spec = ModelSpec(**fields)
            network = build_network(spec)
            network.load_state_dict({name: torch.from_numpy(a) for name, a in arrays.items()})
        except InputError:
            raise
        except _DAMAGED as error:
            raise InputError(
                f"The model file {path.name} is missing, damaged or not a livervessels model."
            ) from error
        return cls(spec, network.eval(), header["training"], hashlib.sha256(content).hexdigest())


@lru_cache
def shipped_model(name: str) -> Model:
    return Model.load(WEIGHTS / f"{name}.npz")


def chosen_model(path: str, roles: Collection[str], modality: str) -> Model:
    """A user's model, which must have one of `roles`."""
    file = Path(path)
    model = _loaded(file, file.stat().st_mtime_ns if file.exists() else None)
    if model.spec.role not in roles:
        raise InputError(f"The chosen model is not for {modality}: its role is {model.spec.role}.")
    return model


def model_path(name: Path) -> Path:
    """A model's file, or the shipped one of that name."""
    shipped = WEIGHTS / f"{name}.npz"
    return shipped if shipped.is_file() and not name.exists() else name


@lru_cache(2)
def _loaded(path: Path, _changed: int | None) -> Model:
    return Model.load(path)


_DAMAGED = (
    OSError,
    EOFError,
    ValueError,
    KeyError,
    TypeError,
    RuntimeError,
    zipfile.BadZipFile,
    zlib.error,
)
