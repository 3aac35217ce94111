"""The cases of a cohort, from a folder or from a CSV list."""

import csv
import hashlib
import re
import unicodedata
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from livervessels.values.errors import InputError
from livervessels.values.image_files import files_below, image_stem

_COLUMNS = (  # The titles of the path, the name and the series.
    ("path", "file", "filename", "file name", "folder", "scan", "image", "ct", "input"),
    ("name", "case", "id", "case id", "case name"),
    ("series",),
)
_DEVICES = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)  # No folder on Windows.


class Case(NamedTuple):
    """`name` is the user's text; `folder` is safe on every system, and no other case's."""

    name: str
    path: Path
    series: str | None = None
    folder: str = ""


def find_cases(source: Path, output: Path) -> list[Case]:
    if not source.exists():
        raise InputError(f"{source} does not exist.")
    source = source.resolve()
    cases = _in_folder(source, output.resolve()) if source.is_dir() else _in_list(source)
    if not cases:
        raise InputError(f"{source.name} holds no case.")
    return _with_folders(list(dict.fromkeys(cases)), source if source.is_dir() else source.parent)


def _in_folder(folder: Path, output: Path) -> list[Case]:
    """Each image file at any depth, and each top folder with none, which is taken for DICOM."""
    from livervessels.values.dicom_stacks import read_header

    if folder.is_relative_to(output):
        raise InputError("The output folder must not hold the cohort.")
    files = [
        path
        for path in files_below(folder)
        if not (path.is_relative_to(output) or path.name.startswith("."))
    ]
    images = {path: stem for path in files if (stem := image_stem(path)) is not None}
    cases = [
        Case("/".join([*p.relative_to(folder).parts[:-1], stem]), p) for p, stem in images.items()
    ]
    tops: dict[str, list[Path]] = {}
    for path in files:
        tops.setdefault(path.relative_to(folder).parts[0], []).append(path)
    loose = False
    for top, inside in tops.items():
        others = [path for path in inside if path not in images]
        if (folder / top).is_dir():
            if len(others) == len(inside) or any(map(read_header, others)):
                cases.append(Case(top, folder / top))
        elif top.lower().endswith(".zip"):  # It fails, but visibly.
            cases.append(Case(top, folder / top))
        else:
            loose = loose or any(map(read_header, others))
    return sorted(cases + [Case(folder.name, folder)] * loose)


def _table(path: Path) -> tuple[list[list[str]], list[int | None]]:
    """The rows below the header, wherever it is, and the place of each of `_COLUMNS` in them."""
    try:
        lines = path.read_text("utf-8-sig").splitlines(keepends=True)
        readers = [csv.reader(lines, delimiter=mark, skipinitialspace=True) for mark in "\t;,"]
        tables = [[[cell.strip() for cell in row] for row in reader] for reader in readers]
    except (UnicodeDecodeError, csv.Error) as error:
        raise InputError(f'{path.name} is not UTF-8 text: save it as "CSV UTF-8".') from error
    tables = [[row for row in table if any(row)] for table in tables]
    for table in sorted(tables, key=lambda table: -sum(map(len, table[:20]))):
        for number, row in enumerate(table[:20]):
            titles = [cell.lower().replace("_", " ") for cell in row]
            places = [
                next((titles.index(w) for w in words if w in titles), None) for words in _COLUMNS
            ]
            if places[0] is not None:
                return table[number + 1 :], places
    if any(any(row[1:]) for table in tables for row in table):
        raise InputError(f"{path.name} has several columns, and none is headed path.")
    return max(tables, key=lambda table: sum(map(len, table))), [0, None, None]


def _in_list(path: Path) -> list[Case]:
    rows, columns = _table(path)
    cases = []
    for row in rows:
        scan, name, series = (row[n] if n is not None and n < len(row) else "" for n in columns)
        if not scan:
            raise InputError(f"A row of {path.name} has no path: {', '.join(filter(None, row))}.")
        # Windows reads either slash, so a list made there works anywhere.
        place = path.parent / Path(scan.replace("\\", "/")).expanduser()
        cases.append(Case(name or image_stem(place) or place.name, place, series or None))
    return cases


def _with_folders(cases: list[Case], base: Path) -> list[Case]:
    """Cases whose names collide get a mark of their path, so that their order does not matter."""
    safe = [
        re.sub(r"[^\w-]+", "_", unicodedata.normalize("NFC", case.name))[:60].strip("_")
        for case in cases
    ]
    counts, named = Counter(name.casefold() for name in safe), []
    for case, name in zip(cases, safe, strict=True):
        if counts[name.casefold()] > 1 or not name or _DEVICES.fullmatch(name):
            path = case.path.relative_to(base) if case.path.is_relative_to(base) else case.path
            mark = hashlib.sha256(ascii((case.name, path.as_posix(), case.series)).encode())
            name = f"{name or 'case'}.{mark.hexdigest()[:8]}"
        named.append(case._replace(folder=name))
    return named
