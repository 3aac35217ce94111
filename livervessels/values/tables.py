"""CSV for spreadsheets."""

import csv
from pathlib import Path
from typing import Any

_FORMULA_STARTS = ("=", "+", "-", "@")


def write_csv(rows: list[dict[str, Any]], path: Path) -> None:
    """The byte order mark tells Excel that this is UTF-8."""
    with path.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(name for row in rows for name in row)))
        writer.writeheader()
        writer.writerows({name: _as_text(value) for name, value in row.items()} for row in rows)


def _as_text(value: Any) -> Any:
    is_formula = isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS)
    return f"'{value}" if is_formula else value
