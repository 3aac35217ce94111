"""The plot of a training run."""

from pathlib import Path

from matplotlib.figure import Figure

_CURVES = {"loss": "Training loss", "held_out_dice": "Patch Dice on held-out patients"}


def plot_curves(history: list[dict[str, float]], path: Path) -> None:
    figure = Figure(figsize=(9, 3.5), layout="constrained")
    keys = [key for key in _CURVES if key in history[0]]
    for column, key in enumerate(keys, 1):
        axes = figure.add_subplot(1, len(keys), column, title=_CURVES[key], xlabel="Step")
        axes.plot([row["step"] for row in history], [row[key] for row in history], ".-")
        axes.grid(alpha=0.3)
    figure.savefig(path)
