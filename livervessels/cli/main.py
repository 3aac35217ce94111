"""The entry point. Subcommands import their heavy libraries only when they run."""

import argparse
import gc
import importlib
import sys
from collections.abc import Sequence

import livervessels
from livervessels.values.errors import InputError, unusable
from livervessels.values.process import tune_process

COMMANDS = (
    "portal export dose ultrasound reconstruct register batch demo "
    "label prepare train evaluate evaluate-ultrasound"
)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("livervessels", description="Segment the liver's vessels.")
    parser.add_argument("--version", action="version", version=livervessels.__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in COMMANDS.split():
        module = importlib.import_module(f"livervessels.cli.{name.replace('-', '_')}")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    options = parser.parse_args(arguments)
    try:
        options.run(options)
    except InputError as error:
        print(error, file=sys.stderr)
        return 2
    except OSError as error:
        print(unusable(error), file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0


def program() -> int:
    """`main`, in a process of its own."""
    tune_process()
    status = main()
    gc.freeze()  # Otherwise leaving takes a last, slow look through all of torch's objects.
    return status
