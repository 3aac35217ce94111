"""Find the rigid transform that maps ultrasound points to a preoperative scan's."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import numpy as np

from livervessels.cli.options import add_output
from livervessels.values.atomic import check_free, replacing_all
from livervessels.values.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    kinds = "1 portal, 2 hepatic, 3 either; or a .seg.nrrd"
    parser.add_argument("ultrasound", type=Path, metavar="US_LABELS", help=kinds)
    parser.add_argument("preoperative", type=Path, metavar="PREOP_LABELS", help=kinds)
    add_output(parser, "the ITK transform (.tfm); an overlay goes beside it", metavar="FILE")
    parser.add_argument(
        "--landmarks",
        type=float,
        nargs=6,
        metavar=("UX", "UY", "UZ", "PX", "PY", "PZ"),
        help="a point in the ultrasound and roughly the same in the other scan, in LPS mm",
    )


def run(options: Namespace) -> None:
    from livervessels.registration.labels import read_veins
    from livervessels.registration.overlay import overlay
    from livervessels.registration.pipeline import align

    output = options.output
    if output.suffix.lower() not in (".tfm", ".txt"):
        raise InputError("The name of the transform must end in .tfm or .txt.")
    names = [output.with_suffix(".png").name, output.name]
    if not options.overwrite:
        check_free(output.parent, names)
    veins = read_veins(options.ultrasound), read_veins(options.preoperative)
    alignment = align(*veins, np.reshape(options.landmarks, (2, 3)) if options.landmarks else None)
    with replacing_all(output.parent, names) as (picture, transform):
        overlay(*veins, alignment).save(picture)
        alignment.write(transform)
    print(f"{alignment.summary} Review {output.with_suffix('.png')}.")
