"""Segment the portal vein in a CT scan."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import numpy as np

from livervessels.cli.loading import read_beside_import
from livervessels.cli.options import add_output, add_series, add_settings, announce, settings_from
from livervessels.ct.result import OUTPUTS, summarise
from livervessels.ct.settings import PortalSettings
from livervessels.values.atomic import check_free
from livervessels.values.volume import Grid


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("ct", type=Path, help="a NIfTI, NRRD or MetaImage file, or a DICOM folder")
    add_output(parser, "the folder for the results")
    add_series(parser)
    parser.add_argument(
        "--roi",
        type=float,
        nargs=6,
        metavar=("X0", "Y0", "Z0", "X1", "Y1", "Z1"),
        help="keep the result inside the box with these two corners, in LPS mm",
    )
    add_settings(parser, PortalSettings)


def run(options: Namespace) -> None:
    from livervessels.values.image_files import read_volume

    settings = settings_from(options, PortalSettings)
    if not options.overwrite:  # Before the work, not only after it.
        check_free(options.output, OUTPUTS)
    roi = None
    if options.roi:
        first, second = np.reshape(options.roi, (2, 3))
        roi = Grid.of_box((first + second) / 2, np.diag(second - first))
    ct = read_beside_import(lambda: read_volume(options.ct, options.series), "torch")

    from livervessels.ct.outputs import write_outputs
    from livervessels.ct.pipeline import segment_portal

    result = segment_portal(ct, settings, roi)
    write_outputs(ct, result, options.output, options.overwrite)
    announce(summarise(result.report), result.report["warnings"], options.output)
