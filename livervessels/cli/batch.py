"""Segment a cohort. The same command resumes an interrupted run."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from livervessels.cli.options import add_config, add_output, add_settings, settings_from
from livervessels.ct.settings import PortalSettings
from livervessels.ultrasound.settings import UltrasoundSettings
from livervessels.values.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "source", type=Path, metavar="FOLDER_OR_CSV", help="a folder of scans, or a list of them"
    )
    add_output(parser, "the folder for the cases' folders and the summary")
    parser.add_argument("--ultrasound", action="store_true", help="the scans are not CT")
    parser.add_argument("--scheduler", default="", metavar="ADDRESS", help="run on a Dask cluster")
    add_config(parser)
    add_settings(parser, PortalSettings, UltrasoundSettings)


def run(options: Namespace) -> None:
    from tqdm import tqdm

    from livervessels.batch.run import run_batch

    settings = settings_from(options, UltrasoundSettings if options.ultrasound else PortalSettings)
    with tqdm(unit="case", disable=None, smoothing=0.1) as bar:

        def show(done: int, total: int) -> None:
            bar.update() if done else bar.reset(total)

        rows = run_batch(
            options.source,
            options.output,
            settings,
            config=str(options.config or ""),
            scheduler=options.scheduler,
            overwrite=options.overwrite,
            on_case=show,
        )
    done, page = sum(row["status"] == "done" for row in rows), options.output / "index.html"
    if not done:
        raise InputError(f"No case gave a result: {page} names the causes.")
    print(f"{done} of {len(rows)} cases have a result. Review {page}.")
