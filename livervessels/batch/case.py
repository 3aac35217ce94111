"""One case of a batch. Its folder appears whole, in one step, or not at all."""

import hashlib
import json
import os
import tempfile
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from livervessels.ct.settings import PortalSettings
from livervessels.ultrasound.settings import UltrasoundSettings
from livervessels.values.atomic import DRAFT, replacing_all
from livervessels.values.errors import InputError
from livervessels.values.image_files import files_below, reading
from livervessels.values.settings import Settings

RECEIPT = "case.json"
_SAMPLES, _SAMPLE_BYTES = 4, 4096


def fingerprint(path: Path, series: str | None, settings: Settings, config: str) -> str:
    """Of the input's content and the settings. It survives moving the cohort, and is quick."""
    chosen = asdict(settings) | {"series": series, "device": "", "model": ""}
    digest = hashlib.sha256(json.dumps(chosen).encode())
    with reading(path):
        files = files_below(path) if path.is_dir() else [path]
        if path.suffix.lower() in (".mhd", ".nhdr"):  # The voxels lie beside the header.
            files = sorted(
                file for file in path.parent.iterdir() if file.name.startswith(f"{path.stem}.")
            )
        for file in [*files, *map(Path, filter(None, (settings.model, config)))]:
            size = file.stat().st_size
            digest.update(str(size).encode())
            with file.open("rb") as content:
                for number in range(_SAMPLES):
                    content.seek(max(size - _SAMPLE_BYTES, 0) * number // (_SAMPLES - 1))
                    digest.update(content.read(_SAMPLE_BYTES))
    return digest.hexdigest()


def is_finished(folder: Path, mark: str) -> bool:
    try:
        receipt = json.loads((folder / RECEIPT).read_bytes())
        json.loads((folder / "report.json").read_bytes())
        whole = all((folder / name).stat().st_size for name in receipt["files"])
        return bool(whole and receipt["fingerprint"] == mark)
    except (OSError, ValueError, KeyError):
        return False


def run_case(
    source: str,
    series: str | None,
    settings: PortalSettings | UltrasoundSettings,
    config: str,
    target: str,
    mark: str,
    on_stage: Callable[[str, float], None] | None = None,
) -> bool:
    """Segment `source` into the folder `target`. Other files in that folder stay."""
    folder = Path(target)
    if is_finished(folder, mark):  # A cluster may run a case again after losing its worker.
        return True
    with tempfile.TemporaryDirectory(
        prefix=DRAFT, dir=folder.parent, ignore_cleanup_errors=True
    ) as drafts:
        draft = Path(drafts, "case")
        _segment(Path(source), series, settings, config, draft, on_stage)
        names = sorted(path.name for path in draft.iterdir())
        (draft / RECEIPT).write_text(json.dumps({"format": 1, "fingerprint": mark, "files": names}))
        for path in draft.iterdir():  # Or a power cut could leave a finished folder of empty files.
            with path.open("rb+") as file:
                os.fsync(file.fileno())
        if not folder.exists():
            draft.rename(folder)
        elif not is_finished(folder, mark):
            with replacing_all(folder, [*names, RECEIPT]) as places:
                for place in places:
                    (draft / place.name).rename(place)
    return True


def _segment(
    source: Path,
    series: str | None,
    settings: PortalSettings | UltrasoundSettings,
    config: str,
    folder: Path,
    on_stage: Callable[[str, float], None] | None,
) -> None:
    if source.suffix.lower() == ".zip":
        raise InputError(f"{source.name} is an archive: unpack it first.")
    if isinstance(settings, PortalSettings):
        from livervessels.ct import outputs, pipeline
        from livervessels.values.image_files import read_volume

        ct = read_volume(source, series)
        outputs.write_outputs(ct, pipeline.segment_portal(ct, settings, None, on_stage), folder)
    else:
        from livervessels.ultrasound.outputs import write_outputs
        from livervessels.ultrasound.pipeline import segment_vessels
        from livervessels.values.plus_config import read_config
        from livervessels.values.plus_files import read_ultrasound

        scan = read_ultrasound(source, read_config(config))
        write_outputs(scan, segment_vessels(scan, settings, on_stage), folder)
