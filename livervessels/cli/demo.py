"""Make a synthetic CT and a simulated ultrasound, and segment both. Settings apply to the CT."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from livervessels.cli.options import add_output, add_settings, announce, settings_from
from livervessels.ct import result as ct_result
from livervessels.ct.settings import PortalSettings
from livervessels.ultrasound import result as ultrasound_result
from livervessels.ultrasound.settings import UltrasoundSettings
from livervessels.values.atomic import check_free, replacing

CT, ULTRASOUND = "ct.nii.gz", "ultrasound.nii.gz"
CAVEAT = "This says little about real scans."


def add_arguments(parser: ArgumentParser) -> None:
    add_output(parser, "the folder for the scans and the results", default="livervessels-demo")
    add_settings(parser, PortalSettings)


def run(options: Namespace) -> None:
    settings, second = settings_from(options, PortalSettings), options.output / "ultrasound"
    if not options.overwrite:
        check_free(options.output, (*ct_result.OUTPUTS, CT))
        check_free(second, (*ultrasound_result.OUTPUTS, ULTRASOUND))
    _ct(options.output, settings)
    _ultrasound(second, UltrasoundSettings(device=settings.device))


def _ct(folder: Path, settings: PortalSettings) -> None:
    from livervessels.ct.outputs import write_outputs
    from livervessels.ct.pipeline import segment_portal
    from livervessels.methods.metrics import dice
    from livervessels.simulation.abdomen import simulate_abdomen
    from livervessels.values.nifti import write_nifti

    phantom = simulate_abdomen()
    result = segment_portal(phantom.ct, settings)
    with replacing(folder / CT) as draft:
        write_nifti(phantom.ct, draft)
    write_outputs(phantom.ct, result, folder, overwrite=True)
    announce(ct_result.summarise(result.report), result.report["warnings"], folder)
    overlap = dice(result.tree.padded_to(phantom.ct.grid).array, phantom.portal.array)
    print(f"Dice with the whole simulated tree: {overlap:.2f}. {CAVEAT}")


def _ultrasound(folder: Path, settings: UltrasoundSettings) -> None:
    from livervessels.simulation.ultrasound_phantom import simulate_ultrasound
    from livervessels.training.evaluate_ultrasound import score_labels
    from livervessels.ultrasound.outputs import write_outputs
    from livervessels.ultrasound.pipeline import segment_vessels
    from livervessels.values.nifti import write_nifti

    image, truth = simulate_ultrasound()
    result = segment_vessels(image, settings)
    with replacing(folder / ULTRASOUND) as draft:
        write_nifti(image, draft)
    write_outputs(image, result, folder, overwrite=True)
    announce(ultrasound_result.summarise(result.report), result.report["warnings"], folder)
    overlap = score_labels(result.vessels.padded_to(image.grid).array, truth.array)["dice"]
    print(f"Dice with the simulated veins: {overlap:.2f}. {CAVEAT}")
