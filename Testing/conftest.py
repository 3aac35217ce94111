import pytest

from livervessels.ct.pipeline import segment_portal
from livervessels.simulation.abdomen import simulate_abdomen
from livervessels.simulation.ultrasound_phantom import phantom_scan
from livervessels.ultrasound.pipeline import segment_vessels
from livervessels.values.process import tune_process
from support.sweeps import sweep_through

tune_process()  # Its large pages take a third off every network run.


@pytest.fixture(scope="session")
def phantom():
    return simulate_abdomen()


@pytest.fixture(scope="session")
def phantom_result(phantom):
    return segment_portal(phantom.ct)


@pytest.fixture(scope="session")
def scan():
    return phantom_scan()


@pytest.fixture(scope="session")
def ultrasound(scan):
    """A simulated volume and its truth."""
    return scan.volume(0.7)


@pytest.fixture(scope="session")
def ultrasound_result(ultrasound):
    return segment_vessels(ultrasound[0])


@pytest.fixture(scope="session")
def sweep(scan):
    return sweep_through(scan)
