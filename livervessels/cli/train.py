"""Train a network on a prepared cache. The same command resumes an interrupted run."""

from __future__ import annotations

import math
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from livervessels.cli.options import add_device, add_output, positive
from livervessels.training.recipes import RECIPES
from livervessels.training.split import held_out_sets

if TYPE_CHECKING:
    from livervessels.training.batches import Cases
    from livervessels.training.loop import Run


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("cache", type=Path, help="the output of `livervessels prepare`")
    add_output(parser, "the folder for the model, checkpoint and curves", overwrite=False)
    parser.add_argument("--preset", choices=RECIPES, default="unet", help="default: %(default)s")
    split = parser.add_mutually_exclusive_group()
    split.add_argument(
        "--hold-out", nargs="*", metavar="PATIENT", help="never train on these (default: a fifth)"
    )
    split.add_argument("--folds", type=int, metavar="K", help="cross-validate: train K models")
    parser.add_argument(
        "--from", dest="start", type=Path, metavar="MODEL", help="start from this model's weights"
    )
    parser.add_argument("--steps", type=positive, metavar="N", help="instead of the preset's")
    parser.add_argument("--batch", type=positive, metavar="N", help="instead of the preset's")
    parser.add_argument(
        "--minutes",
        type=positive,
        default=math.inf,
        metavar="N",
        help="finish by then at the latest",
    )
    parser.add_argument("--seed", type=int, default=0, metavar="N")
    add_device(parser)


def run(options: Namespace) -> None:
    from livervessels.methods.model import Model
    from livervessels.training.batches import read_view
    from livervessels.training.loop import Run

    start = Model.load(options.start) if options.start else None
    recipe = RECIPES[options.preset]
    recipe = replace(
        recipe, steps=options.steps or recipe.steps, batch=options.batch or recipe.batch
    )
    cases = read_view(options.cache, recipe.view)
    patients = {case.patient for case in cases}
    splits = held_out_sets(patients, options.hold_out, options.folds, options.seed)
    for number, held_out in enumerate(splits, 1):
        folder = options.output / f"fold-{number}" if options.folds else options.output
        _train(
            Run(recipe, folder, held_out, options.seed, start, options.minutes),
            cases,
            options.device,
        )
        print(f"Wrote {folder / 'model.npz'}. Held out: {', '.join(sorted(held_out)) or 'nobody'}.")


def _train(run: Run, cases: Cases, device: str) -> None:
    from tqdm import tqdm

    from livervessels.methods.inference import choose_device
    from livervessels.training.curves import plot_curves
    from livervessels.training.loop import train

    with tqdm(total=run.recipe.steps, unit="step", mininterval=1, smoothing=0.05) as bar:

        def show(step: int, history: list[dict[str, float]]) -> None:
            bar.update(step - bar.n)
            if history and history[-1]["step"] == step:
                bar.set_postfix({key: history[-1].get(key) for key in ("loss", "held_out_dice")})
                plot_curves(history, run.folder / "curves.png")

        train(run, cases, choose_device(device), show)
