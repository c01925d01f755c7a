import pytest

from tests.devices import stand_in


@pytest.fixture
def gpu():
    """The stand-in for a GPU."""
    with stand_in.plugged_in() as device:
        yield device
