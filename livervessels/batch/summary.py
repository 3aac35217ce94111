"""A batch's table and its page of previews, most doubtful first."""

import json
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import quote

from livervessels.batch.cases import Case
from livervessels.values.places import places_of

Row = dict[str, Any]
_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="script-src 'none'">
<title>livervessels batch</title>
<style>
body {{ font: 16px sans-serif; max-width: 1200px; margin: 1em auto; padding: 0 1em }}
h2 {{ overflow-wrap: anywhere; margin: 1.2em 0 .3em }}
p {{ margin: .3em 0 }}
img {{ width: 100%; aspect-ratio: auto 10 / 7 }}
.doubt {{ background: #ffe9b0; padding: .4em }}
.failed {{ background: #ffd0c8; padding: .4em }}
</style>
<h1>{done} of {total} cases have a result</h1>
<p>Failures come first, and then results from the most to the least doubtful.
No warning does not mean that a contour is right. <a href="summary.csv">The table</a></p>
{cases}
</html>
"""


def summary_rows(cases: list[Case], causes: dict[str, str], output: Path) -> list[Row]:
    rows = []
    for case in cases:
        cause = causes.get(case.folder, "")
        row = {"case": case.name, "folder": "", "status": "failed", "cause": cause, "warnings": ""}
        doubt: tuple[float, ...] = (0,)
        if not cause:
            report = json.loads((output / case.folder / "report.json").read_bytes())
            row |= {
                "folder": case.folder,
                "status": "done",
                "warnings": " ".join(report["warnings"]),
            }
            row |= {"branching": report["branching"]} if "branching" in report else {}
            row |= report["measurements"]
            counts = len(report["warnings"]), len(places_of(report))
            doubt = (1, -counts[0], -counts[1], report["measurements"]["confidence"])
        rows.append((doubt, row))
    return [row for _, row in sorted(rows, key=lambda pair: pair[0])]


def write_page(rows: list[Row], path: Path) -> None:
    done = sum(row["status"] == "done" for row in rows)
    page = _PAGE.format(done=done, total=len(rows), cases="\n".join(map(_section, rows)))
    path.write_text(page, "utf-8", "replace")


def _section(row: Row) -> str:
    parts = [f"<h2>{escape(row['case'])}</h2>"]
    if row["cause"]:
        parts.append(f'<p class="failed">{escape(row["cause"])}</p>')
    else:
        folder = quote(row["folder"])
        parts += [f'<p class="doubt">{escape(row["warnings"])}</p>'] * bool(row["warnings"])
        parts.append(
            f'<p><a href="./{folder}/report.json">{escape(row["folder"])}/report.json</a></p>'
        )
        parts.append(f'<img src="./{folder}/preview.png" alt="Preview" loading="lazy">')
    return f"<section>{''.join(parts)}</section>"
