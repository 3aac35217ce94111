"""The worker process. Each line on its input names a job folder; it ends with its input."""

import os
import pkgutil
import shutil
import sys
from pathlib import Path

from livervessels.values.errors import InputError, unusable
from livervessels.values.process import WarmMemory
from livervessels.values.progress import completed
from livervessels.worker import exchange

JOBS = {
    "portal": "livervessels.ct.pipeline:segment_portal",
    "ultrasound": "livervessels.ultrasound.pipeline:segment_vessels",
    "ultrasound phantom": "livervessels.simulation.ultrasound_phantom:simulate_ultrasound",
    "export": "livervessels.radiotherapy.export:export",
    "align": "livervessels.registration.pipeline:align",
    "case": "livervessels.batch.case:run_case",
}


def serve(home: Path) -> None:
    (home / "pid").write_text(str(os.getpid()))
    memory = WarmMemory()
    for line in sys.stdin:
        folder = home / line.strip()
        try:
            _run(folder)
        except InputError as error:
            exchange.post_event(folder, refused=str(error))
        except OSError as error:
            exchange.post_event(folder, refused=unusable(error))
        except Exception as error:  # Whatever it is, the user gets its cause.
            exchange.post_event(folder, failed=f"{type(error).__name__}: {error}")
        else:
            exchange.post_event(folder, done=True)
        memory.job_ended()
    shutil.rmtree(home, ignore_errors=True)  # If Slicer crashed, a scan may be left in it.


def _run(folder: Path) -> None:
    name, arguments = exchange.read(folder, exchange.REQUEST)
    # Imported here, so that a broken installation is reported like any other failure.
    job = pkgutil.resolve_name(JOBS[name])
    result = job(
        *arguments, on_stage=lambda name, done: exchange.post_event(folder, stage=name, share=done)
    )
    completed(exchange.writing(folder, exchange.RESULT, result))
