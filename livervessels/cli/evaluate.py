"""Measure a method against labelled scans of patients that it was not trained on."""

from argparse import ArgumentParser, Namespace
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING

from livervessels.cli.options import add_labels, add_settings, read_json, settings_from
from livervessels.cli.tables import print_table, summarise
from livervessels.ct.settings import PortalSettings
from livervessels.training.cache import patient_of
from livervessels.values.errors import InputError

if TYPE_CHECKING:
    from livervessels.training.dataset import Labelled


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("data", type=Path, nargs="+", help="folders that hold case folders")
    parser.add_argument(
        "--cuts",
        type=Path,
        metavar="FILE",
        help="each reference's fixed cut points, as JSON (default: read from its label's shape)",
    )
    parser.add_argument("--ablation", action="store_true", help="also measure after each stage")
    parser.add_argument(
        "--stress", action="store_true", help="also measure on harder versions of each scan"
    )
    parser.add_argument(
        "--seen", action="store_true", help="use the training patients instead, to fit settings"
    )
    add_labels(parser)
    add_settings(parser, PortalSettings)


def run(options: Namespace) -> None:
    from tqdm import tqdm

    from livervessels.training import dataset, evaluate, structures
    from livervessels.training.reference import cut_reference
    from livervessels.training.stress import harder_scans

    settings = settings_from(options, PortalSettings)
    cuts = read_json(options.cuts) if options.cuts else {}
    cases = _chosen(
        dataset.find_cases(options.data, "ct", dict(options.labels)), settings, options.seen
    )
    by_case, by_stage, by_stress = {}, defaultdict(list), defaultdict(list)
    for name, case in tqdm(cases.items(), unit="case", disable=None):
        ct, labels = case.read()
        if structures.VEIN not in labels.array:
            continue
        if options.cuts and name not in cuts:
            raise InputError(f"{options.cuts.name} has no cut points for {name}.")
        reference = cut_reference(labels, cuts.get(name))
        by_case[name] = evaluate.score_pipeline(ct, reference, settings)
        if options.ablation:
            for stage, scores in evaluate.score_stages(ct, reference, settings):
                by_stage[stage].append(scores)
        if options.stress:
            for change, harder in harder_scans(ct, reference):
                scores = evaluate.score_pipeline(harder, reference, settings)
                lost = by_case[name]["box_dice"] - scores["box_dice"]
                by_stress[change].append({"box_dice": scores["box_dice"], "lost": lost})
    if not by_case:
        whom = "a patient that the model was" + ("" if options.seen else " not")
        raise InputError(f"No case with a labelled vein is of {whom} trained on.")
    print("Training patients: this is not accuracy." if options.seen else "Unseen patients.")
    print_table("case", by_case | summarise(list(by_case.values())))
    if by_stage:
        medians = {stage: summarise(rows)["median"] for stage, rows in by_stage.items()}
        print_table("median after", medians)
    for change, rows in by_stress.items():
        print_table(change, summarise(rows))


def _chosen(
    cases: dict[str, "Labelled"], settings: PortalSettings, seen: bool
) -> dict[str, "Labelled"]:
    """The cases that the model under test has not seen or, on request, those that it has."""
    from livervessels.ct.models import load_models
    from livervessels.methods.model import Model

    models = load_models(settings)
    tested = Model.load(Path(settings.model)) if settings.model else models[1]
    known = tested.training["patients"]
    chosen = {name: case for name, case in cases.items() if (patient_of(name) in known) == seen}
    for model in models:
        if not seen and (leaks := set(map(patient_of, chosen)) & set(model.training["patients"])):
            print(f"Note: the {model.spec.role} was trained on {', '.join(sorted(leaks))}.")
    return chosen
