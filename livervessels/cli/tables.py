"""Tables of scores."""

import numpy as np

Row = dict[str, float]


def summarise(rows: list[Row]) -> dict[str, Row]:
    """Each measure's median and worst case."""
    summary: dict[str, Row] = {"median": {}, "worst": {}}
    for name in dict.fromkeys(name for row in rows for name in row):
        values = [row[name] for row in rows if name in row]
        summary["median"][name] = float(np.median(values))
        summary["worst"][name] = min(values) if name.endswith(("dice", "iou")) else max(values)
    return summary


def print_table(title: str, rows: dict[str, Row]) -> None:
    """Print a Markdown table."""
    columns = list(dict.fromkeys(name for row in rows.values() for name in row))
    width = max(map(len, [title, *rows]))
    print(f"\n| {title:{width}} | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
    for label, row in rows.items():
        cells = ((f"{row[name]:.3g}" if name in row else "").rjust(len(name)) for name in columns)
        print(f"| {label:{width}} | {' | '.join(cells)} |")
