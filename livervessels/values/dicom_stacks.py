"""Finding the CT volumes among DICOM files, from their headers alone."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pydicom

from livervessels.values.errors import InputError

SAME_PLACE_MM = 0.01
# A couch that steps gives each short block of one scan its own acquisition number.
MAX_BLOCK_MM = 80.0


@dataclass(frozen=True, eq=False)
class Frame:
    """One slice: a file, or frame `number` of one. `affine` maps (0, row, column) to LPS."""

    path: Path
    header: pydicom.Dataset
    number: int
    affine: np.ndarray
    acquisition: tuple[int, int]
    rescale: tuple[float, float]

    @property
    def height_mm(self) -> float:
        return float(self.affine[:3, 3] @ self.affine[:3, 0])

    @property
    def order(self) -> tuple[int, int]:
        return _whole(self.header.get("InstanceNumber")), self.number


Stack = list[Frame]  # From the lowest slice up.


def choose_stack(paths: Iterable[Path], series: int | str | None = None) -> Stack:
    """The one CT volume in these files, or the one that `series` names, as `3` or `3_2`."""
    stacks = _named(_stacks(paths))
    chosen = [
        name for name in stacks if series is None or str(series) in (name, name.split("_")[0])
    ]
    if len(chosen) != 1:
        found = ", ".join(f"series {name} ({len(stack)} slices)" for name, stack in stacks.items())
        raise InputError(f"Choose one CT volume with --series, or by its own folder: {found}.")
    return stacks[chosen[0]]


def read_header(path: Path) -> pydicom.Dataset | None:
    """None for a file that is not DICOM, as archives mix in others."""
    try:
        with warnings.catch_warnings(action="ignore"):  # They can quote a patient's details.
            header = pydicom.dcmread(path, "4 MB", stop_before_pixels=True, force=True)
            return header if header.get("Modality") else None
    except Exception:  # Read as DICOM, a stray file can fail in any way.
        return None


def _stacks(paths: Iterable[Path]) -> list[Stack]:
    groups: dict[object, Stack] = defaultdict(list)
    modalities, seen = set(), set()
    for path in paths:
        header = read_header(path)
        if header is None or (uid := header.get("SOPInstanceUID", path)) in seen:
            continue
        seen.add(uid)
        modalities.add(header.Modality)
        for frame in _frames(path, header):
            axes = tuple(frame.affine[:3, :3].round(2).ravel())
            groups[header.get("SeriesInstanceUID"), header.Rows, header.Columns, axes].append(frame)
    stacks = [
        stack for group in groups.values() for stack in _acquisitions(group) if len(stack) > 1
    ]
    if not stacks and "US" in modalities:
        raise InputError("This is DICOM ultrasound: its frames have no positions to make a volume.")
    if not stacks:
        raise InputError("No DICOM CT series of more than one slice was found.")
    return stacks


def _frames(path: Path, header: pydicom.Dataset) -> Iterator[Frame]:
    """None of a scout, a screenshot or another modality."""
    if (
        header.Modality != "CT"
        or "LOCALIZER" in (header.get("ImageType") or ())
        or header.get("SamplesPerPixel") != 1
        or not (header.get("Rows") and header.get("Columns"))
    ):
        return
    shared = list(header.get("SharedFunctionalGroupsSequence", []))
    for number, own in enumerate(header.get("PerFrameFunctionalGroupsSequence") or [None]):
        macros = [part.value[0] for group in (own, *shared) if group for part in _sequences(group)]

        def value(keyword: str, places: list[pydicom.Dataset] = [*macros, header]) -> Any:  # noqa: B006
            return next((at.get(keyword) for at in places if at.get(keyword) is not None), None)

        geometry = list(
            map(value, ("ImageOrientationPatient", "ImagePositionPatient", "PixelSpacing"))
        )
        if not all(geometry):
            continue
        axes, origin, spacing = (np.array(part, float) for part in geometry)
        across, down = axes.reshape(2, 3)
        affine = np.eye(4)
        affine[:3] = np.column_stack(
            [np.cross(across, down), down * spacing[0], across * spacing[1], origin]
        )
        phase = value("TemporalPositionIndex") or value("TemporalPositionIdentifier")
        acquisition = value("FrameAcquisitionNumber") or value("AcquisitionNumber")
        rescale = float(value("RescaleSlope") or 1), float(value("RescaleIntercept") or 0)
        yield Frame(path, header, number, affine, (_whole(phase), _whole(acquisition)), rescale)


def _sequences(group: pydicom.Dataset) -> list[pydicom.DataElement]:
    return [part for part in group if part.VR == "SQ" and part.value and not part.is_private]


def _whole(number: Any) -> int:
    return int(number or 0)


def _acquisitions(group: Stack) -> list[Stack]:
    """One series' slices, parted into the volumes that were scanned."""
    numbered: dict[tuple[int, int], Stack] = defaultdict(list)
    for frame in sorted(group, key=lambda frame: (frame.acquisition, frame.order)):
        numbered[frame.acquisition].append(frame)
    volumes: list[Stack] = []
    for block in (block for frames in numbered.values() for block in _passes(frames)):
        if volumes and _continues(volumes[-1], block):
            volumes[-1] += block
        else:
            volumes.append(block)
    return [sorted(volume, key=lambda frame: frame.height_mm) for volume in volumes]


def _passes(frames: Stack) -> list[Stack]:
    """Unnumbered acquisitions show as jumps back, in the order in which slices were made."""
    heights = np.array([frame.height_mm for frame in frames])
    if len(frames) < 2:
        return [frames]
    steps = np.diff(heights)
    jumps = np.flatnonzero(steps * np.median(steps) <= 0) + 1
    parts = [frames[part[0] : part[-1] + 1] for part in np.split(np.arange(len(frames)), jumps)]
    ordered = len({frame.order for frame in frames}) == len(frames)
    return parts if ordered and min(map(len, parts)) > 3 and _overlap(parts) else [frames]


def _span(frames: Stack) -> tuple[float, float]:
    heights = [frame.height_mm for frame in frames]
    return min(heights), max(heights)


def _overlap(parts: list[Stack]) -> bool:
    lows, highs = np.array(sorted(map(_span, parts))).T
    return bool((lows[1:] < highs[:-1] + SAME_PLACE_MM).any())


def _continues(volume: Stack, block: Stack) -> bool:
    shorter = min(np.ptp(_span(part)) for part in (volume, block))
    return shorter <= MAX_BLOCK_MM and not _overlap([volume, block])


def _named(stacks: list[Stack]) -> dict[str, Stack]:
    numbers = [_whole(stack[0].header.get("SeriesNumber")) for stack in stacks]
    named, seen = {}, Counter[int]()
    for number, stack in sorted(zip(numbers, stacks, strict=True), key=lambda pair: pair[0]):
        seen[number] += 1
        named[f"{number}_{seen[number]}" if numbers.count(number) > 1 else str(number)] = stack
    return named
