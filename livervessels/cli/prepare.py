"""Turn folders of labelled scans into a training cache."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from livervessels.cli.options import add_labels, add_output

if TYPE_CHECKING:
    from livervessels.training.dataset import Labelled


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("data", type=Path, nargs="+", help="folders that hold labelled CT scans")
    add_output(parser, "the cache, which may hold other cases already", overwrite=False)
    parser.add_argument(
        "--ultrasound",
        action="store_true",
        help="prepare livers for the ultrasound simulator; label maps may be given too",
    )
    add_labels(parser)


def run(options: Namespace) -> None:
    from tqdm import tqdm

    from livervessels.training.dataset import find_cases
    from livervessels.training.prepare_livers import find_livers, prepare_liver

    if options.ultrasound:
        livers = find_livers(options.data, dict(options.labels))
        for name, source in tqdm(livers.items(), unit="case", disable=None):
            prepare_liver(name, source, options.output)
        count = len(livers)
    else:
        count = prepare_all(find_cases(options.data, "ct", dict(options.labels)), options.output)
    megabytes = sum(path.stat().st_size for path in options.output.rglob("*.npz")) / 1e6
    print(f"Prepared {count} cases. {options.output} holds {megabytes:.0f} MB.")


def prepare_all(cases: dict[str, Labelled], cache: Path) -> int:
    """Returns how many had something to learn from."""
    from tqdm import tqdm

    from livervessels.training.prepare import prepare_case

    count = sum(
        prepare_case(case, cache) for case in tqdm(cases.values(), unit="case", disable=None)
    )
    if count < len(cases):
        print(f"{len(cases) - count} of {len(cases)} cases label neither vein nor liver: left out.")
    return count
