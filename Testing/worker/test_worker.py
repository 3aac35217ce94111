import os
import stat
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from livervessels.ct.settings import PortalSettings
from livervessels.values.errors import InputError, WorkerError
from livervessels.values.progress import completed
from livervessels.worker import client, exchange


@pytest.fixture(autouse=True)
def no_worker_left():
    client.stop_idle_worker()
    yield
    client.stop_idle_worker()


def wait(job, until=lambda job: False):
    deadline = time.monotonic() + 180
    while (result := job.poll()) is None and not until(job):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return result


def test_the_worker_stays_warm_through_a_refusal_and_keeps_no_scan(phantom, phantom_result):
    bad = client.Job("portal", phantom.ct.with_array(phantom.ct.array * 0), PortalSettings())
    worker = bad._worker
    with pytest.raises(InputError, match="Hounsfield"):
        wait(bad)
    good = client.Job("portal", phantom.ct, PortalSettings())
    assert good._worker is worker
    np.testing.assert_array_equal(wait(good).vein.array, phantom_result.vein.array)
    assert {path.name for path in worker.home.iterdir()} == {"log", "pid"}
    worker.process.stdin.close()  # As when Slicer crashes.
    assert worker.process.wait(60) == 0
    assert not worker.home.exists()


def test_arrays_of_any_layout_survive_being_written_in_steps(tmp_path, monkeypatch):
    monkeypatch.setattr(exchange, "_STEP_BYTES", 100)
    block = np.random.default_rng(0).integers(-999, 999, (9, 8, 7)).astype(">i2")
    arrays = [block, block.T, block[::-2, 1:], block[:1], block > 0, np.empty((0, 3))]
    completed(exchange.writing(tmp_path, "job", arrays))
    for found, array in zip(exchange.read(tmp_path, "job"), arrays, strict=True):
        np.testing.assert_array_equal(found, array, strict=True)


def test_a_scan_is_handed_over_in_turns_which_can_be_cancelled(
    phantom, phantom_result, monkeypatch
):
    monkeypatch.setattr(exchange, "_STEP_BYTES", phantom.ct.array.nbytes // 5)
    monkeypatch.setattr(client, "TURN_S", -1)
    job = client.Job("portal", phantom.ct, PortalSettings())
    assert job.poll() is None
    written = sum(path.stat().st_size for path in job._folder.glob("*.npy"))
    assert 0 < written < phantom.ct.array.nbytes / 2
    job.cancel()
    assert not job._folder.parent.exists()
    result = client.Job("portal", phantom.ct, PortalSettings()).wait()
    np.testing.assert_array_equal(result.vein.array, phantom_result.vein.array)


def test_an_argument_that_fails_half_way_ends_the_job(monkeypatch):
    def uncalibrated():
        yield
        raise InputError("No calibration.")

    monkeypatch.setattr(client, "TURN_S", -1)
    job = client.Job("ultrasound", uncalibrated())
    with pytest.raises(InputError, match="calibration"):
        job.poll()
    assert not job._folder.exists()
    with pytest.raises(WorkerError, match="ended"):
        job.poll()


def test_a_dead_worker_is_reported_whatever_it_printed(phantom, monkeypatch):
    monkeypatch.setattr(client, "_BOOTSTRAP", r"import os; os.write(2, b'M\xfcller: no memory')")
    with pytest.raises(WorkerError, match="ller: no memory"):
        wait(client.Job("portal", phantom.ct, PortalSettings()))


def test_a_failure_in_the_worker_gives_its_cause(phantom, monkeypatch):
    broken = "import sys; sys.modules['torch'] = None; "
    monkeypatch.setattr(client, "_BOOTSTRAP", broken + client._BOOTSTRAP)
    with pytest.raises(WorkerError, match=r"ModuleNotFoundError.*torch"):
        wait(client.Job("portal", phantom.ct, PortalSettings()))


@pytest.mark.skipif(sys.platform != "linux", reason="it watches /proc")
def test_cancel_reaches_the_interpreter_behind_a_launcher(phantom, tmp_path, monkeypatch):
    launcher = tmp_path / "PythonSlicer"
    stuck = client._BOOTSTRAP.replace(
        "; serve(", "; sys.stdin = iter(lambda: time.sleep(99), 1); serve("
    )
    monkeypatch.setattr(client, "_BOOTSTRAP", "import time; " + stuck)
    launcher.write_text(f'#!/bin/sh\n"{sys.executable}" "$@"\nexit $?\n')
    launcher.chmod(stat.S_IRWXU)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    job = client.Job("portal", phantom.ct, PortalSettings())
    pid_file = job._worker.home / "pid"
    wait(job, until=lambda _: pid_file.exists() and pid_file.read_text())
    assert int(pid_file.read_text()) != job._worker.process.pid
    program = Path("/proc", pid_file.read_text(), "exe")
    assert program.exists()
    job.cancel()
    deadline = time.monotonic() + 30
    while program.exists():
        assert time.monotonic() < deadline
        time.sleep(0.01)
