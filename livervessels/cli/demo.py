"""Make a synthetic abdomen and segment its portal vein."""

from argparse import ArgumentParser, Namespace

from livervessels.cli.options import add_output, add_settings, settings_from
from livervessels.cli.portal import announce
from livervessels.ct.result import OUTPUTS
from livervessels.values.atomic import check_free, replacing

SCAN = "ct.nii.gz"


def add_arguments(parser: ArgumentParser) -> None:
    add_output(parser, "the folder for the scan and the results", default="livervessels-demo")
    add_settings(parser)


def run(options: Namespace) -> None:
    from livervessels.ct.outputs import write_outputs
    from livervessels.ct.pipeline import segment_portal
    from livervessels.methods.metrics import dice
    from livervessels.simulation.abdomen import simulate_abdomen
    from livervessels.values.image_files import write_nifti

    settings = settings_from(options)
    if not options.overwrite:
        check_free(options.output, (*OUTPUTS, SCAN))
    phantom = simulate_abdomen()
    result = segment_portal(phantom.ct, settings)
    with replacing(options.output / SCAN) as draft:
        write_nifti(phantom.ct, draft)
    write_outputs(phantom.ct, result, options.output, options.overwrite)
    announce(result, options.output)
    overlap = dice(result.tree.padded_to(phantom.ct.grid).array, phantom.portal.array)
    print(f"Dice with the whole simulated tree: {overlap:.2f}. This says little about real scans.")
