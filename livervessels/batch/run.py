"""The whole batch job. The command line and the logic classes both call `run_batch`."""

import contextlib
import hashlib
import json
import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from livervessels.batch.case import fingerprint, is_finished
from livervessels.batch.cases import find_cases
from livervessels.batch.runners import run_here, run_on_cluster
from livervessels.batch.summary import summary_rows, write_page
from livervessels.values.atomic import DRAFT, replacing_all
from livervessels.values.errors import InputError
from livervessels.values.settings import Settings
from livervessels.values.tables import write_csv

SUMMARIES = ("index.html", "summary.csv")
_WRITTEN = ".summaries.json"  # Their hashes, which tell our own from a user's edited ones.


def run_batch(
    source: Path,
    output: Path,
    settings: Settings,
    *,
    config: str = "",
    scheduler: str = "",
    overwrite: bool = False,
    on_case: Callable[[int, int], None] = lambda done, total: None,
) -> list[dict[str, Any]]:
    """Segment every case that is not finished, and summarise all. Returns the summary's rows.

    `on_case` gets how many of this run's cases are done, and how many there are.
    """
    cases, output = find_cases(source, output), output.resolve()
    # Workers may have another working folder.
    model, config = (
        str(Path(file).resolve(strict=True)) if file else "" for file in (settings.model, config)
    )
    settings = replace(settings, model=model)
    _clear(output, overwrite)
    tasks, causes = {}, {}
    for case in cases:
        folder = output / case.folder
        try:
            mark = fingerprint(case.path, case.series, settings, config)
            if is_finished(folder, mark):
                continue
            if folder.exists() and not overwrite:
                raise InputError(
                    "Its folder holds something other than this scan's whole result with these "
                    "settings: move it, or add --overwrite."
                )
            tasks[case.folder] = str(case.path), case.series, settings, config, str(folder), mark
        except InputError as error:
            causes[case.folder] = str(error)
    on_case(0, len(tasks))
    for done, (key, cause) in enumerate(
        run_on_cluster(tasks, scheduler) if scheduler else run_here(tasks), 1
    ):
        causes[key] = cause
        on_case(done, len(tasks))
    _remove_drafts(output)
    rows = summary_rows(cases, causes, output)
    with replacing_all(output, [_WRITTEN, *SUMMARIES]) as (hashes, page, table):
        write_page(rows, page)
        write_csv(rows, table)
        hashes.write_text(json.dumps([_hash(page), _hash(table)]))
    return rows


def _clear(output: Path, overwrite: bool) -> None:
    """Remove an earlier summary, so that an interrupted run never looks finished."""
    output.mkdir(parents=True, exist_ok=True)
    ours = (output / _WRITTEN).read_text() if (output / _WRITTEN).exists() else ""
    present = [output / name for name in SUMMARIES if (output / name).exists()]
    if not overwrite and (edited := [path.name for path in present if _hash(path) not in ours]):
        raise InputError(f"{output} holds an edited {edited[0]}: move it, or add --overwrite.")
    for path in present:
        path.unlink()
    _remove_drafts(output)


def _remove_drafts(output: Path) -> None:
    for draft in list(output.glob(f"{DRAFT}*")):
        # A killed run's worker may still be writing. Renamed, its draft can never be moved in.
        with contextlib.suppress(OSError):
            shutil.rmtree(draft.rename(f"{draft}-"))


def _hash(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
