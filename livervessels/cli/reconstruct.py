"""Compound a tracked sweep into a volume."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from livervessels.cli.options import add_config, add_output
from livervessels.values.atomic import check_free, replacing
from livervessels.values.errors import InputError
from livervessels.values.plus_config import read_config
from livervessels.values.sweep import Sweep


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("sweep", type=Path, help="a Plus sequence (.igs.mha, .igs.nrrd)")
    add_output(parser, "the volume: .nrrd, .mha, .nii.gz or .nii", metavar="FILE")
    add_config(parser)


def run(options: Namespace) -> None:
    from livervessels.ultrasound.compound import compound
    from livervessels.values.image_files import check_volume_name, write_volume
    from livervessels.values.plus_files import read_ultrasound

    output, config = options.output, read_config(options.config)
    check_volume_name(output)
    if not options.overwrite:
        check_free(output.parent, [output.name])
    sweep = read_ultrasound(options.sweep, config)
    if not isinstance(sweep, Sweep):
        raise InputError(f"{options.sweep.name} has no tracking: it is a volume, not a sweep.")
    if output.exists() and output.samefile(options.sweep):
        raise InputError("The volume would replace the sweep: choose another name.")
    volume = compound(sweep, config.compounding)
    with replacing(output) as draft:
        write_volume(volume, draft)
    size = " x ".join(map(str, volume.array.shape[::-1]))
    used = f"{sweep.valid.sum()} of {len(sweep.frames)} frames"
    print(f"Wrote {output}: {size} voxels. {used} had valid tracking.")
