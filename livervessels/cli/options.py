"""Options and messages that several subcommands share."""

import json
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

from livervessels.ct.result import TRACT_MARGIN_MM
from livervessels.values.errors import InputError
from livervessels.values.settings import DEVICES, Settings

S = TypeVar("S", bound=Settings)


def positive(text: str) -> int:
    if int(text) < 1:
        raise ArgumentTypeError(f"must be 1 or more, not {text}")
    return int(text)


def read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise InputError(f"{path.name} is not valid JSON: {error}.") from error


def add_output(
    parser: ArgumentParser,
    meaning: str,
    default: str | None = None,
    overwrite: bool = True,
    metavar: str = "DIR",
    required: bool = True,
) -> None:
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=default,
        required=required and not default,
        metavar=metavar,
        help=meaning,
    )
    if overwrite:
        parser.add_argument("--overwrite", action="store_true", help="replace earlier outputs")


def add_device(parser: ArgumentParser) -> None:
    parser.add_argument("--device", choices=DEVICES, default="auto", help="default: a GPU if any")


def add_series(parser: ArgumentParser) -> None:
    parser.add_argument("--series", metavar="N", help="which of several DICOM volumes, as listed")


def add_saved_result(parser: ArgumentParser) -> None:
    parser.add_argument(
        "result", type=Path, help="a folder from `portal`, or a corrected .seg.nrrd"
    )
    parser.add_argument("--ct", type=Path, metavar="DICOM", help="the CT's own DICOM folder")
    add_series(parser)
    parser.add_argument(
        "--margin-mm",
        type=float,
        default=TRACT_MARGIN_MM,
        metavar="X",
        help="the tract's (%(default)s)",
    )


def add_labels(parser: ArgumentParser) -> None:
    def label(text: str) -> tuple[int, str]:
        structure, number = text.split("=")
        return int(number), structure.lower()

    parser.add_argument(
        "--labels",
        type=label,
        nargs="+",
        default=[],
        metavar="NAME=N",
        help="what the label maps' numbers mean, as portal=10 liver=6",
    )


def add_config(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--config", type=Path, metavar="PLUS.xml", help="the Plus file with the probe's calibration"
    )


def add_settings(parser: ArgumentParser, *kinds: type[Settings]) -> None:
    methods = list(dict.fromkeys(method for kind in kinds for method in kind.METHODS))
    parser.add_argument(
        "--method", choices=methods, default=Settings.method, help="the network (%(default)s)"
    )
    parser.add_argument("--model", default="", metavar="PATH", help="a model that you trained")
    add_device(parser)
    group = parser.add_argument_group("advanced settings")
    owners = {name: kind for kind in kinds for name in kind.TUNING}
    for name, kind in owners.items():
        group.add_argument(
            "--" + name.replace("_", "-"),
            type=float,
            default=getattr(kind, name),
            metavar="X",
            help=f"{kind.TUNING[name].meaning} (%(default)s)",
        )


def settings_from(options: Namespace, kind: type[S]) -> S:
    return kind(**{field.name: getattr(options, field.name) for field in fields(kind)})


def announce(summary: str, warnings: list[str], folder: Path) -> None:
    print(f"{summary} Review {folder / 'preview.png'}.")
    warn(warnings)


def warn(warnings: list[str]) -> None:
    for warning in warnings:
        print(f"Warning: {warning}", file=sys.stderr)
