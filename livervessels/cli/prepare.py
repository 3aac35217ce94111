"""Turn folders of labelled scans into a training cache."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from livervessels.cli.options import add_output


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("data", type=Path, nargs="+", help="folders that hold case folders")
    add_output(parser, "the cache, which may hold other cases already", overwrite=False)
    parser.add_argument(
        "--ultrasound",
        action="store_true",
        help="prepare livers for the ultrasound simulator; label maps may be given too",
    )


def run(options: Namespace) -> None:
    from tqdm import tqdm

    from livervessels.training.dataset import find_cases
    from livervessels.training.prepare import prepare_case
    from livervessels.training.prepare_livers import find_livers, prepare_liver

    cases = (find_livers if options.ultrasound else find_cases)(options.data)
    for path in tqdm(cases.values(), unit="case", disable=None):
        (prepare_liver if options.ultrasound else prepare_case)(path, options.output)
    megabytes = sum(path.stat().st_size for path in options.output.rglob("*.npz")) / 1e6
    print(f"Prepared {len(cases)} cases. {options.output} holds {megabytes:.0f} MB.")
