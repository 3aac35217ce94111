"""Measure an ultrasound model on simulated scans of unseen livers, or on an outlined sweep."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from livervessels.cli.options import add_config, add_settings, positive, read_json, settings_from
from livervessels.cli.tables import print_table, summarise
from livervessels.ultrasound.settings import UltrasoundSettings
from livervessels.values.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("source", type=Path, help="a cache from `prepare --ultrasound`, or a sweep")
    parser.add_argument("--outlines", type=Path, metavar="FILE", help="a sweep's vessels, as JSON")
    parser.add_argument(
        "--scans", type=positive, default=24, metavar="N", help="how many to simulate (%(default)s)"
    )
    parser.add_argument("--mild", action="store_true", help="simulate only the clearest pictures")
    parser.add_argument("--seed", type=int, default=0, metavar="N")
    add_config(parser)
    add_settings(parser, UltrasoundSettings)


def run(options: Namespace) -> None:
    settings = settings_from(options, UltrasoundSettings)
    (_simulated if options.source.is_dir() else _outlined)(options, settings)


def _simulated(options: Namespace, settings: UltrasoundSettings) -> None:
    from tqdm import tqdm

    from livervessels.training.evaluate_ultrasound import score_simulated
    from livervessels.training.liver_cache import read_livers
    from livervessels.ultrasound.pipeline import load_model

    known = load_model(settings).training["patients"]
    livers = [liver for liver in read_livers(options.source) if liver.patient not in known]
    if not livers:
        raise InputError("The model was trained on every liver in the cache.")
    scores = score_simulated(livers, options.scans, options.seed, options.mild, settings)
    rows = dict(tqdm(scores, total=options.scans, unit="scan", disable=None))
    print("Simulated scans of unseen livers: this is not accuracy on real ultrasound.")
    print_table("scan", rows | summarise(list(rows.values())))


def _outlined(options: Namespace, settings: UltrasoundSettings) -> None:
    from livervessels.training.evaluate_ultrasound import on_frames, score_outlines
    from livervessels.ultrasound.pipeline import segment_vessels
    from livervessels.values.plus_config import read_config
    from livervessels.values.plus_files import read_ultrasound
    from livervessels.values.sweep import Sweep

    sweep = read_ultrasound(options.source, read_config(options.config))
    if not (isinstance(sweep, Sweep) and options.outlines):
        raise InputError("Give a cache folder, or a tracked sweep together with --outlines.")
    outlines = read_json(options.outlines).get("frames")
    if not outlines or not set(outlines) <= {str(n) for n, ok in enumerate(sweep.valid) if ok}:
        raise InputError(
            f"The frames of {options.outlines.name} are not tracked frames of the sweep."
        )
    found = on_frames(segment_vessels(sweep, settings).vessels, sweep, outlines)
    print_table("frames", {str(len(outlines)): score_outlines(found, outlines)})
