import shutil
import subprocess
import threading

import numpy as np
import pytest


@pytest.fixture(scope="session")
def patch(retina):
    """303×201 pixels around the disc: odd-sized, and different under every turn and flip."""
    return retina[300:501, 150:453]


@pytest.fixture(scope="session")
def difference():
    def mean_levels(first, second):
        assert first.shape == second.shape
        return np.abs(first.astype(int) - second).mean()

    return mean_levels


@pytest.fixture(scope="session")
def ffmpeg():
    """Runs the ffmpeg program, on arguments in one string and then any that must stay whole."""
    if not shutil.which("ffmpeg"):
        pytest.skip("needs the ffmpeg program; see tests/apt-packages.txt")

    def run(arguments, *more, **options):
        command = ["ffmpeg", "-v", "error", "-y", *arguments.split(), *more]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, **options).stdout

    return run


@pytest.fixture
def no_thread_left():
    yield
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("edgeretina")]
