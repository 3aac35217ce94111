"""Write a CT result as RTSTRUCT, DICOM SEG, STL surfaces and a table of branches."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace

from livervessels.cli.options import add_output, add_saved_result
from livervessels.radiotherapy.handover import FORMATS


def add_arguments(parser: ArgumentParser) -> None:
    add_saved_result(parser)
    add_output(parser, "the folder for the files")
    parser.add_argument(
        "--formats", nargs="+", choices=FORMATS, help="default: all that the result allows"
    )


def run(options: Namespace) -> None:
    from livervessels.radiotherapy.export import export
    from livervessels.radiotherapy.saved import read_result

    handover = read_result(options.result, options.margin_mm)
    handover = replace(
        handover, dicom=[str(options.ct)] if options.ct else [], series=options.series
    )
    formats = options.formats or [name for name in FORMATS if name != "csv" or handover.branches]
    names = export(handover, options.output, formats, options.overwrite)
    print(f"Wrote {', '.join(names)} into {options.output}.")
