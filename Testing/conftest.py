import pytest

from livervessels.ct.pipeline import segment_portal
from livervessels.simulation.abdomen import simulate_abdomen


@pytest.fixture(scope="session")
def phantom():
    return simulate_abdomen()


@pytest.fixture(scope="session")
def phantom_result(phantom):
    return segment_portal(phantom.ct)
