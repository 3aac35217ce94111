"""The files through which Slicer and the worker exchange one job. None of them is a pickle."""

import json
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from livervessels.ct.result import PortalResult
from livervessels.ct.settings import PortalSettings
from livervessels.radiotherapy.handover import Handover
from livervessels.registration.result import Alignment
from livervessels.ultrasound.result import UltrasoundResult
from livervessels.ultrasound.settings import UltrasoundSettings
from livervessels.values.progress import Steps
from livervessels.values.segment import Segment
from livervessels.values.sweep import Clipping, Sweep
from livervessels.values.tree import Branch
from livervessels.values.volume import Grid, Volume

REQUEST, RESULT = "request", "result"
_STEP_BYTES = 2**23
_VALUES = (Volume, Grid, Sweep, Clipping, Branch, Segment)
_JOBS = (PortalSettings, PortalResult, UltrasoundSettings, UltrasoundResult, Handover, Alignment)
_TYPES = {kind.__name__: kind for kind in (*_VALUES, *_JOBS)}


def writing(folder: Path, name: str, content: Any) -> Steps[None]:
    """Save JSON data, tuples, arrays and the library's values, nested in any way."""
    arrays: dict[str, np.ndarray] = {}

    def plain(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            if 0 < value.size < 1000 and value.dtype == float:
                return {"numbers": value.tolist()}
            arrays[file := f"{name}-{len(arrays)}.npy"] = value
            return {"file": file}
        if is_dataclass(value):
            return {
                type(value).__name__: {f.name: plain(getattr(value, f.name)) for f in fields(value)}
            }
        if isinstance(value, list | tuple):
            return {type(value).__name__: list(map(plain, value))}
        return {"json": value}

    (folder / f"{name}.json").write_text(json.dumps(plain(content)))
    for file, array in arrays.items():
        header = np.lib.format.header_data_from_array_1_0(array) | {"fortran_order": False}
        with (folder / file).open("wb") as stream:
            np.lib.format.write_array_header_1_0(stream, header)
            for part in np.array_split(array, array.nbytes // _STEP_BYTES + 1):
                stream.write(np.ascontiguousarray(part).data)
                yield


def read(folder: Path, name: str) -> Any:
    def value(plain: dict[str, Any]) -> Any:
        ((kind, content),) = plain.items()
        if kind in _TYPES:
            return _TYPES[kind](**{field: value(part) for field, part in content.items()})
        if kind in ("list", "tuple"):
            return (list if kind == "list" else tuple)(map(value, content))
        if kind == "file":
            return np.load(folder / content)
        return np.array(content, float) if kind == "numbers" else content

    return value(json.loads((folder / f"{name}.json").read_bytes()))


def post_event(folder: Path, **event: Any) -> None:
    with (folder / "events").open("a") as events:
        events.write(json.dumps(event) + "\n")


def last_event(folder: Path) -> dict[str, Any]:
    """The newest whole line. A file, unlike a pipe, can be polled without a thread."""
    lines = (folder / "events").read_bytes().split(b"\n")[:-1]
    return dict(json.loads(lines[-1])) if lines else {}
