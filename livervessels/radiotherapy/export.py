"""The whole export job. The command line and the worker both call `export`."""

import io
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from livervessels.methods.surface import write_stl
from livervessels.radiotherapy.handover import FORMATS, NO_DICOM, Handover
from livervessels.values.atomic import check_free, replacing_all
from livervessels.values.errors import InputError
from livervessels.values.image_files import quiet
from livervessels.values.progress import StageClock
from livervessels.values.segment import Segment
from livervessels.values.tables import write_csv


def export(
    handover: Handover,
    folder: Path | str,
    formats: Sequence[str] = tuple(FORMATS),
    overwrite: bool = False,
    on_stage: Callable[[str, float], None] | None = None,
) -> list[str]:
    """Write all of the files into `folder`, or none. Returns their names."""
    StageClock(["Exporting"], on_stage)
    if not formats or set(formats) - set(FORMATS):
        raise InputError(f"Choose one or more formats of {', '.join(FORMATS)}.")
    segments = [segment for segment in handover.segments if segment.mask.array.any()]
    if not segments:
        raise InputError("Every segment is empty, so there is nothing to export.")
    writers: dict[str, Callable[[Path], Any]] = {}
    if {"rtstruct", "seg"} & set(formats):
        writers |= {
            name: partial(Path.write_bytes, data=data)
            for name, data in _dicom(handover, segments, formats)
        }
    if "stl" in formats:
        writers |= {f"{segment.id}.stl": partial(write_stl, segment.mask) for segment in segments}
    if "csv" in formats:
        if not handover.branches:
            raise InputError("This result has no table of branches.")
        writers["branches.csv"] = partial(write_csv, handover.branches)
    if not overwrite:
        check_free(Path(folder), list(writers))
    with replacing_all(Path(folder), list(writers)) as drafts:
        for write, draft in zip(writers.values(), drafts, strict=True):
            write(draft)
    return list(writers)


def _dicom(
    handover: Handover, segments: list[Segment], formats: Sequence[str]
) -> list[tuple[str, bytes]]:
    from livervessels.radiotherapy.dicom_objects import segmentation, structure_set
    from livervessels.radiotherapy.source import source_stack

    if not handover.dicom:
        raise InputError(NO_DICOM)
    stack, files = source_stack(list(map(Path, handover.dicom)), handover.series, handover.scan), []
    for name, make in (("rtstruct", structure_set), ("seg", segmentation)):
        if name in formats:
            file = io.BytesIO()
            try:
                with quiet():
                    make(segments, stack, handover.corrected).save_as(
                        file, enforce_file_format=True
                    )
            except InputError:
                raise
            except ValueError:  # Its text may quote the patient's details.
                raise InputError(
                    "The series has a field, such as a date, with a value that DICOM forbids."
                ) from None
            files.append((f"{name}.dcm", file.getvalue()))
    return files
