"""Check the dose to the central hepatobiliary tract against the published limits."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from livervessels.cli.options import add_output, add_saved_result, warn
from livervessels.ct.result import TRACT
from livervessels.values.atomic import check_free, replacing_all

FILES = ("dvh.png", "dose.json")


def add_arguments(parser: ArgumentParser) -> None:
    add_saved_result(parser)
    parser.add_argument("dose", type=Path, help="an RTDOSE, or a volume of the total dose in Gy")
    parser.add_argument("--fractions", type=int, required=True, metavar="N")
    add_output(parser, "a folder for dvh.png and dose.json (default: only print)", required=False)


def run(options: Namespace) -> None:
    from livervessels.radiotherapy.dose import check_dose, describe_dose
    from livervessels.radiotherapy.dose_files import read_dose
    from livervessels.radiotherapy.saved import read_result
    from livervessels.radiotherapy.source import frame_of_reference

    if options.output and not options.overwrite:
        check_free(options.output, FILES)
    result = read_result(options.result, options.margin_mm)
    frame = frame_of_reference([options.ct] if options.ct else [], options.series, result.scan)
    (tract,) = (segment.mask for segment in result.segments if segment.id == TRACT)
    checked = check_dose(
        tract, read_dose(options.dose, frame), options.fractions, options.margin_mm
    )
    if options.output:
        from livervessels.radiotherapy.dose_plot import plot_dvh

        with replacing_all(options.output, FILES) as (picture, figures):
            plot_dvh(checked, picture)
            figures.write_text(json.dumps(checked, indent=1))
    print("\n".join(describe_dose(checked)))
    warn(checked["warnings"])
