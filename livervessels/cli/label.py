"""Model-label an unlabelled CT as a training case. Check its preview before you train on it."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import numpy as np

from livervessels.cli.options import add_output, add_settings, announce, settings_from
from livervessels.ct.result import summarise
from livervessels.ct.settings import PortalSettings
from livervessels.values.atomic import check_free, replacing_all

FILES = ("preview.png", "ct.nii.gz", "labels.nii.gz")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("ct", type=Path, help="a NIfTI, NRRD or MetaImage file, or a DICOM folder")
    add_output(parser, "the case folder, named with a pseudonym")
    add_settings(parser, PortalSettings)


def run(options: Namespace) -> None:
    from livervessels.ct.locate import locate
    from livervessels.ct.models import load_models
    from livervessels.ct.outputs import preview
    from livervessels.ct.pipeline import segment_portal
    from livervessels.methods.inference import Predictor
    from livervessels.methods.outline import mask_on_grid
    from livervessels.training.structures import LIVER, VEIN
    from livervessels.values.image_files import read_volume
    from livervessels.values.nifti import write_nifti

    settings = settings_from(options, PortalSettings)
    if not options.overwrite:
        check_free(options.output, FILES)
    ct = read_volume(options.ct)
    result = segment_portal(ct, settings)
    liver = locate(ct, load_models(settings)[0], Predictor(settings.device)).liver
    masks = [result.tree.padded_to(ct.grid).array, mask_on_grid(liver, ct.grid).array]
    labels = np.select(masks, [np.uint8(VEIN), np.uint8(LIVER)], np.uint8(0))
    with replacing_all(options.output, FILES) as (picture, scan, label_map):
        preview(ct, result).save(picture)
        write_nifti(ct, scan)
        write_nifti(ct.with_array(labels), label_map)
    announce(summarise(result.report), result.report["warnings"], options.output)
