"""Train or fine-tune a network. The same command resumes an interrupted run."""

from __future__ import annotations

import math
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from livervessels.cli.options import add_device, add_labels, add_output, positive
from livervessels.cli.tables import print_table
from livervessels.training.cache import patient_of
from livervessels.training.recipes import RECIPES, TUNING_MINUTES, Recipe, steps_for, tuning_recipe
from livervessels.training.split import held_out_sets
from livervessels.values.errors import InputError

if TYPE_CHECKING:
    import torch

    from livervessels.training.batches import Cases
    from livervessels.training.dataset import Labelled
    from livervessels.training.loop import Run


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "data", type=Path, help="a folder of cases, or the cache of `livervessels prepare`"
    )
    add_output(parser, "the folder for the model, checkpoint and curves", overwrite=False)
    parser.add_argument(
        "--from",
        dest="start",
        type=Path,
        metavar="MODEL",
        help="start from a model file, or from a shipped model: ct_unet, us_unet...",
    )
    parser.add_argument(
        "--preset", choices=RECIPES, help="default: unet, or fine-tuning with --from"
    )
    split = parser.add_mutually_exclusive_group()
    split.add_argument(
        "--hold-out", nargs="*", metavar="PATIENT", help="never train on these (default: a fifth)"
    )
    split.add_argument("--folds", type=int, metavar="K", help="cross-validate: train K models")
    parser.add_argument("--steps", type=positive, metavar="N", help="instead of the preset's")
    parser.add_argument("--batch", type=positive, metavar="N", help="instead of the preset's")
    parser.add_argument(
        "--minutes", type=positive, metavar="N", help="finish by then at the latest"
    )
    parser.add_argument("--seed", type=int, default=0, metavar="N")
    add_labels(parser)
    add_device(parser)


def run(options: Namespace) -> None:
    from livervessels.methods.inference import choose_device
    from livervessels.training import team

    with team.joined(choose_device(options.device)) as device:
        _run(options, device)


def _run(options: Namespace, device: torch.device) -> None:
    from livervessels.methods.model import Model, model_path
    from livervessels.training import team
    from livervessels.training.batches import VIEWS, read_view
    from livervessels.training.loop import Run

    start = Model.load(model_path(options.start)) if options.start else None
    is_cache = any(any((options.data / view).glob("*.npz")) for view in VIEWS)
    recipe, minutes = RECIPES[options.preset or "unet"], math.inf
    if start and not (is_cache or options.preset):
        recipe, minutes = tuning_recipe(start.spec), TUNING_MINUTES
    labelled = {} if is_cache else _prepared(options, recipe, device)
    cases = read_view(options.data if is_cache else options.output / "cache", recipe.view)
    cases = [case for case in cases if is_cache or case.patient in map(patient_of, labelled)]
    steps = steps_for(recipe, len(cases))
    recipe = replace(recipe, steps=options.steps or steps, batch=options.batch or recipe.batch)
    patients = {case.patient for case in cases}
    if start and not is_cache and options.hold_out is None:
        patients -= set(start.training["patients"])  # They would flatter the old model.
    splits = held_out_sets(patients, options.hold_out, options.folds, options.seed)
    for number, held_out in enumerate(splits, 1):
        folder = options.output / f"fold-{number}" if options.folds else options.output
        _train(
            Run(recipe, folder, held_out, options.seed, start, options.minutes or minutes),
            cases,
            device,
        )
        if team.rank():
            continue
        print(f"Wrote {folder / 'model.npz'}. Held out: {', '.join(sorted(held_out)) or 'nobody'}.")
        if start and labelled:
            unseen = [case for name, case in labelled.items() if patient_of(name) in held_out]
            _compare(unseen, model_path(options.start), folder / "model.npz", options.device)


def _prepared(options: Namespace, recipe: Recipe, device: torch.device) -> dict[str, Labelled]:
    from livervessels.cli.prepare import prepare_all
    from livervessels.training import team
    from livervessels.training.dataset import find_cases

    if recipe.view == "ultrasound":
        raise InputError(
            "This preset trains on simulations: run `livervessels prepare --ultrasound`."
        )
    modality = "ultrasound" if recipe.spec.role == "ultrasound" else "ct"
    labelled = find_cases([options.data], modality, dict(options.labels))
    if not team.rank():
        prepare_all(labelled, options.output / "cache")
    team.leaders(0, device)
    return labelled


def _train(run: Run, cases: Cases, device: torch.device) -> None:
    from tqdm import tqdm

    from livervessels.training import team
    from livervessels.training.curves import plot_curves
    from livervessels.training.loop import train

    quiet = team.rank() > 0
    with tqdm(
        total=run.recipe.steps, unit="step", mininterval=1, smoothing=0.05, disable=quiet
    ) as bar:
        if run.minutes < math.inf:
            bar.set_description(f"At most {run.minutes} minutes")

        def show(step: int, history: list[dict[str, float]]) -> None:
            bar.update(step - bar.n)
            if history and history[-1]["step"] == step and not quiet:
                bar.set_postfix({key: history[-1].get(key) for key in ("loss", "held_out_dice")})
                plot_curves(history, run.folder / "curves.png")

        train(run, cases, device, show)


def _compare(unseen: list[Labelled], old: Path, new: Path, device: str) -> None:
    from livervessels.training.compare import side_by_side, verdict

    if not unseen:
        print("No case was held out, so nothing shows whether the new model is better.")
        return
    rows = {case.name: side_by_side(case, old, new, device) for case in unseen}
    print_table("held-out case", rows)
    print(verdict(list(rows.values())))
