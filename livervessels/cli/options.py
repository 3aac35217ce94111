"""Options that several subcommands share."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from dataclasses import fields
from pathlib import Path

from livervessels.ct.settings import DEVICES, METHODS, TUNING, PortalSettings


def positive(text: str) -> int:
    if int(text) < 1:
        raise ArgumentTypeError(f"must be 1 or more, not {text}")
    return int(text)


def add_output(
    parser: ArgumentParser, meaning: str, default: str | None = None, overwrite: bool = True
) -> None:
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=default,
        required=not default,
        metavar="DIR",
        help=meaning,
    )
    if overwrite:
        parser.add_argument("--overwrite", action="store_true", help="replace earlier outputs")


def add_device(parser: ArgumentParser) -> None:
    parser.add_argument("--device", choices=DEVICES, default="auto", help="default: a GPU if any")


def add_settings(parser: ArgumentParser) -> None:
    defaults = PortalSettings()
    parser.add_argument(
        "--method", choices=METHODS, default=defaults.method, help="the enhancer (%(default)s)"
    )
    parser.add_argument("--model", default="", metavar="PATH", help="a model that you trained")
    add_device(parser)
    group = parser.add_argument_group("advanced settings")
    for name, tuning in TUNING.items():
        group.add_argument(
            "--" + name.replace("_", "-"),
            type=float,
            default=getattr(defaults, name),
            metavar="X",
            help=f"{tuning.meaning} (%(default)s)",
        )


def settings_from(options: Namespace) -> PortalSettings:
    return PortalSettings(**{f.name: getattr(options, f.name) for f in fields(PortalSettings)})
