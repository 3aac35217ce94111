"""Options and messages that several subcommands share."""

import json
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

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
) -> None:
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=default,
        required=not default,
        metavar=metavar,
        help=meaning,
    )
    if overwrite:
        parser.add_argument("--overwrite", action="store_true", help="replace earlier outputs")


def add_device(parser: ArgumentParser) -> None:
    parser.add_argument("--device", choices=DEVICES, default="auto", help="default: a GPU if any")


def add_config(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--config", type=Path, metavar="PLUS.xml", help="the Plus file with the probe's calibration"
    )


def add_settings(parser: ArgumentParser, kind: type[Settings]) -> None:
    parser.add_argument(
        "--method", choices=kind.METHODS, default=kind.method, help="the network (%(default)s)"
    )
    parser.add_argument("--model", default="", metavar="PATH", help="a model that you trained")
    add_device(parser)
    group = parser.add_argument_group("advanced settings")
    for name, tuning in kind.TUNING.items():
        group.add_argument(
            "--" + name.replace("_", "-"),
            type=float,
            default=getattr(kind, name),
            metavar="X",
            help=f"{tuning.meaning} (%(default)s)",
        )


def settings_from(options: Namespace, kind: type[S]) -> S:
    return kind(**{field.name: getattr(options, field.name) for field in fields(kind)})


def announce(summary: str, warnings: list[str], folder: Path) -> None:
    print(f"{summary} Review {folder / 'preview.png'}.")
    for warning in warnings:
        print(f"Warning: {warning}", file=sys.stderr)
