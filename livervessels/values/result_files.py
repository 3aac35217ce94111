"""Writing all of a result's files, or none."""

import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from livervessels.values.atomic import check_free, replacing_all
from livervessels.values.slicer_files import write_curves
from livervessels.values.tree import Branch

Writers = dict[str, Callable[[Path], object]]


def write_result(
    folder: Path, writers: Writers, branches: list[Branch], report: dict[str, Any], overwrite: bool
) -> None:
    """The report comes last, so a folder that has one is complete."""
    writers = writers | {
        "centerlines.mrk.json": lambda path: write_curves(branches, path),
        "report.json": lambda path: path.write_text(json.dumps(report, indent=1), "utf-8"),
    }
    if not overwrite:
        check_free(folder, list(writers))
    # Compression releases the interpreter lock; two threads keep memory low.
    with replacing_all(folder, list(writers)) as drafts, ThreadPoolExecutor(2) as threads:
        list(threads.map(lambda write, path: write(path), writers.values(), drafts))
