"""A dose-volume histogram as a picture."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure


def plot_dvh(checked: dict[str, Any], path: Path) -> None:
    figure = Figure((7, 4.5), layout="constrained")
    axes = figure.subplots()
    axes.plot(*checked["dvh"].values(), color="green", label="cHBT")
    limits = [row for row in checked["measures"] if row["physical_dose_gy"]]
    places = [(row["physical_dose_gy"], row["limit"]) for row in limits]
    axes.scatter(*zip(*places, strict=True), marker="v", color="red", label="Published limits")
    for row, place in zip(limits, places, strict=True):
        axes.annotate(row["measure"], place, (3, 6), textcoords="offset points", rotation=45)
    title = f"Central hepatobiliary tract, {checked['fractions']} fractions"
    if checked["covered_share"] < 1:
        title += ": not wholly in the dose grid"
    axes.set(xlabel="Total dose (Gy)", ylabel="Volume (cc)", title=title, xlim=0, ylim=0)
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, dpi=110)
