import os
from pathlib import Path

import pytest


@pytest.fixture(scope='session')
def real_data():
    """The folder of public data sets that MMSHIP_TEST_DATA names."""
    folder = os.environ.get('MMSHIP_TEST_DATA')
    if not folder:
        pytest.skip('MMSHIP_TEST_DATA is not set')
    return Path(folder).resolve()
