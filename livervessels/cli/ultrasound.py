"""Segment the portal and hepatic veins in a 3D ultrasound volume or a tracked sweep."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from livervessels.cli.loading import read_beside_import
from livervessels.cli.options import add_config, add_output, add_settings, announce, settings_from
from livervessels.ultrasound.result import COMPOUNDED, OUTPUTS, summarise
from livervessels.ultrasound.settings import UltrasoundSettings
from livervessels.values.atomic import check_free
from livervessels.values.plus_config import read_config
from livervessels.values.volume import Volume


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "source",
        type=Path,
        metavar="VOLUME_OR_SWEEP",
        help="a NIfTI, NRRD or MetaImage volume, or a Plus sequence (.igs.mha, .igs.nrrd)",
    )
    add_output(parser, "the folder for the results")
    add_config(parser)
    add_settings(parser, UltrasoundSettings)


def run(options: Namespace) -> None:
    from livervessels.values.plus_files import read_ultrasound

    settings = settings_from(options, UltrasoundSettings)
    config = read_config(options.config)
    source = read_beside_import(lambda: read_ultrasound(options.source, config), "torch")
    if not options.overwrite:
        check_free(options.output, OUTPUTS + (() if isinstance(source, Volume) else (COMPOUNDED,)))

    from livervessels.ultrasound.outputs import write_outputs
    from livervessels.ultrasound.pipeline import segment_vessels

    result = segment_vessels(source, settings)
    write_outputs(source, result, options.output, options.overwrite)
    announce(summarise(result.report), result.report["warnings"], options.output)
